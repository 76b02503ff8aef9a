"""All that a run's page shows, gathered from what the run stored."""

from dataclasses import dataclass

from agent_graph.report.model import Report
from agent_graph.service import Warrant


@dataclass(frozen=True)
class RunPage:
    report: Report


def run_page(warrant: Warrant, run_id: str) -> RunPage:
    """Render `run.html`, or a template that extends it, with this as `page`, and its `origin`."""
    return RunPage(warrant.stored(run_id).report)
