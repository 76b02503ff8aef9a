"""How people report bad data, and the rule that their words make plain."""

import re
from dataclasses import replace
from typing import Any, Final

from agent_graph.planner.intents import Intent
from agent_graph.planner.said import Said
from agent_graph.planner.vocabulary import word_set

_WORDING: Final = word_set("""
    went gone turned became started showing showed coming seeing getting suddenly value values row
    rows full overnight yesterday morning last night contains pipeline pipelines jobs downstream
    incident lots many bunch bad wrong found load run negative null nulls duplicate duplicates
    dupes unique got results configured fail test failure
    """)
_TEST_NAME: Final = re.compile(r"(?:source_)?(not_null|unique|accepted_values|relationships)_(\w+)")
_SYMPTOMS: Final = {
    "{} >= 0": ("negative", "negatives"),
    "{} IS NOT NULL": ("null", "nulls", "not_null"),
    # Last, and so it wins: extra rows reach every reader, whichever column shows them.
    "unique({})": ("duplicate", "duplicates", "duplicated", "dupes", "dups", "unique"),
}


def _values(said: Said) -> dict[str, Any]:
    words = {token.word for token in said.all_tokens}
    for token in said.tokens:
        if test := _TEST_NAME.fullmatch(token.text):  # dbt names a test after its table and column.
            words.add(test[1])
            token.text = _table_and_column(test[2], said)
    rules = [rule for rule, symptoms in _SYMPTOMS.items() if words.intersection(symptoms)]
    said.take(*_WORDING)
    table = said.table()
    values: dict[str, Any] = {"datasets": [table.urn], "description": said.goal}
    if column := said.column(table):
        values["column"] = column
        if len(rules) == 1 or "unique({})" in rules:
            values["rule"] = rules[-1].format(in_sql(column))
    is_the_same = all(said.previous.get(key) == values.get(key) for key in ("datasets", "column"))
    if is_the_same and not rules and said.previous.get("rule"):
        values["rule"] = said.previous["rule"]
    return values


def _table_and_column(name: str, said: Said) -> str:
    cuts = [place for place, letter in enumerate(name) if letter == "_"]
    for cut in reversed(cuts):
        column = name[cut + 1 :].partition("__")[0]
        tables = said.names.fitting(name[:cut])
        if any(each.lower() == column.lower() for table in tables for each in table.columns):
            return f"{name[:cut]}.{column}"
    return name


def in_sql(column: str) -> str:
    from sqlglot import Tokenizer  # Slow to import, and only an incident needs it.

    is_plain = re.fullmatch(r"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*", column)
    if is_plain and column.upper() not in Tokenizer.KEYWORDS:
        return column
    return '"' + column.replace('"', '""') + '"'


_CONTAIN: Final = Intent(
    "contain",
    "say what must stop when a table has bad values",
    "quarantine X | contain X | containment | put X on hold | put a hold on X | hold X"
    " | what must stop | what should we pause | what do we need to stop"
    " | pause everything downstream of X | stop everything downstream of X | pause the pipelines"
    " | raise an incident on X | open an incident for X | declare an incident"
    " | what can keep running | block downstream of X | what has to stop | stop the bleeding"
    " | stop X spreading | stop it spreading | lock down everything | contain the damage"
    " | hold everything downstream | fence off X | freeze downstream of X | fence X off"
    " | stop downstream | flag everything downstream",
    {"job": "incident"},
    has_column=True,
    values=_values,
    is_an_order=True,
)
INTENTS: Final = (
    _CONTAIN,
    replace(
        _CONTAIN,
        name="bad_values",
        description="contain a stated failure of a table's values",
        examples="X went negative | X is negative | X has negatives | negative values in X"
        " | X is below zero | nulls in X | X has nulls | X is null | duplicates in X"
        " | X has duplicates | X is duplicated | duplicate rows | X got loaded twice"
        " | X is not unique | X is garbage | bad data in X | bad values in X | X has bad values"
        " | bad X in X | wrong values in X | missing values in X | X is out of range"
        " | X is in the future | X is all zeros | X is empty | failure in test X"
        " | test failed on X | bad rows in X | X column looks wrong | X column is wrong"
        " | junk in X | X values are too big | X values are wrong | negative X in X"
        " | X contains garbage | X is full of X | X has values that should not exist"
        " | X is missing on X rows | X is too big | overwrote X | not null test on X is failing"
        " | X came through null | X is coming through as null | X got corrupted"
        " | X is coming in as zero | doubled every row | X has gone negative"
        " | X is in cents instead of dollars | X went null | wrote negative values into X"
        " | wrote nulls into X | X is blank for X | X got wiped | X is corrupt"
        " | X got multiplied by N",
        as_question="trust",
        restates=("change", "recovery", "fixtures", "model"),
        is_an_order=False,
    ),
)
