"""A request's steps, and how the steps of one goal fit together."""

from collections.abc import Sequence

from agent_graph.planner.draft import Json
from agent_graph.planner.said import Said
from agent_graph.planner.subjects import subjects_of, tables_of


def steps_for(said: Said) -> list[Json]:
    intent, step = said.intent, dict(said.intent.step)
    if said.repeats:
        names = ("datasets", "column", "changes")
        step |= {key: value for key, value in said.previous.items() if key not in names}
    step |= intent.values(said) if intent.values else {}
    if intent.tables == "none" or "datasets" in step:
        return [step]
    if intent.tables == "one":
        return [step | subject.fields for subject in subjects_of(said)]
    tables = tables_of(said, required=intent.tables == "several")
    return [step | {"datasets": [table.urn for table in tables]}]


def merged_steps(steps: Sequence[Json]) -> list[Json]:
    """Changes make one set. The same request in other words is no second step."""
    merged: list[Json] = []
    for step in steps:
        earlier = next((each for each in merged if _is_the_same(each, step)), None)
        if earlier is None:
            merged.append(dict(step))
        elif "changes" in step:
            both = [*earlier["changes"], *step["changes"]]
            earlier["changes"] = list({_target(each): each for each in both}.values())
        else:
            earlier |= step | earlier
    return merged


def _target(change: Json) -> tuple[object, ...]:
    return change["dataset"], change.get("column"), change["operation"]


def is_contradictory(changes: Sequence[Json]) -> bool:
    """Whether a column gets two new names or types. Merging keeps the last."""
    return len({(_target(c), c.get("to")) for c in changes}) > len(set(map(_target, changes)))


def _is_the_same(first: Json, second: Json) -> bool:
    if "changes" in first and "changes" in second:
        return True
    keys = ("job", "topic", "about", "datasets", "action")
    columns = {first.get("column"), second.get("column")} - {None}
    return len(columns) < 2 and all(first.get(key) == second.get(key) for key in keys)
