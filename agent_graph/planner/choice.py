"""Which reading of a goal becomes the plan: its DDL, the examples' or the model's.

The model's steps count where the examples are lost or unsure, and never against what the goal's
own words establish. So a poor model is no worse than none.
"""

import re
from collections.abc import Callable
from typing import Final

from agent_graph.planner.draft import Json, PlanDraft, Steps, UnclearError
from agent_graph.planner.names import WHICH_ONE, Names
from agent_graph.planner.offline import LIKELY, SURE, OfflinePlanner
from agent_graph.planner.said import Reading
from guards.core.errors import InputError
from guards.core.names import leaf
from guards.core.words import listed, words_of
from guards.sql.scripts import NAME

_DDL: Final = re.compile(
    rf"\balter\s+table\s+(?:if\s+exists\s+|only\s+)*{NAME}\s+(?:add|drop|rename|alter|modify|change)\b"
    rf"|\bdrop\s+(?:table|view)\s+(?:if\s+exists\s+)?{NAME}(?:\s+cascade)?\s*(?:;|--|$)",
    re.IGNORECASE,
)

Ground = Callable[[Steps], Steps]
Describe = Callable[[Json], str]


def script_in(goal: str) -> str | None:
    """Return the DDL inside a goal. It says exactly what is meant, so it needs no planner."""
    if (found := _DDL.search(goal)) is None:
        return None
    script = re.split(r"```| <- | \((?:this|that|it)\b", goal[found.start() :])[0].rstrip(" `?\n")
    statements, semicolon, rest = script.rpartition(";")
    return statements if semicolon and not _DDL.search(rest) else script


def choose(
    reading: Reading, draft: PlanDraft, planner: OfflinePlanner, ground: Ground, describe: Describe
) -> Steps:
    """Return the steps, or raise UnclearError. Either way, the reading is filled in."""
    if "goal" in draft.answers:
        raise UnclearError("goal", "What would you like instead?")
    if draft.confirmed:
        return list(draft.confirmed)
    if script := script_in(reading.goal):
        return ground([{"job": "change", "script": script}])

    def in_words(steps: Steps) -> str:
        return listed([words for step in steps for words in _in_words(step, planner, describe)], 8)

    try:
        own, unclear = ground(planner.read(reading)), None
    except UnclearError as error:
        own, unclear = [], error
    proposed = _grounded_proposal(list(draft.proposal), planner, reading.names, ground)
    is_agreed = bool(proposed) and _essence(proposed) == _essence(own)
    is_sure = (reading.sureness >= SURE or is_agreed) and not reading.doubts_matter
    is_weak = not is_agreed and (unclear or not is_sure or reading.left)
    if proposed and is_weak and _may_replace(unclear, reading, proposed, own):
        reading.planner = "ollama"
        if all(_only_reads_what_is_named(step, reading, planner) for step in proposed):
            return proposed
        raise UnclearError("confirm", f"Do you mean: {in_words(proposed)}?", offer=proposed)
    reading.planner = "ollama" if is_agreed and is_sure else "rules"
    if unclear or not is_sure:
        message = " ".join([*reading.doubts, f"Do you mean: {in_words(own)}?"])
        raise unclear or UnclearError("confirm", message, offer=own)
    reading.notes = [*reading.doubts, *reading.left]
    if proposed and not is_agreed:
        note = f"The model proposed {in_words(proposed)}, which the goal does not say"
        reading.notes.append(f"{note}, so the rules planned this goal.")
    return own


def _in_words(step: Json, planner: OfflinePlanner, describe: Describe) -> list[str]:
    if "changes" in step:
        return [describe(step | {"changes": [change]}) for change in step["changes"]]
    if step.get("datasets"):
        return [describe(step)]
    intent = planner.intent_of(step)
    return [(intent.description or intent.name) if intent else "give the model's own answer"]


def _grounded_proposal(
    proposal: Steps, planner: OfflinePlanner, names: Names, ground: Ground
) -> Steps:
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


def _may_replace(
    unclear: UnclearError | None, reading: Reading, proposed: Steps, own: Steps
) -> bool:
    """Where several tables fit, or the goal says what not to do, the model knows no better."""
    if unclear is None:
        is_more = all(step in _essence(proposed) for step in _essence(own))
        return is_more or reading.sureness < LIKELY
    return unclear.question.about != "goal" and WHICH_ONE not in str(unclear)


def _only_reads_what_is_named(step: Json, reading: Reading, planner: OfflinePlanner) -> bool:
    typed, intent = set(words_of(reading.goal)), planner.intent_of(step)
    others = (urn for urn in step.get("datasets", ()) if urn not in reading.names.last_datasets)
    are_named = all(typed & set(words_of(leaf(urn))) for urn in others)
    return step.get("about") == "answer" or bool(intent and intent.only_reads and are_named)


def _essence(steps: Steps) -> list[list[object]]:
    keys = ("job", "topic", "about", "action", "operation", "column", "to", "changes")
    return [[*map(step.get, keys), sorted(step.get("datasets", ()))] for step in steps]
