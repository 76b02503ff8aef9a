"""The tour: one command after another, each as a user would type it in the workspace."""

import shlex
from collections.abc import Callable, Iterator
from pathlib import Path

from pydantic import BaseModel

from agent_graph.demo import workspace
from agent_graph.views.report import Report
from guards.core.errors import WarrantError
from guards.core.words import listed


class Stop(BaseModel):
    title: str
    """Empty for a stop that goes on from the one before."""
    command: str
    report: Report | None
    not_run: str = ""


def tour(invoke: Callable[[list[str]], Report]) -> Iterator[Stop]:
    """Run in the workspace. `invoke` runs the arguments of a `warrant` command."""

    def stop(title: str, expected: str, arguments: str) -> Iterator[Stop]:
        report, command = invoke(shlex.split(arguments)), f"warrant {arguments}"
        reports.append(report)
        if not report.error:
            yield Stop(title=title, command=command, report=report)
        if fault := _fault(report, expected):
            raise WarrantError(f"the tour stopped at `{command}`: {fault}", code="tour_failed")

    reports: list[Report] = []
    yield from stop("Ask the catalog", "pass", 'run "who owns fct_revenue?"')

    yield from stop("Judge a change", "block", 'run "can I drop orders.coupon?"')
    trace = Path(reports[-1].trace or "").relative_to(Path.cwd())

    rename = "change rename raw_customers email contact_email --out out/migration"
    yield from stop("Get the safe way to make one, tried on generated rows", "block", rename)

    fixtures = "fixtures order_items --out out/fixtures"
    yield from stop("Generate test data from metadata alone", "pass", fixtures)

    model = 'model "spend per customer" --sql'
    title = "Judge two drafts of a dbt model"
    yield from stop(title, "block", f"{model} sql/spend_guessed.sql")
    yield from stop("", "pass", f"{model} sql/spend.sql --out out/spend")

    title = "Lease the metadata that a model relies on; then a steward deprecates its input"
    yield from stop(title, "pass", "lease take shop/models/marts/fct_shipments.sql")
    yield from stop(
        "", "block", "lease verify shop --catalog demo --catalog what-if/deprecated.json"
    )

    title, check = "Check a Git branch that renames a column", "check --project-dir shop"
    if workspace.has_git():
        workspace.open_branch()
        yield from stop(title, "block", check)
    else:
        yield Stop(
            title=title, command=f"warrant {check}", report=None, not_run="Git is not installed"
        )

    contain = 'incident contain orders order_total --rule "order_total >= 0" --out out/hold'
    yield from stop("Contain bad values, and approve the hold", "block", contain)
    incident = reports[-1].run
    yield from stop("", "block", f"approve {incident}")

    recover = f"incident recover {incident} --key order_id"
    recover += " --bad incident/bad.csv --trusted incident/backup.csv --repair"
    yield from stop("Tell a fake repair from a real one", "block", f"{recover} incident/clamp.sql")
    yield from stop("", "pass", f"{recover} incident/restore.sql")

    title = "Compare two versions of a service that both answer 200"
    yield from stop(title, "block", "demo drift --workflows workflows.yml")

    title = "Verify a signed record, and replay a run offline"
    yield from stop(title, "pass", "verify out/hold/warrant.json")
    yield from stop("", "block", f"replay {trace.as_posix()}")


def _fault(report: Report, expected: str) -> str | None:
    """A stop's title promises an outcome, so any other one fails the tour."""
    if report.error:
        return report.message
    if report.outcome != expected:
        return f"it gave {report.outcome}, where the demo's files should give {expected}"
    failed = [check.name for check in report.checks if check.state == "fail"]
    return f"{listed(failed)} failed" if failed and report.verdict != "rejected" else None
