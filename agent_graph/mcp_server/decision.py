"""A report, cut down to what a model needs to act on it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Final, Literal

from agent_graph.mcp_server.shapes import MAX_PAGE_ITEMS, Page, Paged, Shape
from agent_graph.views.phrases import describe_plan, describe_urn
from agent_graph.views.report import Report
from guards.core.case import AssetImpact, Basis, Exposure, Via
from guards.core.snapshot import Gap
from guards.core.verdict import Check, Finding, Outcome
from guards.core.words import counted, listed

_EXAMPLES: Final = 3
_LONG: Final = Paged(limit=MAX_PAGE_ITEMS)
_EXPOSURES: Final = ("exposed", "unknown", "clear")
_VIAS: Final = ("direct", "derived", "rows", None, "sibling")


class Reason(Shape):
    rule: str
    severity: Outcome
    points: int
    """Counted once, however many findings the rule has."""
    findings: int
    examples: list[str]
    waiver: str | None


class Affected(Shape):
    name: str
    urn: str
    exposure: Exposure
    action: str | None
    via: Via | None
    """`direct` ones need an edit; the others stand behind them."""
    basis: Basis | None
    reason: str
    columns: str | None
    owners: str | None
    path: str | None
    changes: str | None
    """In a set of several changes, those that reach the asset."""


class Rows(Shape):
    title: str
    header: Sequence[str]
    rows: Page[Sequence[str]]


class StepResult(Shape):
    run: str | None
    about: str
    outcome: str
    message: str


class Decision(Shape):
    run: str | None
    origin: str | None
    """`live`, or `local` for the embedded catalog."""
    about: str | None
    outcome: Literal["pass", "review", "block", "clarify", "error"]
    verdict: str | None
    score: int | None
    message: str
    next_step: str | None
    candidates: Page[str] | None
    """With `clarify`: ask again with the one that was meant."""
    reasons: Page[Reason] | None
    downstream: dict[str, int] | None
    """How many assets have each exposure or, in an incident, each action."""
    assets: Page[Affected] | None
    """Direct readers first."""
    gaps: Page[Gap] | None
    checks: Page[Check] | None
    tables: list[Rows] | None
    notes: Sequence[str] | None
    not_looked_at: str | None
    results: Page[StepResult] | None
    """For a run of several steps. Each one's `run` gives its details."""
    approval: str | None


def decision_of(
    report: Report,
    shown: Sequence[AssetImpact],
    window: Paged | None = None,
    *,
    paths: bool = False,
) -> Decision:
    is_question = report.outcome == "clarify"
    candidates = (report.plan or {}).get("candidates", ())
    names = {entry.urn: entry.name for entry in report.impact} if paths else None
    page = Page[AssetImpact].of(sorted(shown, key=_urgency), window)
    assets = Page[Affected](
        total=page.total, items=[_affected(entry, names) for entry in page.items]
    )
    checks = sorted(report.checks, key=lambda check: check.state == "pass")
    results = [
        StepResult(run=r.run, about=describe_plan(r.plan), outcome=r.outcome, message=r.message)
        for r in report.results
    ]
    return Decision(
        run=report.run,
        origin=report.origin,
        about=None if is_question else describe_plan(report.plan),
        outcome=report.outcome,
        verdict=report.verdict,
        score=report.score,
        message=report.message,
        next_step="Ask again with the exact name." if is_question else report.next_step or None,
        candidates=Page.of(candidates, _LONG) if candidates else None,
        reasons=reasons_of(report.findings) if report.findings else None,
        downstream=tally(report.impact) or None,
        assets=assets if report.impact else None,
        gaps=Page.of(report.gaps) if report.gaps else None,
        checks=Page.of(checks, _LONG) if checks else None,
        tables=[Rows(title=t.title, header=t.header, rows=Page.of(t.rows)) for t in report.tables]
        or None,
        notes=report.notes or None,
        not_looked_at=report.blind_spots or None,
        results=Page.of(results, _LONG) if results else None,
        approval=approval_of(report),
    )


def reasons_of(findings: Iterable[Finding]) -> Page[Reason]:
    """One entry a rule, since a rule that names a thousand assets is still one reason."""
    groups: defaultdict[tuple[str, Outcome, str], list[Finding]] = defaultdict(list)
    for finding in findings:
        groups[finding.rule, finding.severity, finding.waiver].append(finding)
    reasons = [
        Reason(
            rule=rule,
            severity=severity,
            points=max(each.points for each in group),
            findings=len(group),
            examples=[each.message for each in group[:_EXAMPLES]],
            waiver=waiver or None,
        )
        for (rule, severity, waiver), group in groups.items()
    ]
    return Page.of(reasons, _LONG)


def tally(impact: Iterable[AssetImpact]) -> dict[str, int]:
    return dict(Counter(entry.action or entry.exposure for entry in impact))


def approval_of(report: Report) -> str | None:
    if report.approval is None:
        return None
    if report.approval.state != "pending":
        return f"{report.approval.state} by {report.approval.by}"
    return (
        f"pending: {counted(len(report.writes), 'catalog write')} proposed, none made. Only a "
        f"person may run `warrant approve {report.run} --digest {report.digest}`: hand it to them."
    )


def _urgency(entry: AssetImpact) -> tuple[int, int]:
    return _EXPOSURES.index(entry.exposure), _VIAS.index(entry.via)


def _affected(entry: AssetImpact, names: dict[str, str] | None) -> Affected:
    steps = [names.get(urn) or describe_urn(urn) for urn in entry.path] if names else ()
    return Affected(
        name=entry.name,
        urn=entry.urn,
        exposure=entry.exposure,
        action=entry.action,
        via=entry.via,
        basis=entry.basis,
        reason=entry.reason,
        columns=listed(entry.columns, 8) or None,
        owners=listed(entry.owners) or None,
        path=" > ".join(steps) or None,
        changes="; ".join(entry.changes) or None,
    )
