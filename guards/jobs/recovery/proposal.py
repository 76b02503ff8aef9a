"""The certificate of a real repair, and the release that it earns."""

from dataclasses import replace

from guards.core.case import Case, Judgement
from guards.core.failure import describe_failure
from guards.core.words import listed
from guards.jobs.incident.failure import column_types, failure_fields, row_rule
from guards.jobs.recovery.judge import containment_of
from guards.jobs.recovery.regression import regression_case
from guards.records.holds.message import announcement
from guards.records.writeback.plan import Proposal


def propose_release(case: Case, judgement: Judgement) -> Proposal | None:
    if judgement.verdict.outcome != "pass":
        return None
    containment, [dataset] = containment_of(case), case.plan.datasets
    types = column_types(case.snapshot, dataset)
    failures = [
        failure_fields(failure) | {"regression": rule and regression_case(rule, types)}
        for failure in containment.failures
        for rule in [row_rule(failure, case.snapshot)]
    ]
    described = listed([describe_failure(failure) for failure in containment.failures], 1)
    certificate = Proposal(
        kind="certificate",
        title=f"Repaired: {described}",
        summary=(f"A repair was proved for this incident: {described}.", judgement.message),
        assets=(dataset,),
        parent=containment.record,
        details={
            "failures": failures,
            "columns": types,
            **containment.radius,
            **{key: judgement.details[key] for key in ("repair", "files", "tolerance")},
        },
        protects=True,
        signed_at_once=True,
    )
    if judgement.details["awaiting"]:
        return certificate
    assets, url = case.snapshot.assets, case.facts.get("webhook")
    release = {"format": 1, "type": "release", "hold": containment.record}
    live = {urn for urn, asset in assets.items() if asset.presence == "live"}
    untags = tuple((urn, tag) for urn, tag in containment.tags if urn in live)
    freed = (urn for urn, _ in untags)
    told = announcement(f"Released, after a proved repair: {described}.", freed, case.snapshot)
    return replace(
        certificate,
        untags=untags,
        resolves=containment.incidents,
        webhook=(url, release) if url and containment.record else None,
        ends_holds=containment.records,
        announcement=told if containment.incidents else (),
    )
