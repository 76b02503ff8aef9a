"""Which reading of a goal becomes the plan: its exact form, the examples' or the model's."""

from collections.abc import Callable, Sequence

from agent_graph.planner.draft import Json, PlanDraft, UnclearError
from agent_graph.planner.exact import script_in
from agent_graph.planner.model import acceptance
from agent_graph.planner.names import Names
from agent_graph.planner.offline import SURE, OfflinePlanner, Reading
from guards.core.words import listed


def choose(
    goal: str,
    draft: PlanDraft,
    previous: Json,
    planner: OfflinePlanner,
    names: Names,
    ground: acceptance.Ground,
    describe: Callable[[Json], str],
    reading: Reading,
) -> list[Json]:
    """Return the steps, or raise UnclearError. Either way, the reading is filled in."""
    if "goal" in draft.answers:
        raise UnclearError("goal", "What would you like instead?")
    if draft.confirmed:
        return list(draft.confirmed)
    if script := script_in(goal):
        return ground([{"job": "change", "script": script}])

    def in_words(steps: Sequence[Json]) -> str:
        return listed([words for step in steps for words in _in_words(step, planner, describe)], 8)

    try:
        own, unclear = ground(planner.read(goal, names, previous, reading)), None
    except UnclearError as error:
        own, unclear = [], error
    proposed = acceptance.grounded_proposal(draft.proposal, planner, names, ground)
    is_agreed = acceptance.agrees(proposed, own)
    is_sure = (reading.sureness >= SURE or is_agreed) and not reading.doubts_matter
    is_weak = not is_agreed and (unclear or not is_sure or reading.left)
    if proposed and is_weak and acceptance.may_replace(unclear, reading, proposed, own):
        reading.planner = "ollama"
        if acceptance.only_reads_what_is_named(proposed, goal, previous, planner):
            return proposed
        raise UnclearError("confirm", f"Do you mean: {in_words(proposed)}?", offer=proposed)
    reading.planner = "ollama" if is_agreed and is_sure else "rules"
    if unclear:
        raise unclear
    if not is_sure:
        message = " ".join([*reading.doubts, f"Do you mean: {in_words(own)}?"])
        raise UnclearError("confirm", message, offer=own)
    left = (f'I found no request in "{each}", so I left it.' for each in reading.left)
    reading.notes = [*reading.doubts, *left]
    if proposed and not is_agreed:
        note = f"The model proposed {in_words(proposed)}, which the goal does not say"
        reading.notes.append(f"{note}, so the rules planned this goal.")
    return own


def _in_words(step: Json, planner: OfflinePlanner, describe: Callable[[Json], str]) -> list[str]:
    if "changes" in step:
        return [describe(step | {"changes": [change]}) for change in step["changes"]]
    if step.get("datasets"):
        return [describe(step)]
    intent = planner.intent_of(step)
    return [(intent.description or intent.name) if intent else "give the model's own answer"]
