"""Which reading of a goal becomes the plan: its exact form, the examples' or the model's.

A model's steps count where the examples are lost or unsure, and never against what the goal's own
words establish. So a poor model is no worse than none.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from agent_graph.planner.draft import Json, PlanDraft, Question, UnclearError
from agent_graph.planner.exact import script_in
from agent_graph.planner.names import Names
from agent_graph.planner.offline import LOST, OfflinePlanner, Reading
from guards.core.errors import InputError
from guards.core.names import leaf
from guards.core.words import listed, words_of

Ground = Callable[[Sequence[Json]], list[Json]]


@dataclass(slots=True)
class Choice:
    planner: str
    steps: list[Json] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    subject: Json = field(default_factory=dict)


def choose(
    goal: str,
    draft: PlanDraft,
    previous: Json,
    planner: OfflinePlanner,
    names: Names,
    ground: Ground,
    describe: Callable[[Json], str],
    choice: Choice,
) -> None:
    """Fill the choice in, or raise UnclearError."""
    if "goal" in draft.answers:
        raise UnclearError("goal", "What would you like instead?")
    if draft.confirmed:
        choice.steps = list(draft.confirmed)
        return
    if script := script_in(goal):
        choice.steps = ground([{"job": "change", "script": script}])
        return
    reading, choice.planner = Reading(), "rules"

    def in_words(steps: Sequence[Json]) -> str:
        parts = (s | {"changes": [c]} if c else s for s in steps for c in s.get("changes", [None]))
        return listed([describe(part) or planner.description_of(part) for part in parts], 8)

    try:
        planner.read(goal, names, previous, reading)
        own, question = ground(reading.steps), None
    except UnclearError as error:
        own, question = [], error.question
    choice.subject = reading.subject
    proposed = _proposed(draft, planner, names, ground)
    is_weak = question or reading.is_guess or reading.left
    if proposed and is_weak and _may_replace(question, proposed, own):
        choice.planner, choice.steps = "ollama", proposed
        if not _only_reads_what_is_named(proposed, goal, previous, planner):
            raise UnclearError("confirm", f"Do you mean: {in_words(proposed)}?", offer=proposed)
        return
    if question:
        raise UnclearError(question.about, question.message, question.candidates)
    if reading.needs_confirming:
        message = " ".join([*reading.doubts, f"Do you mean: {in_words(own)}?"])
        raise UnclearError("confirm", message, offer=own)
    choice.steps, choice.notes = own, reading.doubts
    choice.notes += (f'I did not understand "{each}", so I left it.' for each in reading.left)
    if proposed and _essence(proposed) == _essence(own):
        choice.planner = "ollama"
    elif proposed:
        note = f"The model proposed {in_words(proposed)}, which the goal does not say"
        choice.notes.append(f"{note}, so the rules planned this goal.")


def _proposed(
    draft: PlanDraft, planner: OfflinePlanner, names: Names, ground: Ground
) -> list[Json]:
    """Return the model's steps if the catalog has their names. Which table is meant is asked."""
    steps = []
    try:
        for step in draft.proposal:
            intent = planner.intent_of(step)
            if intent and intent.only_reads:
                tables = (
                    names.copies(n, names.tables(n, any_asset=True)) for n in step["datasets"]
                )
                step = step | {"datasets": [table.urn for each in tables for table in each]}
            steps += ground([step])
    except (UnclearError, InputError):
        return []
    return steps


def _may_replace(question: Question | None, proposed: list[Json], own: list[Json]) -> bool:
    """Where several tables fit, or the goal says what not to do, the model knows no better."""
    if question is None:
        return all(step in _essence(proposed) for step in _essence(own)) and proposed != own
    is_unknown_name = "Which one do you mean" not in question.message
    return question.about == LOST or (question.about != "goal" and is_unknown_name)


def _only_reads_what_is_named(
    steps: Sequence[Json], goal: str, previous: Json, planner: OfflinePlanner
) -> bool:
    typed = set(words_of(goal))
    for step in (each for each in steps if each.get("about") != "answer"):
        intent = planner.intent_of(step)
        others = (u for u in step.get("datasets", ()) if u not in previous.get("datasets", ()))
        if not (
            intent and intent.only_reads and all(typed & set(words_of(leaf(u))) for u in others)
        ):
            return False
    return True


def _essence(steps: Sequence[Json]) -> list[list[object]]:
    keys = ("job", "topic", "about", "operation", "column", "to")
    return [[*map(step.get, keys), sorted(step.get("datasets", ()))] for step in steps]
