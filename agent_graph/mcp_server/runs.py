"""Tools that start a run, or read one. A function's docstring is what the model is told."""

from pydantic import Field

from agent_graph.mcp_server.decision import Decision, decision_of
from agent_graph.mcp_server.shapes import MAX_PAGE_ITEMS, PAGE_ITEMS, Name, Paged, RunId, Shape
from agent_graph.runtime.request import Request
from agent_graph.runtime.service import Warrant
from agent_graph.views.report import Report
from agent_graph.views.runs_view import ListedRun
from guards.core.case import Exposure
from guards.core.errors import InputError, WarrantError
from guards.core.plan import Operation, Plan


class AskedChange(Shape):
    operation: Operation
    dataset: Name
    """A URN or a name: `orders`, `shop.orders`, `snowflake:orders`."""
    column: Name
    to: Name | None = None
    """The new name for a rename; the new type, in the warehouse's dialect, for a retype."""


def judge_change(warrant: Warrant, change: AskedChange) -> Decision:
    """May this column be renamed, dropped or retyped? Call it before you edit the model.

    Reads the catalog now, and records a run. Go ahead only on the outcome `pass`.
    Lists the first assets that are not clear; `explain_decision` has them all.
    """
    if (change.to is None) != (change.operation == "drop"):
        raise InputError("give `to` for a rename or a retype, and leave it out for a drop")
    plan = Plan(job="change", datasets=(change.dataset,), **change.model_dump(exclude={"dataset"}))
    report = _judged(warrant.run(Request(plan=plan)))
    return decision_of(report, [entry for entry in report.impact if entry.exposure != "clear"])


class Leases(Shape):
    paths: tuple[Name, ...] = Field(default=(), max_length=1000)
    """Leases, the files that they cover, or folders. Default: the server's working folder."""


def check_lease(warrant: Warrant, leases: Leases) -> Decision:
    """Does the metadata that these files relied on still hold? Says what moved.

    Compares each FILE.lease.json with the catalog now, and records a run.
    """
    request = Request(plan=Plan(job="lease"), inputs={"leases": list(leases.paths)})
    return decision_of(_judged(warrant.run(request)), ())


class Explained(Paged):
    run: RunId
    exposure: Exposure | None = None
    """List only these assets."""


def explain_decision(warrant: Warrant, asked: Explained) -> Decision:
    """A stored run's verdict, its rules and checks, and each downstream asset with its path.

    Works on a run of any job, whoever made it. `offset` and `limit` page through the assets.
    """
    report = warrant.show(asked.run)
    shown = [entry for entry in report.impact if asked.exposure in (None, entry.exposure)]
    return decision_of(report, shown, asked, paths=True)


class Latest(Shape):
    limit: int = Field(default=PAGE_ITEMS, ge=1, le=MAX_PAGE_ITEMS)


class Runs(Shape):
    runs: list[ListedRun]
    has_more: bool


def list_runs(warrant: Warrant, latest: Latest) -> Runs:
    """The latest runs, newest first, with those that people made."""
    found = warrant.runs(latest.limit + 1)
    runs = [ListedRun.of(run) for run in found[: latest.limit]]
    return Runs(runs=runs, has_more=len(found) > latest.limit)


def _judged(report: Report) -> Report:
    if report.error:
        raise WarrantError(report.error["message"], code=report.error["code"])
    return report
