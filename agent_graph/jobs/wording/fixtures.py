"""How people ask for test data."""

import re
from typing import Any, Final

from agent_graph.planner.draft import UnclearError
from agent_graph.planner.intents import Intent
from agent_graph.planner.said import Said
from agent_graph.planner.vocabulary import word_set

_NUMBERS: Final = {"five": 5, "ten": 10, "dozen": 12, "twenty": 20, "fifty": 50}
_SCALES: Final = {"k": 1000, "thousand": 1000, "hundred": 100, "m": 10**6, "million": 10**6}
_WORDING: Final = word_set("""
    generate create build produce write populate fill linked related realistic believable whatever
    parent parents dependencies requires references along including include per row rows record
    records csv parquet file files unit integration test tests testing ci local locally few new
    depends foreign keys lineage fake sample synthetic mock dummy real pii seed seeds gimme dev
    """)


def _values(said: Said) -> dict[str, Any]:
    if said.has("except", "excluding", "skip") or "but not" in said.goal.lower():
        raise UnclearError("goal", "I cannot leave tables out. Which ones do you want?")
    values: dict[str, Any] = {}
    words = ["", *(token.text.lower() for token in said.tokens), ""]
    for before, word, after, token in zip(words, words[1:], words[2:], said.tokens, strict=False):
        if (number := _number(word, before, after)) is not None:
            values["seed" if before in ("seed", "seeded") else "rows"] = number
        token.is_used |= number is not None or word in _SCALES
    if said.repeats and "rows" not in values and said.take("more", "bigger", "larger"):
        values["rows"] = 10 * (said.previous.get("rows") or 100)
    everywhere = {token.word for token in said.all_tokens}
    up, down = everywhere & {"upstream", "sources"}, everywhere & {"downstream", "consumers"}
    if (up and down) or said.has("directions"):
        values["expand"] = "both"
    elif up or down:
        values["expand"] = "upstream" if up else "downstream"
    said.take(*_WORDING, *up, *down, "directions")
    return values


def _number(word: str, before: str, after: str) -> int | None:
    if before == "a" and word in _SCALES:
        return _SCALES[word]
    found = re.fullmatch(r"(\d[\d,_]{0,17}(?:\.\d+)?)([km]?)", word)
    if not (found or word in _NUMBERS):
        return None
    count = float(re.sub("[,_]", "", found[1])) if found else _NUMBERS[word]
    return round(count * _SCALES.get((found and found[2]) or after, 1))


INTENTS: Final = (
    Intent(
        "fixtures",
        "make linked test data, with dbt tests for it",
        "test data for X | fixtures for X | fixtures | fake data | seed data | example data"
        " | fake rows | test rows | testdata | dbt seeds | mock up X | synthesize X"
        " | generate data for X | generate N rows | give me N rows of X | N fake X | N rows for X"
        " | data for testing | data to test with | seed my dev database | populate a dev db"
        " | generate dbt tests for X | fabricate X | some fake X | mock X | seed files | N rows"
        " | make up some X | something to test against | fill my dev X | N fake rows"
        " | test dataset for X | made up X | fake X | fake rows of X | data for a unit test"
        " | some rows for X | dev data for X | N test X | fill X with fake rows | seed csvs",
        {"job": "fixtures"},
        tables="several",
        values=_values,
        model_fields=("rows",),
    ),
)
