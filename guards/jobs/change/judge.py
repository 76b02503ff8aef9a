"""The verdict on a change set: each change's rules, then the points, then the words for it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Final

from guards.core.case import Case, Judgement, ReportTable
from guards.core.rules import apply_rules, excused
from guards.core.verdict import Finding, Outcome, decide, score_of
from guards.jobs.change import wording
from guards.jobs.change.change import ResolvedChange, resolve_changes
from guards.jobs.change.database.counts import count_checks
from guards.jobs.change.database.facts import disagreements
from guards.jobs.change.head import at_head, with_pull_request
from guards.jobs.change.radius import following_readers, label_of, radius_of
from guards.jobs.change.rules import rules_for
from guards.jobs.change.step import ChangeStep

LABELS: Final[Mapping[Outcome, str]] = {
    "pass": "low_risk",
    "review": "review_required",
    "block": "blocked",
}
_READ_BY: Final = ("breaking-lineage", "observed-queries")
_NOTHING_READ: Final = "No change could be judged."
_CHANGE_HEADER: Final = ("change", "alone it is", "reaches")


def judge_change(case: Case) -> Judgement:
    step = ChangeStep.of(case.plan)
    gaps = tuple(sorted({*case.snapshot.gaps, *step.unread, *disagreements(case)}))
    case = replace(case, snapshot=replace(case.snapshot, gaps=gaps))
    if not step.change_set:
        findings = (Finding("evidence-gap", g.subject, g.message, "review") for g in step.unread)
        return Judgement(decide(findings, LABELS), _NOTHING_READ, gaps=case.snapshot.gaps)
    if step.head:
        judgement = _judged(replace(case, snapshot=at_head(case.snapshot, step, step.head)))
        return with_pull_request(judgement, step, step.head)
    return _judged(case)


def _judged(case: Case) -> Judgement:
    changes = resolve_changes(case)
    found = [apply_rules(rules_for(each), each, case.policy, case.now.date()) for each in changes]
    if head := changes[0].head:
        found = [excused(own, head.excuses) for own in found]
    findings = [finding for own in found for finding in own]
    score = score_of(findings)
    verdict = decide(findings, LABELS, at_least=_by_points(case, findings), score=score)
    radius = radius_of(changes)
    absent = tuple(
        (asset.title, "soft-deleted" if asset.presence == "removed" else "not in the catalog")
        for asset in (case.snapshot.assets[urn] for urn in radius.absent)
    )
    tables = (
        ReportTable("Changes, in order", _CHANGE_HEADER, _change_rows(changes, found)),
        ReportTable("In the lineage, but not counted", (), absent),
    )
    details = {"absent": list(radius.absent)}
    if following := following_readers(changes):
        details["following"] = following
    return Judgement(
        verdict=verdict,
        message=wording.summary(changes, radius, verdict),
        next_step=wording.next_step(changes, verdict),
        blind_spots=wording.blind_spots(changes) if verdict.outcome == "pass" else "",
        sources=tuple(dict.fromkeys(member.urn for each in changes for member in each.members)),
        impact=radius.assets,
        gaps=case.snapshot.gaps,
        checks=tuple(count_checks(changes)),
        tables=tuple(table for table in tables if table.rows),
        details=details,
    )


def _change_rows(
    changes: Sequence[ResolvedChange], found: Sequence[Sequence[Finding]]
) -> tuple[tuple[str, ...], ...]:
    if len(changes) == 1:
        return ()
    rows = []
    for change, findings in zip(changes, found, strict=True):
        alone = decide(findings, LABELS, at_least=_by_points(change.case, findings))
        reach = wording.tally(change.impact, ("exposed", "unknown")) or "nothing"
        rows.append((label_of(change, changes), alone.label.replace("_", " "), reach))
    return tuple(rows)


def _by_points(case: Case, findings: Sequence[Finding]) -> Outcome:
    policy, score = case.policy.change, score_of(findings)
    is_read = any(finding.rule in _READ_BY and not finding.waiver for finding in findings)
    if score >= policy.block_at and is_read:
        return "block"
    return "review" if score >= policy.review_at else "pass"
