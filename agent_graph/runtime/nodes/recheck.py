"""Whether an approval still covers its plan: everything is read again before the first write."""

from agent_graph.adapters.output import changed_files
from agent_graph.config.policy_file import load_policy, policy_fields
from agent_graph.datahub.holds import read_holds_or_raise
from agent_graph.datahub.reader import read_again
from agent_graph.datahub.records import entities, incident_state, read_document
from agent_graph.jobs import job_named
from agent_graph.runtime.context import Context
from agent_graph.runtime.state import StepState, case_of, checks_of, judgement_of
from guards.core.canonical import digest
from guards.core.errors import WarrantError
from guards.core.words import listed
from guards.records.warrants.record import Approval, withdrawal_urn
from guards.records.writeback.eligibility import (
    Present,
    evidence_refusals,
    incident_refusals,
    reasons_against,
    refusals,
    release_refusals,
)
from guards.records.writeback.plan import WritePlan


def recheck(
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


def recheck_holds(plan: WritePlan, state: StepState, context: Context) -> list[str]:
    """Another run, on any machine, may have ended or widened the hold since this one was judged."""
    found = entities(context.gms, plan.record.own_incidents, ["incidentInfo"])
    resolved = {each["urn"] for each in found if incident_state(each) == "RESOLVED"}
    if reasons := incident_refusals(plan, resolved, has_begun="approval" in state):
        return reasons
    if any(write.kind == "incident_resolution" for write in plan.writes):
        case = case_of(state, context.evidence)
        return release_refusals(plan, case, read_holds_or_raise(context.gms))
    return []
