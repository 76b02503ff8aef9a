"""What the model's proposal counts for, beside what the goal's own words establish."""

from dataclasses import dataclass
from typing import Literal

from agent_graph.planner.draft import Asking, PlanDraft, intent_of
from agent_graph.planner.grounding.plans import Unsure
from agent_graph.planner.phrasing import describe
from guards.core.plan import Plan


@dataclass(frozen=True, slots=True)
class Reconciled:
    result: Plan | Unsure
    planner: Literal["ollama", "rules", "none"]
    notes: tuple[str, ...] = ()


def reconcile(draft: PlanDraft, grounded: Plan | Unsure) -> Reconciled:
    """The proposal never replaces a plan, and becomes one only when a person says yes."""
    proposal = draft.proposal
    if proposal is None:
        return Reconciled(grounded, "none" if draft.goal is None else "rules")
    if isinstance(grounded, Unsure):
        offered = _with_offer(grounded, proposal)
        return Reconciled(offered or grounded, "ollama" if offered else "rules")
    if _essence(grounded) == _essence(proposal):
        return Reconciled(grounded, "ollama")
    note = f"The model proposed to {describe(proposal)}, which the goal does not say"
    return Reconciled(grounded, "rules", (f"{note}, so the rules planned this goal.",))


def _essence(plan: Plan) -> tuple[object, ...]:
    return intent_of(plan), sorted(plan.datasets), plan.column, plan.to


def _with_offer(unsure: Unsure, proposal: Plan) -> Unsure | None:
    draft, question = unsure.draft, unsure.question
    asking = draft.asking or Asking(slot="goal")
    if draft.objection:
        return None
    if asking.slot == "goal":
        message = f"Do you mean: {describe(proposal)}? Say yes, or put it another way."
    else:
        # Where several tables fit, the model knows no more than the list does.
        count = len(question["candidates"])
        helps = count == 0 if asking.slot == "table" else asking.slot == "column" and count > 1
        if not helps or draft.questions or intent_of(proposal) != draft.intent:
            return None
        message = f"{question['message']} Or say yes to {describe(proposal)}."
    return Unsure(draft.but(asking=asking.but(offer=proposal)), question | {"message": message})
