"""Requests that are made from an earlier run."""

from agent_graph.adapters.inputs import validated
from agent_graph.jobs import offline_planner
from agent_graph.planner.answers import OF_THE_GOAL, is_short_answer
from agent_graph.planner.draft import PlanDraft, Question
from agent_graph.runtime.request import Request
from agent_graph.runtime.state import RunState, StepState


def new_goal(answer: str, state: RunState) -> Request | None:
    """A goal over an open question is a run of its own, so that it is kept under its own words."""
    fields = state.get("draft") or {}
    draft = PlanDraft.model_validate(fields if "trace_format" not in state else {})
    question = draft.asking or Question(about="table", message="")
    if is_short_answer(answer, question):
        return None
    if not (question.about in OF_THE_GOAL or offline_planner().intents_in(answer)):
        return None
    kept = {k: v for k, v in state["request"].items() if k not in ("goal", "plan")}
    subject = {"previous": {"job": "question", **draft.subject}} if draft.subject else {}
    return validated(Request, kept | subject | {"goal": answer}, "the request")


def same_request(whole: RunState, step: StepState) -> Request:
    """A change or an incident keeps its plan, so that no question is asked a second time."""
    fields = dict(whole["request"])
    if fields.get("goal") and step.get("plan", {}).get("job") in ("change", "incident"):
        fields |= {"goal": None, "plan": step["plan"]}
    return validated(Request, fields, "the request")
