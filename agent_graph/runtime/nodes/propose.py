"""Turn the job's proposal into a write plan, if the guards allow one."""

from agent_graph.adapters.webhook import message_channel
from agent_graph.datahub import records
from agent_graph.jobs import job_named
from agent_graph.runtime.context import Context
from agent_graph.runtime.state import (
    StepState,
    Update,
    artifacts_of,
    case_of,
    checks_of,
    judgement_of,
)
from agent_graph.runtime.warrants.signing import keep, sign
from guards.core.canonical import digest
from guards.core.case import Case, Judgement
from guards.core.words import listed
from guards.records.warrants.record import Record, withdrawal_urn
from guards.records.writeback.eligibility import reasons_against
from guards.records.writeback.evidence import evidence_digest, not_evidence
from guards.records.writeback.plan import Notice, Proposal, definitions, plan_writes, with_message


def propose(state: StepState, context: Context) -> Update:
    case = case_of(state, context.evidence)
    judgement = judgement_of(state, context.evidence)
    proposal = job_named(case.plan.job).propose(case, judgement, artifacts_of(state))
    if proposal is None:
        return {}
    if isinstance(proposal, Notice):
        return {"write_plan": context.evidence.save(proposal.plan)}
    record = _record(proposal, case, judgement, state, context)
    defined = records.existing(context.gms, [write.urn for write in definitions(proposal)])
    plan = plan_writes(proposal, record, case, judgement, defined)
    if proposal.announcement and (channel := message_channel(context.exchanges, context.settings)):
        run, site = state["run"], channel["site"]
        link = f"{site}/runs/{run}" if site else f"See: warrant show {run}"
        plan = with_message(plan, proposal, channel["host"], link)
    update: Update = {}
    if proposal.signed_at_once:
        envelope = sign(context, record, run=state["run"], at=case.now)
        update["warrant_in"] = keep(context, envelope, state["run"])
    if reasons := reasons_against(plan, case, judgement, checks_of(state)):
        note = f"Nothing can be written to the catalog: {listed(reasons)}."
        return update | {"notes": [*state.get("notes", []), note]}
    return update | {"write_plan": context.evidence.save(plan)}


def _record(
    proposal: Proposal, case: Case, judgement: Judgement, state: StepState, context: Context
) -> Record:
    gms = context.gms
    incidents = [
        records.open_incident_urn(gms, each.asset, each.key) for each in proposal.incidents
    ]
    incidents += proposal.resolves
    delivery = state.get("delivery") or {}
    receipt = {key: delivery[key] for key in ("branch", "commit") if key in delivery}
    record = Record(
        kind=proposal.kind,
        request=case.plan.listed(),
        verdict=judgement.verdict.label,
        score=judgement.verdict.score,
        evidence=evidence_digest(
            case.snapshot, not_evidence(proposal.kind, incidents, case.snapshot)
        ),
        reads=case.snapshot.reads,
        own_incidents=tuple(incidents),
        policy=digest(state["policy"]),
        artifacts=tuple(artifacts_of(state)),
        checks={check.name: check.state for check in (*judgement.checks, *checks_of(state))},
        parent=proposal.parent,
        details=dict(proposal.details) | ({"git": receipt} if receipt else {}),
    )
    follows_passport = proposal.status and not proposal.parent
    latest = records.current_passport(gms, proposal.assets[0]) if follows_passport else None
    if latest is None:
        return record
    # The same decision, still in force, is the same record and not its successor.
    same = record.model_copy(update={"parent": latest.record.parent})
    in_force = same.id == latest.record.id and not latest.has_expired(case.now)
    if in_force and records.read_document(gms, withdrawal_urn(same.id)) is None:
        return same
    return record.model_copy(update={"parent": latest.record.id})
