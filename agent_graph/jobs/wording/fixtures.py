"""The request for test data, and the counts and directions in it."""

import re
from typing import Any, Final

from agent_graph.planner.draft import UnclearError
from agent_graph.planner.intents import Intent
from agent_graph.planner.said import Said

_NUMBERS: Final = {"five": 5, "ten": 10, "dozen": 12, "twenty": 20, "fifty": 50}
_SCALES: Final = {"k": 1000, "thousand": 1000, "hundred": 100, "m": 10**6, "million": 10**6}


def _values(said: Said) -> dict[str, Any]:
    if said.has("except", "excluding", "skip") or "but not" in said.goal.lower():
        raise UnclearError("goal", "I cannot leave tables out. Which ones do you want?")
    values: dict[str, Any] = {}
    for token in said.all_tokens:
        before, after = said.beside(token, -1).word, said.beside(token, 1).word
        is_own = token in said.tokens or after in ("rows", "records") or before == "seed"
        if is_own and (number := _number(token.text.lower(), before, after)) is not None:
            is_seed = before in ("seed", "seeded") and said.beside(token, -2).text != ""
            values["seed" if is_seed and after != "rows" else "rows"] = number
            said.take([token])
    if said.repeats and "rows" not in values and said.has("more", "bigger", "larger"):
        values["rows"] = 10 * (said.previous.get("rows") or 100)
    everywhere = {token.word for token in said.all_tokens}
    up, down = everywhere & {"upstream", "sources"}, everywhere & {"downstream", "consumers"}
    if (up and down) or said.has("directions"):
        values["expand"] = "both"
    elif up or down:
        values["expand"] = "upstream" if up else "downstream"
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
        {"job": "fixtures"},
        tables="several",
        values=_values,
        model_fields=("rows",),
    ),
)
