"""Act on a person's decision: read everything again, sign, write, and read back.

It is one node so that a retry after a crash starts with the checks, never with the writes.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

from agent_graph.datahub.holds import read_holds
from agent_graph.runtime.context import Context
from agent_graph.runtime.failures import as_warrant_error
from agent_graph.runtime.nodes.recheck import recheck, recheck_holds
from agent_graph.runtime.nodes.writing import noted, write_all
from agent_graph.runtime.request import Decision
from agent_graph.runtime.state import RunState, StepState, Update, step_state, write_plan_of
from agent_graph.runtime.warrants.signing import keep, keep_notice, sign
from agent_graph.views.report import REFUSED
from guards.core.canonical import digest, plain
from guards.records.holds.hold import Holds
from guards.records.warrants.envelope import unseal
from guards.records.warrants.record import Approval, Record
from guards.records.writeback.plan import Result, Write, WritePlan, withdrawal_write
from guards.records.writeback.undo import undo_notice, undoing


def write_back(state: RunState, context: Context) -> Update:
    decision = Decision.model_validate(state["decision"])
    step, number = step_state(state, decision.step, context.evidence), str(decision.step)
    decided = state["decided"][number] | {"decision": state["decision"], "refusal": None}
    plan = write_plan_of(step, context.evidence)
    try:
        if decision.action == "reject":
            decided |= {"standing": "rejected"}
        elif plan.record.kind == "withdrawal":
            decided |= _withdraw(decision, plan, context)
        elif decision.action == "undo":
            decided |= _undo(decision, plan, step, context)
        else:
            # An attempt that was cut off may have written, and must then be open to an undo.
            if begun := step.get("approval") or noted(context, f"approval {step['run']}"):
                decided |= {"standing": "approved", "approval": begun}
                step["approval"] = begun
            decided |= _approve(decision, plan, step, context)
    except Exception as error:  # The plan stays open, so that the person can try again.
        failure = as_warrant_error(error, context.settings.redact)
        decided["refusal"] = {"code": failure.code, "message": str(failure)}
        if decision.action == "approve" and (begun := noted(context, f"approval {step['run']}")):
            decided |= {"standing": "approved", "approval": begun}
    return {"decided": {number: decided}}


def _approve(decision: Decision, plan: WritePlan, state: StepState, context: Context) -> Update:
    quoted = plan.digest if decision.digest is None else decision.digest
    given = Approval(by=decision.by, at=decision.at, digest=quoted)
    context.progress("Reading the evidence again")
    if reasons := recheck(given, decision.requester, plan, state, context):
        return _refused(reasons, state)
    with _one_at_a_time(plan, context):
        if reasons := recheck_holds(plan, state, context):
            return _refused(reasons, state)
        # The first approval stands, so that a retry signs the same bytes.
        first = given.model_copy(update={"digest": plan.digest})
        approval = Approval.model_validate(state.get("approval") or first)
        envelope = sign(
            context,
            plan.record,
            run=state["run"],
            at=approval.at,
            valid_hours=plan.valid_hours,
            approval=approval,
        )
        place = keep(context, envelope, state["run"], state.get("out"))
        fields = approval.model_dump(mode="json")
        noted(context, f"approval {state['run']}", fields)
        results = write_all(plan.writes, envelope, state.get("results", []), context)
    return {"standing": "approved", "approval": fields, "warrant_in": place, "results": results}


def _undo(decision: Decision, plan: WritePlan, state: StepState, context: Context) -> Update:
    is_first = state.get("standing") != "undoing"
    with _one_at_a_time(plan, context):
        holds = read_holds(context.gms) if plan.record.kind == "containment" else Holds()
        writes, notice = undoing(plan, holds), undo_notice(plan)
        undo_plan = context.evidence.save(WritePlan(plan.record, None, writes))
        envelope = _signed_notice(notice, decision, writes, context) if notice else ""
        earlier = state.get("results", []) if state.get("undo_plan") == undo_plan else []
        if holds.unread:  # Other runs' tags would be left with no incident.
            results = plain([Result("failed", holds.unread)] * len(writes))
        else:
            results = write_all(writes, envelope, earlier, context)
    is_done = all(Result(**result).holds for result in results)
    update = {"standing": "undone" if is_done else "undoing", "undo_plan": undo_plan}
    kept = {"earlier_results": state.get("results", [])} if is_first else {}
    return update | kept | {"results": results}


def _withdraw(decision: Decision, plan: WritePlan, context: Context) -> Update:
    envelope = _signed_notice(plan.record, decision, plan.writes, context)
    writes = [withdrawal_write(unseal(envelope).record) for _ in plan.writes]
    approval = Approval(by=decision.by, at=decision.at, digest=plan.digest)
    return {
        "results": write_all(writes, envelope, [], context),
        "standing": "approved",
        "approval": approval.model_dump(mode="json"),
        "warrant_in": "notice",
    }


def _signed_notice(
    notice: Record, decision: Decision, writes: Sequence[Write], context: Context
) -> str:
    approval = Approval(by=decision.by, at=decision.at, digest=digest(writes))
    envelope = sign(context, notice, run="", at=decision.at, approval=approval)
    return keep_notice(context, envelope, notice.request["record"])


def _one_at_a_time(plan: WritePlan, context: Context) -> AbstractContextManager[object]:
    """Holds share tags and incidents, so none may be written while another is taken off."""
    if context.ledger and plan.record.own_incidents:
        return context.ledger.lock("holds")
    return nullcontext()


def _refused(reasons: Sequence[str], state: StepState) -> Update:
    remedy = f"Nothing was written: judge it anew with `warrant again {state['run']}`"
    if "approval" in state:
        remedy = f"Nothing more was written: take the rest back with `warrant undo {state['run']}`"
    message = f"refused, since {'; '.join(reasons[:5])}. {remedy}"
    return {"refusal": {"code": REFUSED, "message": message}}
