"""Which of a goal's words name tables and columns of the catalog."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Final

from agent_graph.planner.names import MAX_CANDIDATES, Names
from agent_graph.planner.spelling import TableNames, fitting_columns, platform_named, split_platform
from agent_graph.planner.tables import LogicalTable, Qualifiers, in_namespace, logical_tables
from agent_graph.planner.tokens import Shape, Token
from agent_graph.planner.vocabulary import (
    ASSET_NOUNS,
    ENVIRONMENTS,
    PLACES,
    PLATFORMS,
    TABLE_NOUNS,
    singular,
)
from agent_graph.planner.wording import learnt_wording
from guards.core.names import leaf, segments
from guards.core.urns import entity_type, platform_of, split_field_urn

_LONGEST_NAME: Final = 7
_ENDINGS: Final = ("at", "by", "since")

Span = tuple[int, int]


def with_names(tokens: list[Token], names: Names) -> list[Token]:
    """Return the tokens with each name of the catalog as one, however many words it has."""
    _mark_places(tokens, [])
    spans = list(_spans(tokens))
    for terms in dict.fromkeys((search_terms(tokens), search_terms(tokens, every_word=True))):
        index = TableNames(names.hits(terms, any_asset=True))
        tables = {span: found for span in spans if (found := _table(tokens, span, index, names))}
        if tables:
            break
    pool = [table for token in tables.values() for table in token.tables] + names.earlier
    if not tables:  # Search also matches columns, so its results show where one lives.
        urns = [hit.urn for hit in index.hits if entity_type(hit.urn) == "dataset"]
        pool += logical_tables(urns[: 2 * MAX_CANDIDATES], names.discovery)
    kept: dict[Span, Token] = {}
    for span in spans:
        if not any(start < span[1] and span[0] < end for start, end in kept):
            found = _either(tokens, span, tables, _column(tokens, span, pool))
            kept |= {span: found} if found else {}
    named = list(tokens)
    for start, end in sorted(kept, reverse=True):
        named[start:end] = [kept[start, end]]
    _mark_places(named, [table for token in named if token.table for table in token.tables])
    return named


def search_terms(tokens: Sequence[Token], *, every_word: bool = False) -> tuple[str, ...]:
    """A common word finds too much, so at first it counts only where it stands as a name would."""
    wording, parts = learnt_wording(), []
    wording.mark_roles(tokens)
    words = [token for token in tokens if token.shape != "mark"]
    for before, token in pairwise([Token("", "mark"), *words]):
        is_placed = before.word in PLACES or before.shape == "place" or token is words[-1]
        is_likely = is_placed or token.role != "wording"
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
        for start in range(len(tokens) - size + 1):
            own, after = tokens[start : start + size], tokens[start + size :][:1]
            is_opened = not own[0].is_grammar or (size > 1 and own[0].word in ("is", "has"))
            is_like_created_at = own[-1].word in _ENDINGS and all(t.is_grammar for t in after)
            is_closed = not own[-1].is_grammar or is_like_created_at
            if is_opened and is_closed and not any(token.shape in barred for token in own):
                yield start, start + size


def _joined(tokens: Sequence[Token], span: Span, shape: Shape) -> Token:
    own = tokens[slice(*span)]
    text = " ".join(token.text for token in own if token.word != "'s")
    return Token(text, shape, own[0].word if len(own) == 1 else "", own[0].start)


def _table(tokens: Sequence[Token], span: Span, index: TableNames, names: Names) -> Token | None:
    token = _joined(tokens, span, "table")
    platform, name = split_platform(token.text)
    if entity_type(name):
        token.table, token.column = split_field_urn(name) or (name, "")
        token.tables = names.fitting(token.table, any_asset=True)
    else:
        token.table, token.column = index.parted(name)
        turned = " ".join(reversed(re.split(" of (?:the )?", token.table)))  # "Replica of orders".
        urns = index.exact(token.table) or index.loose(token.table) or index.loose(turned)
        # A table is meant unless the goal says "dashboard" or the like, or no table fits.
        noun = singular(tokens[span[1]].word) if span[1] < len(tokens) else ""
        urns = [u for u in urns if entity_type(u) in ASSET_NOUNS.get(noun, ["dataset"])] or urns
        token.tables = logical_tables(urns, names.discovery)
    if not token.tables:
        return None
    is_dataset = entity_type(token.tables[0].urn) == "dataset"
    token.shape = "column" if token.column else "table" if is_dataset else "asset"
    token.qualifiers = Qualifiers(platforms=(platform,) if platform else ())
    return token


def _column(tokens: Sequence[Token], span: Span, pool: Sequence[LogicalTable]) -> Token | None:
    token, literal = _joined(tokens, span, "column"), tokens[span[0]].shape == "name"
    fits = partial(fitting_columns, token.text, literal=literal)
    having = {table.urn: table for table in pool if fits(table.columns, leaf(table.urn))}
    token.column, token.tables = token.text, list(having.values())
    return token if token.tables else None


def _either(
    tokens: Sequence[Token], span: Span, tables: dict[Span, Token], column: Token | None
) -> Token | None:
    """What names both is the column of another table named, unless it stands as a table does."""
    if not (span in tables and column):
        return tables.get(span) or column
    others = {t.urn for other, token in tables.items() if other != span for t in token.tables}
    is_anothers = "." not in column.text and any(table.urn in others for table in column.tables)
    is_placed = span[0] > 0 and tokens[span[0] - 1].word in PLACES - {"of"}
    return column if is_anothers and not is_placed else tables[span]


def _mark_places(tokens: Sequence[Token], tables: Sequence[LogicalTable]) -> None:
    urns = [member.urn for table in tables for member in table.members]
    platforms = PLATFORMS | {platform_of(urn).lower() for urn in urns}
    for token in (each for each in tokens if not (each.tables or each.is_grammar)):
        word = token.text.lower()
        if platform_named(word) in platforms:
            token.qualifiers = Qualifiers(platforms=(platform_named(word),))
        elif word in ENVIRONMENTS:
            token.qualifiers = Qualifiers(environments=(ENVIRONMENTS[word],))
        elif any(in_namespace(urn, word) for urn in urns):
            token.qualifiers = Qualifiers(namespaces=(word,))
        if token.qualifiers:
            token.shape = "place"
