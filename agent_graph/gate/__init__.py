"""`warrant check`: everything that a pull request must pass, in one report."""

from collections.abc import Callable
from typing import Final

from agent_graph.adapters.lease_files import find_leases, relative, verify_request
from agent_graph.adapters.pull_request import PullRequest
from agent_graph.gate.changes import judge_changes
from agent_graph.gate.incidents import replay_incidents
from agent_graph.runtime import interrupts
from agent_graph.runtime.failures import as_warrant_error
from agent_graph.runtime.service import Warrant
from agent_graph.views.gate import gap_report, gate_report
from agent_graph.views.report import Report, error_report
from guards.records.warrants.record import LEASE_SUFFIX

_NO_PROJECT: Final = "No dbt model was found, so no model was compared."
Part = Callable[[Warrant, PullRequest], list[Report]]


def verify_leases(warrant: Warrant, pull_request: PullRequest) -> list[Report]:
    """All of them, since the catalog can move under a file that the pull request leaves alone."""
    leases = find_leases(pull_request.folder)
    return [warrant.run(verify_request(leases))] if leases else []


def find_deleted_leases(_: Warrant, pull_request: PullRequest) -> list[Report]:
    """Otherwise, deleting a broken lease would be the quietest way to merge."""
    reports = []
    for path in pull_request.changed:
        lease, file = (pull_request.folder / p for p in (path, path.removesuffix(LEASE_SUFFIX)))
        if file.is_file() and not lease.exists():
            shown = relative(pull_request.root, file)
            message = f"its lease was deleted: run `warrant lease take {shown}`"
            reports.append(gap_report(shown, message, shown))
    return reports


PARTS: Final[tuple[Part, ...]] = (
    judge_changes,
    verify_leases,
    find_deleted_leases,
    replay_incidents,
)


def check(warrant: Warrant, pull_request: PullRequest) -> Report:
    """Raises WarrantError if the catalog is unreachable, even when nothing changed."""
    results: list[Report] = []
    with warrant.reading() as context:
        context.gms.config()
        for part in PARTS:
            try:
                with interrupts.honoured():
                    results += part(warrant, pull_request)
            except Exception as error:  # What the other parts found is still worth reading.
                results.append(error_report(as_warrant_error(error, warrant.settings.redact)))
        # A run turns a failed read into a gap, which `--fail-on` could forgive. An outage is not.
        if (outage := context.connection.last_failure) and any(each.gaps for each in results):
            results.append(error_report(as_warrant_error(outage, warrant.settings.redact)))
    report = gate_report(results, pull_request.compared_with)
    notes = () if pull_request.base or pull_request.head else (_NO_PROJECT,)
    return report.model_copy(update={"origin": context.connection.origin, "notes": notes})
