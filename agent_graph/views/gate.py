"""What every rendering of the gate's report says of a result."""

from typing import Final

from agent_graph.views.phrases import describe_plan
from agent_graph.views.report import Report

_FORGIVEN: Final = {"review": (), "block": ("review",), "never": ("review", "block")}


def exit_status(report: Report, fail_on: str) -> int:
    return 0 if report.outcome in _FORGIVEN[fail_on] else report.exit_status


def title_of(result: Report) -> str:
    return describe_plan(result.plan) or result.details.get("path") or "check"


def verdict_of(report: Report) -> str:
    return (report.verdict or report.outcome).replace("_", " ")


def reasons_of(result: Report) -> list[str]:
    """The findings that count, worst first, and among those the readers that need an edit."""
    behind = {entry.urn for entry in result.impact if entry.via in ("derived", "rows")}
    counting = [f for f in result.findings if not f.waiver and f.message != result.message]
    counting.sort(key=lambda f: (f.severity != result.outcome, f.subject in behind))
    return [f"{finding.rule}: {finding.message}" for finding in counting]


def blind_spots_of(report: Report) -> str:
    """What the passes did not look at, each thing once."""
    parts = (part for each in report.results for part in each.blind_spots.rstrip(".").split("; "))
    unseen = "; ".join(filter(None, dict.fromkeys(parts)))
    return f"Not looked at: {unseen}." if unseen else ""


def lists_of(result: Report) -> dict[str, list[str]]:
    """The tables that are plain lists, such as the fixed consumers. `show` has the wider ones."""
    narrow = (table for table in result.tables if {len(row) for row in table.rows} == {1})
    return {table.title: [row[0] for row in table.rows] for table in narrow}
