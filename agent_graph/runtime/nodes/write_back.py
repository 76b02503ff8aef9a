"""Act on a person's decision: read everything again, sign, write, and read back.

It is one node so that a retry after a crash starts with the checks, never with the writes.
"""

from collections.abc import Sequence

from agent_graph.adapters.output import changed_files
from agent_graph.adapters.webhook import send_webhook
from agent_graph.config.policy_file import load_policy, policy_fields
from agent_graph.datahub.reader import read_again
from agent_graph.datahub.records import read_document
from agent_graph.datahub.write_kinds import Writing
from agent_graph.datahub.writer import apply_writes
from agent_graph.jobs import job_named
from agent_graph.runtime.context import Context
from agent_graph.runtime.request import Decision
from agent_graph.runtime.state import (
    Json,
    RunState,
    StepState,
    Update,
    case_of,
    checks_of,
    judgement_of,
    step_state,
    write_plan_of,
)
from agent_graph.runtime.warrants.signing import keep, keep_notice, sign
from agent_graph.views.report import REFUSED
from guards.core.canonical import digest, plain
from guards.core.errors import UnavailableError, WarrantError
from guards.core.words import listed
from guards.records.warrants.envelope import unseal
from guards.records.warrants.record import Approval, Record, withdrawal_urn
from guards.records.writeback.eligibility import (
    Present,
    evidence_refusals,
    reasons_against,
    refusals,
)
from guards.records.writeback.plan import (
    Result,
    Write,
    WritePlan,
    undo_notice,
    undoing,
    withdrawal_write,
)

_ACKNOWLEDGED = Result("skipped", "already acknowledged")


def write_back(state: RunState, context: Context) -> Update:
    decision = Decision.model_validate(state["decision"])
    step, number = step_state(state, decision.step, context.evidence), str(decision.step)
    answered = {"decision": state["decision"], "refusal": None}
    decided = state["decided"][number] | answered | _act(decision, step, context)
    return {"decided": {number: decided}}


def _act(decision: Decision, state: StepState, context: Context) -> Update:
    plan = write_plan_of(state, context.evidence)
    try:
        if plan.record.kind == "withdrawal" and decision.action != "reject":
            return _withdraw(decision, plan, context)
        if decision.action == "approve":
            return _approve(decision, plan, state, context)
        if decision.action == "undo":
            return _undo(decision, plan, state, context)
        if state.get("approval"):
            return _refused("it was already approved: take it back with `warrant undo`")
        return {"standing": "rejected"}
    except WarrantError as error:  # The plan stays open, so that the person can try again.
        return {"refusal": {"code": error.code, "message": str(error)}}


def _approve(decision: Decision, plan: WritePlan, state: StepState, context: Context) -> Update:
    quoted = plan.digest if decision.digest is None else decision.digest
    given = Approval(by=decision.by, at=decision.at, digest=quoted)
    context.progress("Reading the evidence again")
    if reasons := _recheck(given, decision.requester, plan, state, context):
        return _refused(f"{'; '.join(reasons[:5])}. Nothing was written: run the goal again")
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
    return _write(plan.writes, envelope, state.get("results", []), context) | {
        "standing": "approved",
        "approval": approval.model_dump(mode="json"),
        "warrant_in": place,
    }


def _recheck(
    approval: Approval, requester: str, plan: WritePlan, state: StepState, context: Context
) -> list[str]:
    case, judgement = case_of(state, context.evidence), judgement_of(state, context.evidence)
    exchange, out = context.exchanges.exchange, state.get("out") or ""
    present = Present(
        now=context.now(),
        policy_digest=exchange(
            "policy", "digest", lambda: digest(policy_fields(load_policy(context.settings.policy)))
        ),
        changed_files=exchange(
            "files", out, lambda: changed_files(context.workdir / out, plan.record.artifacts)
        ),
        requester=requester,
    )
    reasons = [
        *refusals(plan, case, approval, present),
        *reasons_against(plan, case, judgement, checks_of(state)),
    ]
    # A later release's guards may word the findings otherwise, and that alone is no reason.
    if job_named(case.plan.job).judge(case).verdict.grounds != judgement.verdict.grounds:
        reasons.append("the guards now give another verdict")
    if reasons:
        return reasons
    snapshot = read_again(context.gms, plan.record.reads)
    if gaps := sorted(set(snapshot.gaps) - set(case.snapshot.gaps)):
        message = f"the evidence could not be read again ({gaps[0].message}): try once more"
        raise WarrantError(message, code="evidence_unread")
    if read_document(context.gms, withdrawal_urn(plan.record.id)) is not None:
        return ["this record was revoked or superseded"]
    moved = evidence_refusals(plan, case, snapshot)
    return [f"the evidence moved: {listed(moved)}"] if moved else []


def _undo(decision: Decision, plan: WritePlan, state: StepState, context: Context) -> Update:
    if not state.get("approval"):
        return _refused("it was never approved, so there is nothing to undo")
    notice = undo_notice(plan)
    envelope = _signed_notice(notice, decision, undoing(plan), context) if notice else ""
    update = _write(undoing(plan), envelope, [], context)
    done = all(Result(**result).holds for result in update["results"])
    return update | {"standing": "undone" if done else "undoing"}


def _withdraw(decision: Decision, plan: WritePlan, context: Context) -> Update:
    if decision.action == "undo":
        return _refused("a withdrawal cannot be taken back: run the goal again for a new warrant")
    envelope = _signed_notice(plan.record, decision, plan.writes, context)
    writes = [withdrawal_write(unseal(envelope).record) for _ in plan.writes]
    approval = Approval(by=decision.by, at=decision.at, digest=plan.digest)
    return _write(writes, envelope, [], context) | {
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


def _write(writes: Sequence[Write], envelope: str, earlier: list[Json], context: Context) -> Update:
    results = []
    if writes and writes[0].kind == "webhook":
        acknowledged = bool(earlier) and Result(**earlier[0]).holds
        results.append(_ACKNOWLEDGED if acknowledged else _send(writes[0], context))
    rest = writes[len(results) :]
    if not all(result.holds for result in results):
        return {"results": plain(results + [Result()] * len(rest))}
    context.progress("Writing to the catalog")
    writing = Writing(context.gms, context.tools, envelope)
    return {"results": plain(results + apply_writes(rest, writing, context.wait))}


def _send(write: Write, context: Context) -> Result:
    value = write.value
    try:
        send_webhook(context.exchanges, context.settings, value["url"], value["id"], value["body"])
    except UnavailableError as error:
        return Result("failed", str(error))
    return Result("applied")


def _refused(reason: str) -> Update:
    return {"refusal": {"code": REFUSED, "message": f"refused, since {reason}"}}
