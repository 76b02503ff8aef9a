"""Tools that start a run, or read one. A function's docstring is what the model is told."""

from typing import Literal

from pydantic import Field

from agent_graph.adapters.inputs import validated
from agent_graph.mcp_server.decision import Decision, decision_of
from agent_graph.mcp_server.shapes import MAX_PAGE_ITEMS, PAGE_ITEMS, Name, Paged, RunId, Shape
from agent_graph.runtime.request import Request
from agent_graph.runtime.service import Warrant
from agent_graph.views.report import Report
from agent_graph.views.runs_view import ListedRun
from guards.core.case import Exposure
from guards.core.errors import InputError, WarrantError
from guards.core.plan import Operation, Plan


class OneChange(Shape):
    operation: Literal["rename", "drop", "retype", "add", "require"]
    """`require` makes a column NOT NULL."""
    dataset: Name
    """A URN or a name: `orders`, `shop.orders`, `snowflake:orders`."""
    column: Name | None = None
    """Leave it out to drop or rename the table."""
    to: Name | None = None
    """The new name for a rename; the type, in the warehouse's dialect, for a retype or an add."""


class AskedChanges(Shape):
    operation: Operation | None = None
    dataset: Name | None = None
    """A URN or a name: `orders`, `shop.orders`, `snowflake:orders`."""
    column: Name | None = None
    to: Name | None = None
    """The new name for a rename; the new type, in the warehouse's dialect, for a retype."""
    changes: list[OneChange] = Field(default=[], max_length=500)
    """In place of the four above: any number of changes, judged together and in order."""
    sql: str | None = Field(default=None, max_length=1_000_000)
    """Or a DDL script that states them."""


def judge_change(warrant: Warrant, asked: AskedChanges) -> Decision:
    """May this column, or this set of columns and tables, be changed? Call it before you edit.

    Reads the catalog now, and records a run. Go ahead only on the outcome `pass`.
    Lists the first assets that are not clear; `explain_decision` has them all.
    """
    one = asked.model_dump(exclude={"changes", "sql"}, exclude_none=True)
    if sum(map(bool, (one, asked.changes, asked.sql))) != 1:
        raise InputError("give `operation`, `dataset` and `column`; or `changes`; or `sql`")
    if one and not (asked.operation and asked.dataset and asked.column):
        raise InputError("give `operation`, `dataset` and `column`; for a table, use `changes`")
    if one and (asked.to is None) != (asked.operation == "drop"):
        raise InputError("give `to` for a rename or a retype, and leave it out for a drop")
    changes = [one] if one else [each.model_dump() for each in asked.changes]
    step: dict[str, object] = (
        {"script": asked.sql, "path": "sql"} if asked.sql else {"changes": changes}
    )
    request = validated(Request, {"plan": {"job": "change", **step}}, "judge_change")
    report = _judged(warrant.run(request))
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
