"""The gate's report, which holds the report of each thing that it judged."""

from collections import Counter
from collections.abc import Sequence
from typing import Final

from agent_graph.views.phrases import describe_plan, describe_urn
from agent_graph.views.report import Report
from guards.core.snapshot import Gap
from guards.core.verdict import Finding
from guards.core.words import counted, listed
from guards.jobs.change import LABELS

_WORST_FIRST: Final = ("error", "clarify", "block", "review", "pass")
_COUNTED_AS: Final = {
    "error": "failed to run",
    "clarify": "unclear",
    "block": "blocked",
    "review": "to review",
    "pass": "passed",
}
_FORGIVEN: Final = {"review": (), "block": ("review",), "never": ("review", "block")}


def gate_report(results: Sequence[Report], compared_with: str) -> Report:
    ordered = sorted(results, key=lambda result: _WORST_FIRST.index(result.outcome))
    counts = Counter(result.outcome for result in ordered)
    totals = listed([f"{count:,} {_COUNTED_AS[outcome]}" for outcome, count in counts.items()], 5)
    message = f"{counted(len(ordered), 'result')} against {compared_with}: {totals}."
    outcome = ordered[0].outcome if ordered else "pass"
    return Report(
        plan={"job": "check"},
        outcome="error" if outcome == "clarify" else outcome,
        verdict=next((label for each, label in LABELS.items() if each == outcome), None),
        message=message
        if ordered
        else f"Nothing that affects a reader differs from {compared_with}.",
        error=next((result.error for result in ordered if result.error), None),
        gaps=tuple(sorted({gap for result in ordered for gap in result.gaps})),
        results=tuple(ordered),
    )


def gap_report(subject: str, message: str, path: str) -> Report:
    """For something that changed and could not be read, so that no run could judge it."""
    return Report(
        outcome="review",
        verdict=LABELS["review"],
        message=message,
        findings=(Finding("evidence-gap", subject, message, "review"),),
        gaps=(Gap(subject, message),),
        details={"path": path},
    )


def exit_status(report: Report, fail_on: str) -> int:
    return 0 if report.outcome in _FORGIVEN[fail_on] else report.exit_status


def title_of(result: Report) -> str:
    plan, change = result.plan or {}, result.details.get("change")
    if change in ("delete", "logic"):
        table = describe_urn(plan["datasets"][0])
        what = plan.get("column") or "the rows"
        return f"delete {table}" if change == "delete" else f"change {what} of {table}"
    return describe_plan(plan) or result.details.get("path") or "check"


def verdict_of(report: Report) -> str:
    return (report.verdict or report.outcome).replace("_", " ")


def reasons_of(result: Report) -> list[str]:
    """The findings that count, worst first."""
    counting = (f for f in result.findings if not f.waiver and f.message != result.message)
    return [f"{finding.rule}: {finding.message}" for finding in counting]


def lists_of(result: Report) -> dict[str, list[str]]:
    """The tables that are plain lists, such as the fixed consumers. `show` has the wider ones."""
    narrow = (table for table in result.tables if {len(row) for row in table.rows} == {1})
    return {table.title: [row[0] for row in table.rows] for table in narrow}
