"""Which of a goal's words name tables and columns of the catalog."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Final

from agent_graph.planner.names import MAX_CANDIDATES, Names
from agent_graph.planner.places import KNOWN_PLACES, namespace_of, place_named, split_platform
from agent_graph.planner.spelling import TableNames, fitting_columns
from agent_graph.planner.tables import Tables, logical_tables
from agent_graph.planner.tokens import Shape, Token, linked
from agent_graph.planner.vocabulary import ASSET_NOUNS, PLACES, TABLE_NOUNS, singular
from agent_graph.planner.wording import learnt_wording
from guards.core.names import leaf, segments
from guards.core.urns import entity_type, platform_of, split_field_urn

_LONGEST_NAME: Final = 7
_ENDINGS: Final = ("at", "by", "since")

Span = tuple[Token, ...]


def with_names(tokens: list[Token], names: Names) -> list[Token]:
    """Return the tokens with each name of the catalog as one, however many words it has."""
    _mark_places(tokens, [])
    spans = list(_spans(tokens))
    for terms in dict.fromkeys((search_terms(tokens), search_terms(tokens, every_word=True))):
        index = TableNames(names.hits(terms, any_asset=True))
        if tables := {span: found for span in spans if (found := _table(span, index, names))}:
            break
    pool = [table for token in tables.values() for table in token.tables] + names.earlier
    if not tables:  # Search also matches columns, so its results show where one lives.
        urns = [hit.urn for hit in index.hits if entity_type(hit.urn) == "dataset"]
        pool += logical_tables(urns[: 2 * MAX_CANDIDATES], names.discovery)
    part_of: dict[Token, Token] = {}
    for span in spans:
        if part_of.keys().isdisjoint(span) and (name := _table_or_column(span, tables, pool)):
            part_of |= dict.fromkeys(span, name)
    named = list(dict.fromkeys(part_of.get(token, token) for token in tokens))
    _mark_places(named, [table for token in named if token.table for table in token.tables])
    return linked(named)


def search_terms(tokens: Sequence[Token], *, every_word: bool = False) -> tuple[str, ...]:
    """A common word finds too much, so at first it counts only where it stands as a name would."""
    wording, parts = learnt_wording(), []
    wording.mark_roles(tokens)
    for token in tokens:
        is_likely = token.is_placed or token.role != "wording" or not token.after.text
        is_wanted = every_word or is_likely or not wording.is_common(token, 100)
        is_barred = token.is_grammar or token.word in TABLE_NOUNS or entity_type(token.text)
        if is_wanted and not is_barred and token.shape not in ("sql", "path", "place"):
            # Any of the last parts may be the table, as in `shop.orders` and `orders.buyer.email`.
            parts += segments(split_platform(token.text)[1].lower())[-3:]
    return tuple(dict.fromkeys(form for part in parts for form in (part, singular(part))))


def _spans(tokens: Sequence[Token]) -> Iterator[Span]:
    """Every stretch that could be one name, longest first. `date of birth` is one."""
    for size in range(_LONGEST_NAME, 0, -1):
        barred = ("mark", "sql", "name") if size > 1 else ("sql", "path", "place", "number")
        for span in zip(*(tokens[start:] for start in range(size)), strict=False):
            is_opened = not span[0].is_grammar or (size > 1 and span[0].word in ("is", "has"))
            is_like_created_at = span[-1].word in _ENDINGS and span[-1].after.is_grammar
            is_closed = not span[-1].is_grammar or is_like_created_at
            if is_opened and is_closed and not any(token.shape in barred for token in span):
                yield span


def _joined(span: Span, shape: Shape) -> Token:
    text = " ".join(token.text for token in span if token.word != "'s")
    return Token(text, shape, span[0].word if len(span) == 1 else "", span[0].start)


def _table(span: Span, index: TableNames, names: Names) -> Token | None:
    token = _joined(span, "table")
    token.places, name = split_platform(token.text)
    if entity_type(name):
        token.table, token.column = split_field_urn(name) or (name, "")
        token.tables = names.fitting(token.table, any_asset=True)
    else:
        token.table, token.column = index.parted(name)
        turned = " ".join(reversed(re.split(" of (?:the )?", token.table)))  # "Replica of orders".
        urns = index.exact(token.table) or index.loose(token.table) or index.loose(turned)
        token.is_loose = not (token.column or index.exact(token.table))
        # A table is meant unless the goal says "dashboard" or the like, or no table fits.
        kinds = ASSET_NOUNS.get(singular(span[-1].after.word), ["dataset"])
        urns = [urn for urn in urns if entity_type(urn) in kinds] or urns
        token.tables = logical_tables(urns, names.discovery)
    is_dataset = all(entity_type(table.urn) == "dataset" for table in token.tables[:1])
    token.shape = "column" if token.column else "table" if is_dataset else "asset"
    return token if token.tables else None


def _table_or_column(span: Span, tables: dict[Span, Token], pool: Tables) -> Token | None:
    """What names both is the column of another table named, unless it stands as a table does."""
    column = _joined(span, "column")
    fits = partial(fitting_columns, column.text, literal=span[0].shape == "name")
    having = {table.urn: table for table in pool if fits(table.columns, leaf(table.urn))}
    column.column, column.tables = column.text, list(having.values())
    others = (t.urn for other, token in tables.items() if other != span for t in token.tables)
    is_anothers = "." not in column.text and any(urn in having for urn in others)
    if is_anothers and span[0].before.word not in PLACES - {"of"}:
        return column
    return tables.get(span) or (column if having else None)


def _mark_places(tokens: Sequence[Token], tables: Tables) -> None:
    urns = [member.urn for table in tables for member in table.members]
    known = KNOWN_PLACES | {platform_of(urn).lower() for urn in urns}
    for token in (each for each in tokens if not (each.tables or each.is_grammar)):
        place = place_named(token.text)
        if place in known or any(namespace_of(urn, place) for urn in urns):
            token.shape, token.places = "place", [place]
