"""Check what was built, and only then hand it to the user."""

from dataclasses import replace
from functools import partial

from agent_graph.adapters.output import publish, publish_beside, require_publishable
from agent_graph.jobs import job_named
from agent_graph.runtime.context import Context
from agent_graph.runtime.state import (
    StepState,
    Update,
    artifacts_of,
    case_of,
    judgement_of,
    request_of,
)
from guards.core.canonical import plain
from guards.core.verdict import after_checks
from guards.core.words import listed


def prove(state: StepState, context: Context) -> Update:
    artifacts = artifacts_of(state)
    if not artifacts:
        return {}
    if beside := state.get("beside"):
        place = partial(publish_beside, context.staging, context.workdir, beside)
        context.exchanges.exchange("publish", sorted(beside), place)
        return {"out": "."}
    context.progress("Proving")
    case = case_of(state, context.evidence)
    job = job_named(case.plan.job)
    judgement = judgement_of(state, context.evidence)
    out = request_of(state).out or job.out_folder(judgement)
    context.exchanges.require("destination", lambda: _check_destination(out, state, context))
    checks = job.prove(case, judgement, context)
    update: Update = {"checks": plain(checks)}
    if job.proof_decides and any(check.state == "fail" for check in checks):
        verdict = after_checks(judgement.verdict, checks, job.labels)
        message = "The files failed their proof, so none was written."
        refusal = replace(judgement, verdict=verdict, message=message, next_step="")
        return update | {"judgement": context.evidence.save(refusal), "artifacts": []}
    removed = context.exchanges.exchange(
        "publish", out, lambda: publish(context.staging, context.workdir / out, artifacts)
    )
    if removed:
        note = f"This replaces an earlier package in {out}, so its {listed(removed)} went."
        update["notes"] = [*state.get("notes", []), note]
    return update | {"out": out}


def _check_destination(out: str, state: StepState, context: Context) -> None:
    """A proof can take a minute, which a mistyped option should not cost."""
    folder, artifacts = context.workdir / out, artifacts_of(state)
    require_publishable(folder, artifacts)
    if delivery := request_of(state).delivery:
        from agent_graph.adapters.delivery import require_deliverable

        require_deliverable(folder, artifacts, delivery, context.workdir, context.settings)
