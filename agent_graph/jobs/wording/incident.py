"""The report of bad data, and the rule that its words make plain."""

import re
from dataclasses import replace
from typing import Any, Final

from agent_graph.planner.intents import Intent
from agent_graph.planner.said import Said
from agent_graph.planner.spelling import stems
from agent_graph.planner.subjects import subjects_of
from agent_graph.planner.tokens import Token

_TEST_NAME: Final = re.compile(r"(?:source_)?(not_null|unique|accepted_values|relationships)_(\w+)")
_SYMPTOMS: Final = {
    "{} >= 0": ("negative", "negatives"),
    "{} IS NOT NULL": ("null", "nulls", "not_null"),
    # Last, and so it wins: extra rows reach every reader, whichever column shows them.
    "unique({})": ("duplicate", "duplicates", "duplicated", "dupes", "dups", "unique"),
}


def _values(said: Said) -> dict[str, Any]:
    words = {token.word for token in said.all_tokens}
    for token in said.all_tokens:
        if test := _TEST_NAME.fullmatch(token.text):  # dbt names a test after its table and column.
            words.add(test[1])
            _name_the_column(token, test[2], said)
    rules = [rule for rule, symptoms in _SYMPTOMS.items() if words.intersection(symptoms)]
    subject, *others = subjects_of(said)
    if others:
        said.doubts.append("I contain one table or column at a time.")
    values: dict[str, Any] = subject.fields | {"description": said.goal}
    if column := subject.column or _column_spoken_of(said, subject.tables[0].columns):
        values["column"] = column
        if len(rules) == 1 or "unique({})" in rules:
            values["rule"] = rules[-1].format(in_sql(column))
    is_the_same = all(said.previous.get(key) == values.get(key) for key in ("datasets", "column"))
    if is_the_same and not rules and said.previous.get("rule"):
        values["rule"] = said.previous["rule"]
    return values


def _column_spoken_of(said: Said, columns: list[str]) -> str | None:
    """Amounts that went negative are `order_amount`, if no other column ends so."""
    words = [stems(token.text) for token in said.all_tokens if token.is_unknown]
    ending = [name for name in columns if any(stems(name)[-len(each) :] == each for each in words)]
    return ending[0] if len(ending) == 1 else None


def _name_the_column(token: Token, name: str, said: Said) -> None:
    cuts = [place for place, letter in enumerate(name) if letter == "_"]
    for cut in cuts:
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


_CONTAIN: Final = Intent(
    "contain",
    "say what must stop when a table has bad values",
    {"job": "incident"},
    has_column=True,
    values=_values,
)
INTENTS: Final = (
    _CONTAIN,
    replace(
        _CONTAIN,
        name="bad_values",
        description="contain a stated failure of a table's values",
        restates=("change", "recovery", "fixtures", "model"),
    ),
)
