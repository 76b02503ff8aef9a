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
    State,
    Update,
    case_of,
    checks_of,
    judgement_of,
    write_plan_of,
)
from agent_graph.runtime.warrants.signing import keep, sign
from agent_graph.views.report import REFUSED
from guards.core.canonical import digest, plain
from guards.core.errors import UnavailableError, WarrantError
from guards.core.words import listed
from guards.records.warrants.record import Approval, withdrawal_urn
from guards.records.writeback.eligibility import (
    Present,
    evidence_refusals,
    reasons_against,
    refusals,
)
from guards.records.writeback.plan import Result, Write, WritePlan, undo_notice, undoing

_ACKNOWLEDGED = Result("skipped", "already acknowledged")


def write_back(state: State, context: Context) -> Update:
    decision = Decision.model_validate(state["decision"])
    plan = write_plan_of(state, context.evidence)
    try:
        if decision.action == "approve":
            return _approve(decision, plan, state, context)
        if decision.action == "undo":
            return _undo(decision, plan, state, context)
        if state.get("approval"):
            return _refused("it was already approved: take it back with `warrant undo`")
        return {"standing": "rejected"}
    except WarrantError as error:  # The plan stays open, so that the person can try again.
        return {"refusal": {"code": error.code, "message": str(error)}}


def _approve(decision: Decision, plan: WritePlan, state: State, context: Context) -> Update:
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
    approval: Approval, requester: str, plan: WritePlan, state: State, context: Context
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
    if job_named(case.plan.job).judge(case).verdict != judgement.verdict:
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


def _undo(decision: Decision, plan: WritePlan, state: State, context: Context) -> Update:
    if not state.get("approval"):
        return _refused("it was never approved, so there is nothing to undo")
    envelope = ""
    if notice := undo_notice(plan):
        approval = Approval(by=decision.by, at=decision.at, digest=digest(undoing(plan)))
        envelope = sign(context, notice, run=state["run"], at=decision.at, approval=approval)
        keep(context, envelope, f"{plan.record.id}-withdrawn")
    update = _write(undoing(plan), envelope, [], context)
    done = all(Result(**result).holds for result in update["results"])
    return update | {"standing": "undone" if done else "undoing"}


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
