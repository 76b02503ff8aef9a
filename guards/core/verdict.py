"""The one verdict type, and the one function that makes it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Final, Literal

Outcome = Literal["pass", "review", "block"]
SEVERITY: Final[Mapping[Outcome, int]] = {"pass": 0, "review": 1, "block": 2}
MAX_SCORE: Final = 100


@dataclass(frozen=True, slots=True)
class Finding:
    rule: str
    subject: str
    message: str
    severity: Outcome = "pass"
    """The least outcome that this finding allows, whatever the score."""
    points: int = 0
    waiver: str = ""
    """The reason it was waived. A waived finding is shown, and counts for nothing."""


@dataclass(frozen=True, slots=True)
class Verdict:
    outcome: Outcome
    label: str
    """The job's own word for the outcome, such as `low_risk` or `quarantine`."""
    findings: tuple[Finding, ...] = ()
    score: int | None = None

    @property
    def grounds(self) -> tuple[str, set[str]]:
        """The verdict, with the rules that keep it from passing."""
        return self.label, {each.rule for each in self.findings if each.severity != "pass"}


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    state: Literal["pass", "fail", "not_run", "stale"]
    detail: str = ""
    engine: str = ""
    """What it ran on, such as DuckDB with generated rows."""


def worst(outcomes: Iterable[Outcome]) -> Outcome:
    return max(outcomes, key=SEVERITY.__getitem__, default="pass")


def score_of(findings: Iterable[Finding]) -> int:
    """Count each rule once, however many assets it names."""
    points: dict[str, int] = {}
    for finding in findings:
        points[finding.rule] = max(points.get(finding.rule, 0), finding.points)
    return min(sum(points.values()), MAX_SCORE)


def decide(
    findings: Iterable[Finding],
    labels: Mapping[Outcome, str],
    *,
    at_least: Outcome = "pass",
    score: int | None = None,
) -> Verdict:
    """The worst finding wins. Findings come worst first, in an order that can be signed."""
    ordered = sorted(
        set(findings),
        key=lambda f: (-SEVERITY[f.severity], -f.points, f.rule, f.subject, f.message),
    )
    outcome = worst([at_least, *(finding.severity for finding in ordered)])
    if outcome not in labels:  # A job with no middle verdict cannot pass what needs review.
        outcome = "block"
    return Verdict(outcome, labels[outcome], tuple(ordered), score)


def after_checks(
    verdict: Verdict, checks: Iterable[Check], labels: Mapping[Outcome, str]
) -> Verdict:
    failures = (
        Finding("proof-failed", "", f"{check.name}: {check.detail}", "block")
        for check in checks
        if check.state == "fail"
    )
    findings = [*verdict.findings, *failures]
    return decide(findings, labels, at_least=verdict.outcome, score=verdict.score)
