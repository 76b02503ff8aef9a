"""The tables and columns that a request is about: those that it names, or that "it" stands for."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Final

from agent_graph.planner.said import Said
from agent_graph.planner.spelling import columns_containing, is_slip, near_columns
from agent_graph.planner.tables import LogicalTable
from agent_graph.planner.tokens import Token
from agent_graph.planner.vocabulary import PLACES, PRONOUNS
from agent_graph.planner.wording import learnt_wording
from guards.core.names import leaf

_IN_A_LIST: Final = {"and", ",", "?", "the", "same", *PLACES}
_MOST_RESPELT: Final = 3
"""Each takes searches of its own."""

Candidates = tuple[str, list[LogicalTable]]
"""A name, and the tables that it fits."""


@dataclass(frozen=True, slots=True)
class Subject:
    tables: list[LogicalTable]
    """One or, for a question, its copies."""
    column: str | None
    start: int

    @property
    def fields(self) -> dict[str, object]:
        datasets = [table.urn for table in self.tables]
        return {"datasets": datasets} | ({"column": self.column} if self.column else {})


def subjects_of(said: Said, *, needs_column: bool = False) -> list[Subject]:
    """With `needs_column`, one that the table lacks is asked about wherever the goal named it."""
    subjects = []
    columns: Sequence[Token | None] = _columns(said)
    for token in columns or [None]:
        for name, tables in _candidates(said, token):
            having = [table for table in tables if token and token.fits(table)]
            if said.intent.only_reads:
                tables = said.names.copies(name, having or tables)
            else:  # That a table has the column does not say that it is meant.
                tables = [said.names.one_of(name, sorted(tables, key=lambda t: t not in having))]
            said.subject = Subject(tables[:1], None, 0).fields
            is_wanted = token and said.intent.has_column and token.role != "wording"
            column = _column(said, tables[0], token, needs_column) if token and is_wanted else None
            subjects.append(Subject(tables, column, token.start if token else 0))
            said.subject = subjects[-1].fields
    return subjects


def tables_of(said: Said, *, required: bool) -> list[LogicalTable]:
    """With `required`, every name must be a table; without, other words are description."""
    names = said.names
    plain = [t for t in said.tables_in(said.all_tokens) if said.is_plainly_a_table(t)]
    own = [t for t in said.tables_in(said.tokens) if required or t in plain]
    tables = [names.one_of(token.table, said.narrowed(token)) for token in own]
    for token in (t for t in (said.tokens if plain else said.all_tokens) if t.is_unknown):
        before, after = said.beside(token, -1).word, said.beside(token, 1).word
        is_schema = after in ("schema", "database", "db") or said.beside(token, -2).word == "tables"
        is_near = token in said.tokens or said.is_placed(token)
        is_table = token.role == "table" and is_near and (not own or before in ("and", ","))
        if (is_schema or is_table) and (inside := names.namespace(token.text, said.qualifiers)):
            tables += inside
        elif is_table and (required or after == "table" or _slips(said, token)):
            tables.append(names.unknown(token.text, said.qualifiers))
    tables = tables or [names.one_of(token.table, said.narrowed(token)) for token in plain]
    if not tables and (required or said.refers_back):
        tables = names.earlier
    if required and not tables:
        tables = [names.which("For which tables?")]
    return list({table.urn: table for table in tables}.values())


def _columns(said: Said) -> list[Token]:
    own_tables = said.tables_in(said.tokens)
    is_of_a_table = said.has("table") or not all(map(said.is_placed, own_tables))
    unknown = [t for t in said.tokens if t.is_unknown and t.role in ("table", "column")]
    for token in () if said.tables_in(said.all_tokens) else unknown:
        if any(near_columns(token.text, table.columns) for table in said.names.earlier):
            token.role = "column"
    for tokens in (said.tokens,) if is_of_a_table else (said.tokens, said.elsewhere):
        named = [token for token in said.meant(tokens) if token.column]
        missing = [token for token in tokens if token.is_unknown and token.role == "column"]
        if named or (missing and (tokens is said.tokens or not said.intent.only_reads)):
            return named or missing
        if said.intent.job == "change" and not (is_of_a_table or said.has(*PRONOUNS)):
            # "The warranty" is this request's own column, whatever the others name.
            phrases = said.phrases([t for t in said.tokens if t not in own_tables], is_free=True)
            if own := next((p for p in phrases if said.beside(p[0], -1).word == "the"), None):
                return [Token(said.take(own), "word", own[0].word, own[0].start, "column")]
    if unknown or said.has("table") or (said.tables_in(said.all_tokens) and not said.repeats):
        return []
    carried = filter(None, said.previous.get("column", "").split(", "))
    return [Token(name, "column", role="column", column=name) for name in carried]


def _column(said: Said, table: LogicalTable, token: Token, is_needed: bool) -> str | None:
    name, token.is_used = token.column or token.text, True
    likely = columns_containing(name, table.columns) if token.is_unknown and token.word else []
    if len(likely) == 1 and not is_needed:
        said.doubts += [f"I took `{name}` for `{likely[0]}`."] if said.intent.only_reads else []
        return likely[0]
    is_there = token.table or token.fits(table) or name in table.columns
    # A hold on the whole table is the safe side, so there a mere word need not be placed.
    is_a_hold = said.intent.job == "incident"
    is_missed = token.is_unknown and (not is_a_hold or said.names.columns_like(name, table))
    is_plainly_named = token in said.tokens and (is_missed or not token.word)
    if not (is_there or is_needed or (is_plainly_named and table.columns)):
        return None
    return said.names.column(table, name, literal=" " not in name and not token.word)


def _candidates(said: Said, column: Token | None) -> list[Candidates]:
    if column and column.table:
        return [(column.table, said.narrowed(column))]
    named = said.tables_in([*said.tokens, *said.elsewhere])
    unknown = [t for t in said.tokens if t.is_unknown and t.role == "table"]
    is_settled = any(token in said.tokens and said.is_plainly_a_table(token) for token in named)
    if not named or (not is_settled and any(token.shape == "name" for token in unknown)):
        return [_unnamed(said, column, unknown)]

    def rank(token: Token) -> tuple[bool, ...]:
        has_it = column is not None and any(map(column.fits, token.tables))
        is_before = column is not None and column in said.tokens and token.start < column.start
        is_plain, is_own = said.is_plainly_a_table(token), token in said.tokens
        return not is_plain, not is_own, not has_it, is_before, not said.is_placed(token)

    listed = [min(named, key=rank)]
    pairs = [pair for pair in pairwise(said.tables_in(said.all_tokens)) if _is_a_list(said, *pair)]
    if any(listed[0] in pair for pair in pairs):
        listed = list(dict.fromkeys(token for pair in pairs for token in pair))
    return [(token.table, said.narrowed(token)) for token in listed]


def _is_a_list(said: Said, first: Token, second: Token) -> bool:
    between = said.all_tokens[said.all_tokens.index(first) + 1 : said.all_tokens.index(second)]
    words = {token.word for token in between if token.shape != "place"}
    is_joined = "and" in words or ("," in words and second.role == "table")
    return is_joined and words <= _IN_A_LIST and not (first.column or second.column)


def _unnamed(said: Said, column: Token | None, unknown: list[Token]) -> Candidates:
    names, having = said.names, column.tables if column else []
    earlier = [table for table in names.earlier if not (column and having) or column.fits(table)]
    if having:  # Beside a column that is known, only what looks like a table is one.
        unknown = [t for t in unknown if t.shape == "name" or said.is_placed(t)]
    strange = [t for t in said.all_tokens if t.is_unknown and not learnt_wording().knows(t)]
    for token in strange[-_MOST_RESPELT:]:
        if token is not column and _slips(said, token):
            return _misspelt(said, token)
    if unknown:
        return _misspelt(said, unknown[0])
    own_words = [] if column or said.has(*PRONOUNS) else said.phrases(said.tokens, is_free=True)
    if earlier and own_words:  # They may name another table, so the last one is not assumed.
        text = " ".join(token.text for token in own_words[-1])
        return "", [names.which("Which table is this about?", [*names.near(text), *earlier])]
    if earlier and said.qualifiers:  # "The postgres one" is its namesake.
        name = leaf(earlier[0].urn)
        return name, names.narrowed(name, names.fitting(name), said.qualifiers)
    if earlier:
        return "it", earlier
    if column and column.is_unknown:
        return _misspelt(said, column)
    if not (column and having):
        return "", [names.which("Which table is this about?")]
    having = said.qualifiers.narrow(having) or having
    # Only an answer rests on where a column happens to be. A verdict is confirmed first.
    if said.intent.only_reads:
        return column.text, having
    return "", [names.which(f"Which table's `{column.text}` do you mean?", having)]


def _slips(said: Said, token: Token) -> list[LogicalTable]:
    near = said.names.near(token.text, any_asset=said.intent.only_reads)
    return [table for table in near if is_slip(token.text, leaf(table.urn))]


def _misspelt(said: Said, token: Token) -> Candidates:
    """It names no table. An answer goes by the one likely spelling, and says so."""
    text, reads, slips = token.text, said.intent.only_reads, _slips(said, token)
    if reads and len({leaf(table.urn).lower() for table in slips}) == 1:
        said.doubts.append(f"I took `{text}` for `{leaf(slips[0].urn)}`.")
        return said.take([token]), said.qualifiers.narrow(slips) or slips
    table = said.names.unknown(text, said.qualifiers, any_asset=reads)
    # What named no table may be a column of the one that was then chosen.
    if table in slips or not near_columns(text, table.columns):
        said.take([token])
    return text, [table]
