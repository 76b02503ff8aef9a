"""What every rendering of the gate's report says of a result."""

import shlex
from typing import Final

from agent_graph.views.phrases import describe_plan
from agent_graph.views.report import Report

_FORGIVEN: Final = {"review": (), "block": ("review",), "never": ("review", "block")}


def exit_status(report: Report, fail_on: str) -> int:
    return 0 if report.outcome in _FORGIVEN[fail_on] else report.exit_status


def title_of(result: Report) -> str:
    return ": ".join(filter(None, (place_of(result), change_of(result)))) or "check"


def change_of(result: Report) -> str:
    """A model goes by the name that it has in dbt."""
    kind, _, name = result.details.get("model", "").partition(".")
    if kind not in ("model", "seed", "snapshot"):
        return describe_plan(result.plan)
    return describe_plan(result.plan, lambda _: name.partition(".")[2])


def place_of(result: Report) -> str:
    return ":".join(str(result.details[k]) for k in ("path", "line") if result.details.get(k))


def waivers_of(result: Report) -> list[str]:
    """Why findings do not count, each reason once."""
    return list(dict.fromkeys(f"{f.rule}, {f.waiver}" for f in result.findings if f.waiver))


def rebuilds_of(report: Report) -> dict[str, str]:
    """The dbt commands to run after the merge, by their purpose."""
    select, stale = report.details.get("select"), report.details.get("full_refresh")
    commands = {
        "To rebuild": select and ["--select", *select],
        "These need a full refresh": stale and ["--full-refresh", "--select", *stale],
    }
    return {why: shlex.join(["dbt", "build", *words]) for why, words in commands.items() if words}


def verdict_of(report: Report) -> str:
    return (report.verdict or report.outcome).replace("_", " ")


def reasons_of(result: Report) -> list[str]:
    """The findings that count, worst first, and among those the readers that need an edit."""
    behind = {entry.urn for entry in result.impact if entry.via in ("derived", "rows")}
    counting = [f for f in result.findings if not f.waiver and f.message != result.message]
    # Points that decided nothing would only hide the reason.
    counting = [f for f in counting if f.severity != "pass"] or counting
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
