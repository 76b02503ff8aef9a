"""The requests for test data, a model, a lease, a recovery or a check for drift."""

import re
from typing import Any, Final

from agent_graph.planner.draft import Json, UnclearError
from agent_graph.planner.intents import Intent
from agent_graph.planner.said import Said
from agent_graph.planner.subjects import tables_of
from agent_graph.planner.tables import urns

_NUMBERS: Final = {"five": 5, "ten": 10, "dozen": 12, "twenty": 20, "fifty": 50}
_SCALES: Final = {"k": 1000, "thousand": 1000, "hundred": 100, "m": 10**6, "million": 10**6}
_WAYS: Final = {"upstream": ("upstream", "sources"), "downstream": ("downstream", "consumers")}


def _test_data(said: Said) -> Json:
    if said.has("except", "excluding", "skip") or "but not" in said.goal.lower():
        raise UnclearError("goal", "I cannot leave tables out. Which ones do you want?")
    values: Json = {}
    if said.repeats and said.has("more", "bigger", "larger"):
        values["rows"] = 10 * (said.reading.previous.get("rows") or 100)
    for token in said.all_tokens:
        before, after = token.before.word, token.after.word
        is_own = token in said.tokens or after in ("rows", "records") or before == "seed"
        if is_own and (number := _number(token.text.lower(), before, after)) is not None:
            is_seed = before in ("seed", "seeded") and token.before.start > 0 and after != "rows"
            values["seed" if is_seed else "rows"] = number
            said.take([token])
    words = {token.word for token in said.all_tokens}
    ways = [way for way, own in _WAYS.items() if words.intersection((*own, "directions"))]
    return values | ({"expand": "both" if len(ways) > 1 else ways[0]} if ways else {})


def _number(word: str, before: str, after: str) -> int | None:
    if found := re.fullmatch(r"(\d[\d,_]{0,17}(?:\.\d+)?)([km]?)", word):
        return round(float(re.sub("[,_]", "", found[1])) * _SCALES.get(found[2] or after, 1))
    if word in _NUMBERS:
        return _NUMBERS[word] * _SCALES.get(after, 1)
    return _SCALES.get(word) if before == "a" else None


def _description(said: Said) -> Json:
    said.take([token for token in said.all_tokens if token.word == "dbt"])
    return {"description": said.goal}


def _held(said: Said) -> Json:
    return {"datasets": urns(tables_of(said, required=False) or said.names.earlier)}


def _job(name: str, description: str, *args: Any, **more: Any) -> Intent:
    return Intent(name, description, {"job": name}, *args, **more)


_ROWS: Final = {"values": _test_data, "model_field": "rows"}
INTENTS: Final = (
    _job("fixtures", "make linked test data, with dbt tests for it", "several", **_ROWS),
    _job("model", "draft a dbt model", "any", values=_description, takes_the_rest=True),
    _job("lease", "check that the metadata which some code relied on still holds", "any"),
    _job("recovery", "check a repair, and release the hold if it is real", values=_held),
    _job("drift", "check that a changed service still takes the same path", takes_the_rest=True),
)
