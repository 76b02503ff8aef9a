"""Which reading of a goal becomes the plan: its exact form, the examples' or the model's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from agent_graph.planner.draft import Json, PlanDraft, UnclearError
from agent_graph.planner.exact import script_in
from agent_graph.planner.model import acceptance
from agent_graph.planner.names import Names
from agent_graph.planner.offline import SURE, OfflinePlanner, Reading
from guards.core.words import listed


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
    ground: acceptance.Ground,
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
        return listed([words for step in steps for words in _in_words(step, planner, describe)], 8)

    try:
        planner.read(goal, names, previous, reading)
        own, question = ground(reading.steps), None
    except UnclearError as error:
        own, question = [], error.question
    choice.subject = reading.subject
    proposed = acceptance.grounded_proposal(draft.proposal, planner, names, ground)
    is_agreed = acceptance.agrees(proposed, own)
    is_sure = (reading.sureness >= SURE or is_agreed) and not reading.doubts_matter
    is_weak = not is_agreed and (question or not is_sure or reading.left)
    if proposed and is_weak and acceptance.may_replace(question, reading, proposed, own):
        choice.planner, choice.steps = "ollama", proposed
        if not acceptance.only_reads_what_is_named(proposed, goal, previous, planner):
            raise UnclearError("confirm", f"Do you mean: {in_words(proposed)}?", offer=proposed)
        return
    if question:
        raise UnclearError(question.about, question.message, question.candidates)
    if not is_sure:
        message = " ".join([*reading.doubts, f"Do you mean: {in_words(own)}?"])
        raise UnclearError("confirm", message, offer=own)
    choice.steps, choice.notes = own, reading.doubts
    choice.notes += (f'I found no request in "{each}", so I left it.' for each in reading.left)
    if is_agreed:
        choice.planner = "ollama"
    elif proposed:
        note = f"The model proposed {in_words(proposed)}, which the goal does not say"
        choice.notes.append(f"{note}, so the rules planned this goal.")


def _in_words(step: Json, planner: OfflinePlanner, describe: Callable[[Json], str]) -> list[str]:
    if "changes" in step:
        return [describe(step | {"changes": [change]}) for change in step["changes"]]
    if step.get("datasets"):
        return [describe(step)]
    intent = planner.intent_of(step)
    return [(intent.description or intent.name) if intent else "give the model's own answer"]
