"""Would this pull request let a past incident happen again? Only what ran counts as proof."""

from collections.abc import Iterator, Mapping
from typing import Final

from pydantic import TypeAdapter

from guards.core.canonical import digest
from guards.core.case import Case, Judgement
from guards.core.failure import describe_failure
from guards.core.verdict import Finding, Outcome, decide
from guards.core.words import listed
from guards.jobs.incident.actions import contain
from guards.jobs.incident.failure import column_types
from guards.jobs.prevention.replay import Replay, Replays, ReplayScope
from guards.records.holds.hold import recorded_failures
from guards.records.warrants.record import Record, document_urn
from guards.records.writeback.plan import Proposal

LABELS: Final[Mapping[Outcome, str]] = {
    "pass": "protected",
    "review": "revalidation_required",
    "block": "blocked",
}
_NEXT_STEPS: Final[Mapping[Outcome, str]] = {
    "pass": "",
    "review": "Add the dbt test that `incident contain --out` builds or, if the table or its "
    "readers changed, certify the incident anew.",
    "block": "Keep a test of error severity, or a filter, that stops such rows.",
}


def judge_prevention(case: Case) -> Judgement:
    certificate = Record.model_validate(case.facts["certificate"])
    proposed = ReplayScope.model_validate(case.facts["proposed"])
    replays = TypeAdapter(Replays).validate_python(case.facts["replays"])
    [dataset] = case.plan.datasets
    doubts = [*replays.obstacles, *_changed_context(case, certificate, proposed)]
    findings = [Finding("context-changed", dataset, doubt, "review") for doubt in doubts]
    findings += (
        Finding("evidence-gap", g.subject, g.message, "review") for g in case.snapshot.gaps
    )
    findings += (finding for run in replays.runs for finding in _findings(run, dataset))
    verdict = decide(findings, LABELS)
    past = listed([describe_failure(failure) for failure in recorded_failures(certificate)], 1)
    guards = sorted(
        {test for run in replays.runs for each in run.head.caught.values() for test in each}
    )
    ending = {
        "pass": f"is still stopped by {listed(guards) or 'the SQL'}",
        "review": "is not shown to be stopped",
        "block": "could happen again",
    }
    return Judgement(
        verdict=verdict,
        message=f"The past incident ({past}) {ending[verdict.outcome]}.",
        next_step=_NEXT_STEPS[verdict.outcome],
        sources=(dataset, document_urn(certificate.id)),
        gaps=case.snapshot.gaps,
        details={"certificate": certificate.id, "protected_by": guards},
    )


def propose_outcome(case: Case, judgement: Judgement) -> Proposal | None:
    [dataset] = case.plan.datasets
    if case.snapshot.assets[dataset].presence != "live":
        return None
    passed = judgement.verdict.outcome == "pass"
    return Proposal(
        kind="passport" if passed else "prevention",
        title=f"Replay on {case.snapshot.assets[dataset].name}: {judgement.verdict.label}",
        summary=(
            judgement.message,
            *(finding.message for finding in judgement.verdict.findings[:10]),
        ),
        assets=(dataset,),
        valid_hours=case.policy.change.passport_hours if passed else None,
        details={**judgement.details, "pull_request": digest(case.facts["proposed"])},
        parent=judgement.details["certificate"],
        status=f"replay_{judgement.verdict.label}",
        signed_at_once=passed,
    )


def _findings(run: Replay, dataset: str) -> Iterator[Finding]:
    base, head = run.base, run.head
    # A test may move, as long as the bad rows get no further than they did.
    further = [model for model in head.carrying if model not in base.carrying]
    for model in (model for model in further if model in base.caught):
        message = f"{listed(base.caught[model])} no longer stops the bad rows in {_name(model)}"
        yield Finding("protection-removed", dataset, message, "block")
    if leaks := [
        _name(model) for model in further if model not in base.caught and model not in base.unrun
    ]:
        yield Finding("bad-rows-pass", dataset, f"the bad rows now reach {listed(leaks)}", "block")
    if not (head.caught or head.carrying or head.unrun):
        yield Finding("not-replayed", dataset, "the table has left the project", "review")
    for model, reason in head.unrun.items():
        yield Finding(
            "not-replayed", dataset, f"{_name(model)} could not be run: {reason}", "review"
        )
    if ends := [_name(model) for model in head.ends if model in base.carrying]:
        message = f"as before, no test stops the bad rows on their way to {listed(ends)}"
        yield Finding("unprotected", dataset, message, "review")
    if any(model in base.unrun for model in further):
        yield Finding("not-replayed", dataset, "the base could not be run to compare", "review")


def _changed_context(case: Case, certificate: Record, proposed: ReplayScope) -> Iterator[str]:
    [dataset] = case.plan.datasets
    if proposed.settings_changed:
        yield "dbt_project.yml changed, and what it sets for tests is not replayed"
    if case.snapshot.assets[dataset].presence != "live":
        yield "the table is no longer in the catalog"
        return
    failures, then = recorded_failures(certificate), certificate.details["columns"]
    now = column_types(case.snapshot, dataset)
    if moved := sorted({c for f in failures for c in f.columns if now.get(c) != then.get(c)}):
        yield f"{listed(moved)} was removed or retyped since the repair"
        return
    recorded = certificate.details.get("exposed")
    if recorded and recorded["count"] == len(recorded["first"]):
        replayed = {
            m.urn for urn in proposed.assets.values() for m in case.snapshot.with_siblings(urn)
        }
        exposed = (entry for entry in contain(case, failures) if entry.exposure == "exposed")
        if new := [
            e.name for e in exposed if e.urn not in replayed and e.urn not in recorded["first"]
        ]:
            yield f"since the repair, the column has come to reach {listed(new)}"


def _name(model_id: str) -> str:
    return model_id.split(".", 2)[-1]
