"""Find the steps and their names in the catalog, through the MCP tools, or the question to ask."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

from agent_graph.adapters.inputs import validated
from agent_graph.datahub.discovery import Discovery
from agent_graph.jobs import job_named, offline_planner
from agent_graph.planner.choice import choose
from agent_graph.planner.draft import PlanDraft, UnclearError
from agent_graph.planner.names import Names
from agent_graph.planner.said import Reading
from agent_graph.runtime.context import Context
from agent_graph.runtime.request import Request
from agent_graph.runtime.state import Json, RunState, Update, request_of
from agent_graph.views.phrases import describe_plan
from guards.core.canonical import plain
from guards.core.names import leaf
from guards.core.words import listed


def discover(state: RunState, context: Context) -> Update:
    context.progress("Searching the catalog")
    request, draft = request_of(state), PlanDraft.model_validate(state["draft"])
    previous = request.previous.as_json() if request.previous else {}
    discovery = Discovery(context.tools, context.gms)
    names = Names(discovery, draft.answers, previous.get("datasets", ()), context.meaning)
    ground = partial(_grounded, request, names, context)
    reading = Reading(request.goal or "", previous, names, state["planner"])
    try:
        if request.plan:
            steps = ground([request.plan.as_json()])
        else:
            steps = choose(reading, draft, offline_planner(), ground, describe_plan)
    except UnclearError as error:
        asked = error.question
        return {
            "draft": draft.but(asking=asked, subject=reading.subject or draft.subject).as_json(),
            "question": {"message": asked.message, "candidates": list(asked.candidates)},
            "planner": reading.planner,
        }
    kinds = {step.get("about") or step["job"] for step in steps}
    if "files" in kinds and "change" not in kinds and previous.get("job") == "change":
        steps.insert(0, *ground([previous]))  # The SQL is in the change's package.
    return {
        "draft": None,
        "question": None,
        "steps": steps,
        "planner": reading.planner,
        "notes": [*state.get("notes", []), *reading.notes, *_documents(steps[0], discovery)],
        "discovery_gaps": plain(sorted(set(discovery.gaps))),
    }


def route_discovery(state: RunState) -> Literal["clarify", "step", "__end__"]:
    if state.get("error"):
        return "__end__"
    return "clarify" if state.get("question") else "step"


def _grounded(
    request: Request, names: Names, context: Context, steps: Sequence[Json]
) -> list[Json]:
    grounded = []
    for fields in steps:
        job = job_named(fields["job"])
        # Of a set, `operation` only sums up, and is worked out again.
        stated = {k: v for k, v in fields.items() if k != "operation" or "changes" not in fields}
        step = validated(job.step, stated, "the request")
        grounded.append(job.ground(step, request, names, context).as_json())
    return grounded


def _documents(step: Json, discovery: Discovery) -> list[str]:
    is_wanted = step["job"] in ("change", "incident") or step.get("topic") == "meaning"
    if not (is_wanted and step.get("datasets")):
        return []
    urn = step["datasets"][0]
    subject = f"{leaf(urn)} {step.get('column', '')}"
    documents = discovery.attempt(urn, partial(discovery.documents, subject)) or ()
    titles = listed([f'"{document.name or document.urn}"' for document in documents])
    return [f"Documents in the catalog that may bear on this: {titles}."] if titles else []
