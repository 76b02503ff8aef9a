"""Read the request into a draft: by the rules always, and by the model too when there is one."""

from typing import Literal

from agent_graph.datahub.discovery import Discovery
from agent_graph.jobs import job_named
from agent_graph.planner.draft import PlanDraft, draft_of
from agent_graph.planner.model.ollama import Ollama
from agent_graph.planner.model.proposal import propose
from agent_graph.planner.rules.goals import read_goal
from agent_graph.runtime.context import Context
from agent_graph.runtime.state import RunState, Update, request_of
from guards.core.errors import InputError, UnavailableError
from guards.core.plan import Plan


def plan(state: RunState, context: Context) -> Update:
    if state.get("draft") is None:
        request = request_of(state)
        job = job_named(request.plan.job) if request.plan else None
        if job is None or job.needs_catalog:
            # A missing catalog or a refused token is found before a person or a model is asked.
            context.gms.config()
        if (
            job
            and request.plan
            and (given := job.complete(job.step.of(request.plan), request, context))
        ):
            return {"planner": "none", "steps": [given.as_json()]}
        draft = _first_draft(state)
    else:
        draft = PlanDraft.model_validate(state["draft"])
    update: Update = {"planner": "none" if draft.goal is None else "rules"}
    if draft.fresh and not draft.objection and state["planner_choice"] != "rules":
        draft, why_not = _consult_model(draft, context)
        update["notes"] = [why_not] if why_not else []
    return update | {"draft": draft.but(fresh=False).as_json()}


def route_plan(state: RunState) -> Literal["discover", "step", "__end__"]:
    """Even a question waits for discovery, which may find a proposal to offer with it."""
    if state.get("error"):
        return "__end__"
    return "step" if state.get("steps") else "discover"


def _first_draft(state: RunState) -> PlanDraft:
    request = request_of(state)
    if request.plan is not None:
        return draft_of(Plan.of(request.plan))
    if not (request.goal or "").strip():
        raise InputError("the goal is empty: say what you want, such as `who owns orders?`")
    return read_goal(request.goal or "", request.previous)


def _consult_model(draft: PlanDraft, context: Context) -> tuple[PlanDraft, str | None]:
    """Return the draft with the model's proposal, or else the reason that it has none."""
    ollama = Ollama(context.exchanges, context.settings)
    if not (status := ollama.status()).ready:
        return draft, f"{status.message}, so the rules planned this goal ({status.remedy})."
    context.progress("Asking the model")
    try:
        proposal = propose(draft, Discovery(context.tools, context.gms), ollama)
    except UnavailableError as error:
        return draft, f"The model could not plan ({error}), so the rules planned this goal."
    if proposal is None:
        return draft, "The model found the goal unclear, so the rules planned it."
    return draft.but(proposal=proposal), None
