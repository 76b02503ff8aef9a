"""The change verdict: rules, then points, then the words for it."""

from collections.abc import Mapping, Sequence
from typing import Final

from guards.core.case import Case, Judgement, ReportTable
from guards.core.rules import Rule, apply_rules
from guards.core.verdict import Finding, Outcome, Verdict, decide, score_of
from guards.core.words import counted, listed
from guards.jobs.change.change import ResolvedChange, change_of
from guards.jobs.change.rules import RULES

LABELS: Final[Mapping[Outcome, str]] = {
    "pass": "low_risk",
    "review": "review_required",
    "block": "blocked",
}
_READ_BY: Final = ("breaking-lineage", "observed-queries")
_STAGED: Final = {
    "rename": "Add {to} beside {column}, move {readers} over, then drop {column}.",
    "retype": "Add a new {to} column beside {column}, move {readers} over, then drop the old one.",
    "drop": "Deprecate {column}, take it out of {readers}, then drop it.",
}


def judge_change(case: Case) -> Judgement:
    change = change_of(case)
    return judge_columns(change, [change], RULES)


def judge_columns(
    change: ResolvedChange, columns: Sequence[ResolvedChange], rules: Sequence[Rule[ResolvedChange]]
) -> Judgement:
    """One verdict on `change`, which stands for all of the columns that the rules are put to."""
    case, today = change.case, change.case.now.date()
    findings = [each for one in columns for each in apply_rules(rules, one, case.policy, today)]
    score = score_of(findings)
    verdict = decide(findings, LABELS, at_least=_by_points(change, findings, score), score=score)
    absent = tuple(
        (asset.title, "soft-deleted" if asset.presence == "removed" else "not in the catalog")
        for asset in (case.snapshot.assets[urn] for urn in change.impact.absent)
    )
    return Judgement(
        verdict=verdict,
        message=_summary(change),
        next_step=_next_step(change, verdict),
        sources=tuple(member.urn for member in change.members),
        impact=change.impact.assets,
        gaps=case.snapshot.gaps,
        tables=(ReportTable("In the lineage, but not counted", (), absent),) if absent else (),
        details={"absent": list(change.impact.absent)},
    )


def _by_points(change: ResolvedChange, findings: Sequence[Finding], score: int) -> Outcome:
    policy = change.case.policy.change
    is_read = any(finding.rule in _READ_BY and not finding.waiver for finding in findings)
    if score >= policy.block_at and is_read:
        return "block"
    return "review" if score >= policy.review_at else "pass"


def _summary(change: ResolvedChange) -> str:
    name, entries = change.column.name, change.impact.assets
    counts = [
        f"{count:,} {exposure}"
        for exposure in ("exposed", "unknown", "clear")
        if (count := sum(entry.exposure == exposure for entry in entries))
    ]
    cut_short = bool(change.case.snapshot.gaps)
    if not entries:
        reach = "No downstream asset " + ("could be found." if cut_short else "is in the catalog.")
    else:
        at_least = "At least " if cut_short else ""
        reach = f"{at_least}{counted(len(entries), 'downstream asset')}: {listed(counts)}."
    if not change.is_breaking:
        return f"{change.to} holds every value of {name}, so no reader breaks. {reach}"
    if not (cut_short or any(map(change.impact.consumers, ("exposed", "unknown")))):
        twins = " The exposed are the table's own siblings." * ("exposed" in reach)
        return f"No downstream asset reads {name}. {reach}{twins}" if entries else reach
    return reach


def _next_step(change: ResolvedChange, verdict: Verdict) -> str:
    deciding = {finding.rule for finding in verdict.findings if finding.severity == verdict.outcome}
    owners = [owner.name for owner in change.case.snapshot.owners(change.table.urn)]
    ask = listed(owners, 2) or "whoever looks after the table"
    if verdict.outcome == "pass":
        return f"Go ahead, and tell {ask}."
    if "guard-failed" in deciding:
        return "Report the failed guard. Nothing is allowed until it runs."
    if "name-taken" in deciding:
        return "Choose a name that the table does not have."
    if "open-incident" in deciding:
        return "Resolve the open incident, then ask again."
    if "breaking-lineage" in deciding:
        direct = sum(entry.via == "direct" for entry in change.impact.consumers("exposed"))
        readers = f"the {counted(direct, 'direct reader')}".replace("the 1 ", "the ")
        return _STAGED[change.operation].format(
            column=change.column.name, to=change.to, readers=readers
        )
    if "evidence-gap" in deciding:
        return "Close the gaps in the evidence, then ask again."
    if "unknown-consumer" in deciding:
        return "Check the unknown assets with their owners, then add lineage or a waiver for each."
    return f"Have {ask} review the findings before you go ahead."
