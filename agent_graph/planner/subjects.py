"""The tables and columns that a request is about: those that it names, or that "it" stands for."""

from itertools import pairwise
from typing import Final

from agent_graph.planner.draft import Json
from agent_graph.planner.said import Said
from agent_graph.planner.spelling import is_slip, near_columns
from agent_graph.planner.tables import LogicalTable, Tables, urns, within
from agent_graph.planner.tokens import Token
from agent_graph.planner.vocabulary import PLACES, PRONOUNS
from agent_graph.planner.wording import learnt_wording
from guards.core.names import leaf

_IN_A_LIST: Final = {"and", "or", ",", "?", "the", "same", "also", *PLACES}


def subjects_of(said: Said) -> list[tuple[Tables, str | None]]:
    """Return each table, with its copies for a question, and the column in it."""
    subjects, names = [], said.names
    for token in _columns(said) or [Token("", "mark")]:
        for name, tables in _candidates(said, token):
            if said.intent.only_reads:
                tables = names.copies(name, list(filter(token.fits, tables)) or tables)
            else:
                tables = [names.one_of(name, tables, token.column)]
            said.reading.subject = subject_fields(tables[:1], None)
            is_wanted = said.intent.has_column and token.role != "wording"
            column = _column(said, tables[0], token) if is_wanted else None
            subjects.append((tables, column))
            said.reading.subject = subject_fields(tables, column)
    return subjects


def subject_fields(tables: Tables, column: str | None) -> Json:
    return {"datasets": urns(tables)} | ({"column": column} if column else {})


def tables_of(said: Said, *, required: bool) -> Tables:
    """With `required`, every name must be a table; without, other words are description."""
    names, tables = said.names, []
    plain = list(filter(_is_plainly_a_table, said.tables_in(said.all_tokens)))
    bare = [t for t in plain if not t.word or learnt_wording().is_common(t.before, 40)]
    for token in [t for t in said.tables_in(said.tokens) if required or t in bare] or plain:
        tables.append(names.one_of(token.table, said.narrowed(token)))
    placed = (each for each in said.tokens if each.is_placed and each.role == "wording")
    for token in (each for each in (*said.slots("table"), *placed) if each.is_unknown):
        inside = names.namespace(token.text, said.places)
        is_needed = token.role == "table" and (required or token.after.word == "table")
        is_missed = not inside and (is_needed or _slips(said, token))
        tables += [names.unknown(token.text, said.places)] if is_missed else inside
    tables = tables or (names.earlier if required or said.refers_back else [])
    return tables or ([names.which("For which tables?", [])] if required else [])


def _is_plainly_a_table(token: Token) -> bool:
    """In a description, "revenue per customer" is English and "from orders" is a table."""
    return not (token.is_loose or token.role == "text") or token.is_placed


def _columns(said: Said) -> list[Token]:
    """The request's own or, unless it is plainly about a table, another clause's or the last."""
    is_of_a_table = said.has("table") or not all(t.is_placed for t in said.tables_in(said.tokens))
    for tokens in (said.tokens,) if is_of_a_table else (said.tokens, said.all_tokens):
        named = [token for token in tokens if token.column and token.role != "wording"]
        missing = [token for token in tokens if token.is_unknown and token.role == "column"]
        if named or (missing and (tokens is said.tokens or not said.intent.only_reads)):
            return [*named, *(token for token in missing if not (named and token.word))]
    if said.has("table") or (said.tables_in(said.all_tokens) and not said.repeats):
        return []
    carried = filter(None, said.reading.previous.get("column", "").split(", "))
    return [Token(name, "column", role="column", column=name) for name in carried]


def _column(said: Said, table: LogicalTable, token: Token) -> str | None:
    name, token.is_used = token.column or token.text, True
    is_there = token.table or token.fits(table) or name in table.columns
    if said.intent.only_reads and not (is_there or (token in said.tokens and table.columns)):
        return None
    return said.names.column(table, name, literal=" " not in name and not token.word)


def _candidates(said: Said, column: Token) -> list[tuple[str, Tables]]:
    """Each name of a table that the column may be in, with the tables that it fits."""
    named = [column] if column.table else said.tables_in(said.all_tokens)
    if not (named or said.refers_back):  # A table may be called `tests`.
        named = [token for token in said.tokens if token.shape == "table" and not token.is_loose]
    unknown = [t for t in said.tokens if t.is_unknown and t.role == "table"]
    is_settled = any(token in said.tokens and _is_plainly_a_table(token) for token in named)
    if not named or (not is_settled and any(token.shape == "name" for token in unknown)):
        return [_unnamed(said, column, unknown)]

    def rank(token: Token) -> tuple[bool, ...]:
        is_after = column not in said.tokens or token.start > column.start
        is_own, has_it = token in said.tokens, any(map(column.fits, token.tables))
        return _is_plainly_a_table(token), is_own, has_it, is_after, token.is_placed

    best, pairs = max(named, key=rank), pairwise(said.tables_in(said.all_tokens))
    listed = dict.fromkeys(each for pair in pairs if _is_a_list(said, *pair) for each in pair)
    return [(token.table, said.narrowed(token)) for token in (listed if best in listed else [best])]


def _is_a_list(said: Said, first: Token, second: Token) -> bool:
    between = (each for each in said.all_tokens if first.start < each.start < second.start)
    words = {token.word for token in between if token.shape != "place"}
    is_joined = "and" in words or (second.role == "table" and not words.isdisjoint((",", "or")))
    return is_joined and words <= _IN_A_LIST and not (first.column or second.column)


def _unnamed(said: Said, column: Token, unknown: list[Token]) -> tuple[str, Tables]:
    names, having = said.names, within(said.places, column.tables) or column.tables
    earlier = [table for table in names.earlier if not having or column.fits(table)]
    # Beside a column that is known, only what looks like a table is one.
    if unknown := [t for t in unknown if not having or t.shape == "name" or t.is_placed]:
        return _misspelt(said, unknown[0])
    own_words = [] if column.text or said.has(*PRONOUNS) else said.own_words(said.tokens)
    if own_words:  # They may name another table, so the last one is not assumed.
        near = names.near(" ".join(token.text for token in own_words))
        return "", [names.which("Which table is this about?", [*near, *earlier])]
    if earlier and said.places:  # "The postgres one" is its namesake.
        name = leaf(earlier[0].urn)
        return name, names.narrowed(name, names.fitting(name), said.places)
    # Only an answer rests on where a column happens to be. A verdict is confirmed first.
    if earlier or (having and said.intent.only_reads):
        return column.text or "it", earlier or having
    if column.is_unknown:
        return _misspelt(said, column)
    about = f"'s `{column.text}` do you mean?" if having else " is this about?"
    return "", [names.which(f"Which table{about}", having)]


def _slips(said: Said, token: Token) -> Tables:
    near = said.names.near(token.text, any_asset=said.intent.only_reads)
    return [table for table in near if is_slip(token.text, leaf(table.urn))]


def _misspelt(said: Said, token: Token) -> tuple[str, Tables]:
    """It names no table. An answer goes by the one likely spelling, and says so."""
    text, reads, slips = token.text, said.intent.only_reads, _slips(said, token)
    if reads and len({leaf(table.urn).lower() for table in slips}) == 1:
        said.doubt(f"I took `{text}` for `{leaf(slips[0].urn)}`.")
        return said.take([token]), within(said.places, slips) or slips
    table = said.names.unknown(text, said.places, any_asset=reads)
    # What named no table may be a column of the one that was then chosen.
    if table in slips or not near_columns(text, table.columns):
        said.take([token])
    return text, [table]
