"""When the model's steps count: where the examples are lost or unsure, and never against what the
goal's own words establish. So a poor model is no worse than none."""

from collections.abc import Callable, Sequence

from agent_graph.planner.draft import Json, UnclearError
from agent_graph.planner.names import Names
from agent_graph.planner.offline import LIKELY, LOST, OfflinePlanner, Reading
from guards.core.errors import InputError
from guards.core.names import leaf
from guards.core.words import words_of

Ground = Callable[[Sequence[Json]], list[Json]]


def grounded_proposal(
    proposal: Sequence[Json], planner: OfflinePlanner, names: Names, ground: Ground
) -> list[Json]:
    """Return the model's steps if the catalog has their names. Which table is meant is asked."""
    steps = []
    try:
        for step in proposal:
            intent = planner.intent_of(step)
            if intent and intent.only_reads:
                named = (names.copies(n, names.tables(n, any_asset=True)) for n in step["datasets"])
                step = step | {"datasets": [table.urn for each in named for table in each]}
            steps += ground([step])
    except (UnclearError, InputError):
        return []
    return steps


def agrees(proposed: Sequence[Json], own: Sequence[Json]) -> bool:
    return bool(proposed) and _essence(proposed) == _essence(own)


def may_replace(
    unclear: UnclearError | None, reading: Reading, proposed: list[Json], own: list[Json]
) -> bool:
    """Where several tables fit, or the goal says what not to do, the model knows no better."""
    if unclear is None:
        is_more = all(step in _essence(proposed) for step in _essence(own))
        return is_more or reading.sureness < LIKELY
    question = unclear.question
    is_unknown_name = "Which one do you mean" not in question.message
    return question.about == LOST or (question.about != "goal" and is_unknown_name)


def only_reads_what_is_named(
    steps: Sequence[Json], goal: str, previous: Json, planner: OfflinePlanner
) -> bool:
    typed = set(words_of(goal))
    for step in (each for each in steps if each.get("about") != "answer"):
        intent = planner.intent_of(step)
        others = (u for u in step.get("datasets", ()) if u not in previous.get("datasets", ()))
        are_named = all(typed & set(words_of(leaf(urn))) for urn in others)
        if not (intent and intent.only_reads and are_named):
            return False
    return True


def _essence(steps: Sequence[Json]) -> list[list[object]]:
    keys = ("job", "topic", "about", "action", "operation", "column", "to", "changes")
    return [[*map(step.get, keys), sorted(step.get("datasets", ()))] for step in steps]
