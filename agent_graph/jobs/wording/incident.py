"""Reports that something is wrong: bad values to contain, or a symptom whose cause is not known."""

import re
from functools import partial
from typing import Final

from agent_graph.planner.draft import Json
from agent_graph.planner.intents import Intent
from agent_graph.planner.said import Said
from agent_graph.planner.spelling import near_columns, stems
from agent_graph.planner.subjects import subject_fields, subjects_of
from agent_graph.planner.tables import urns, within
from agent_graph.planner.vocabulary import ASSET_NOUNS, singular
from guards.core.words import listed

_TEST_NAME: Final = re.compile(r"(?:source_)?(not_null|unique|accepted_values|relationships)_(\w+)")
_RULES: Final = {
    "{} >= 0": ("negative", "negatives"),
    "{} IS NOT NULL": ("null", "nulls", "not_null"),
    # Last, and so it wins: extra rows reach every reader, whichever column shows them.
    "unique({})": ("duplicate", "duplicates", "duplicated", "dupes", "dups", "unique"),
}
_MOST_SHOWN: Final = 3


def _failure(said: Said) -> Json:
    _read_test_names(said)
    # A hold on the whole table is the safe side, so a mere word need not be a column.
    vague = said.take([token for token in said.slots("column") if token.is_unknown and token.word])
    ([table], column), *others = subjects_of(said)
    if others:
        said.doubt("I contain one table or column at a time.")
    # Amounts that went negative are `order_amount`, if no other column ends so.
    endings = {stems(token.text)[-1:] for token in said.all_tokens if token.is_unknown}
    likely = [each for each in table.columns if stems(each)[-1:] in endings]
    if not column and (len(likely) == 1 or near_columns(vague, table.columns)):
        column = said.names.column(table, likely[0] if len(likely) == 1 else vague)
    values = subject_fields([table], column) | {"description": said.goal}
    words, previous = {token.word for token in said.all_tokens}, said.reading.previous
    rules = [rule for rule, symptoms in _RULES.items() if words.intersection(symptoms)]
    if column and (len(rules) == 1 or "unique({})" in rules):
        return values | {"rule": rules[-1].format(in_sql(column))}
    is_the_same = all(previous.get(key) == values.get(key) for key in ("datasets", "column"))
    return values | ({"rule": previous.get("rule")} if is_the_same and not rules else {})


def _read_test_names(said: Said) -> None:
    """dbt names a test after its kind, its table and its column."""
    for token, test in ((t, m) for t in said.all_tokens if (m := _TEST_NAME.fullmatch(t.text))):
        token.word, name = test.groups()
        for cut in (place for place, letter in enumerate(name) if letter == "_"):
            column, tables = name[cut + 1 :].partition("__")[0], said.names.fitting(name[:cut])
            if any(each.lower() == column.lower() for table in tables for each in table.columns):
                token.table, token.column, token.tables = name[:cut], column, tables
                token.shape = token.role = "column"


def in_sql(column: str) -> str:
    from sqlglot import Tokenizer  # Slow to import, and only an incident needs it.

    is_plain = re.fullmatch(r"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*", column)
    if is_plain and column.upper() not in Tokenizer.KEYWORDS:
        return column
    return '"' + column.replace('"', '""') + '"'


def _symptom(said: Said) -> Json:
    """People call a dashboard by what it shows, so a chart or a description may have the words."""
    _read_test_names(said)
    kinds = {kind for token in said.tokens for kind in ASSET_NOUNS.get(singular(token.word), ())}
    if not (kind := next((each for each in ("dashboard", "chart") if each in kinds), None)):
        return {"description": said.goal}
    if found := [table for t in said.all_tokens if t.shape == "asset" for table in t.tables]:
        said.take([token for token in said.all_tokens if token.tables])
        return {"description": said.goal, "datasets": urns(within(said.places, found) or found)}
    shows = said.take([t for t in said.own_words(said.tokens) if t.word not in ASSET_NOUNS])
    found = said.names.found([shows], [kind]) or said.names.found([shows], ["dashboard", "chart"])
    if not 0 < len(found) <= _MOST_SHOWN:
        offered = found or said.names.found((), [kind])
        found = [said.names.which(f"Which {kind} do you mean?", offered)]
    said.doubt(f"I took that for {listed(list(dict.fromkeys(f'`{t.title}`' for t in found)))}.")
    return {"description": said.goal, "datasets": urns(found)}


_hold = partial(Intent, step={"job": "incident"}, has_column=True, values=_failure, is_stated=True)
_EXPLAINED: Final = ("change", "recovery", "fixtures", "model")
INTENTS: Final = (
    _hold("contain", "say what must stop when a table has bad values"),
    _hold("bad_values", "contain a stated failure of a table's values", restates=_EXPLAINED),
    Intent(
        "investigate",
        "look upstream for the cause of a wrong dashboard, a late table or a failed job",
        {"job": "investigation"},
        has_column=True,
        values=_symptom,
        only_reads=True,
        restates=("incident", "change", "fixtures", "runbook", "upstream"),
    ),
)
