"""Complete the evidence. The job says what is read; the model has no say."""

from dataclasses import replace

from agent_graph.jobs import job_named
from agent_graph.runtime.context import Context
from agent_graph.runtime.state import StepState, Update, plan_of, policy_of, request_of
from guards.core.errors import UnavailableError
from guards.core.snapshot import Gap


def observe(state: StepState, context: Context) -> Update:
    context.progress("Reading the evidence")
    plan = plan_of(state)
    now = context.now()
    job = job_named(plan.job)
    # The steps of one run judge one moment, and a pull request's steps mostly read the same.
    reading = context.sharing_reads() if state["number"] > 1 else context
    evidence = job.observe(plan, request_of(state), policy_of(state), reading)
    in_planning = [Gap(**gap) for gap in state.get("discovery_gaps", [])]
    failed = evidence.snapshot.unread or next((gap.message for gap in in_planning), None)
    if failed and job.needs_every_read:
        raise UnavailableError(f"nothing was built, since {failed}")
    gaps = {*evidence.snapshot.gaps, *in_planning}
    snapshot = replace(evidence.snapshot, gaps=tuple(sorted(gaps)))
    notes = state.get("notes", [])
    if state["number"] == 1 and context.clock_is_set():
        notes = [*notes, f"The clock was set by WARRANT_NOW to {now.isoformat()}."]
    return {
        "notes": notes,
        "unread": snapshot.unread or "",
        "now": now.isoformat(),
        "evidence": context.evidence.save(replace(evidence, snapshot=snapshot)),
    }
