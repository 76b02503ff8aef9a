"""All that a run's page shows, gathered from what the run stored. It reads no catalog."""

from dataclasses import dataclass, replace
from datetime import datetime
from itertools import groupby

from agent_graph.runtime.engine import StoredRun
from agent_graph.runtime.records import EVENT_SENDER
from agent_graph.runtime.service import Warrant
from agent_graph.runtime.state import case_of, checks_of, judgement_of, step_state
from agent_graph.views.phrases import describe_plan
from agent_graph.views.report import Report, ReportedWrite
from agent_graph.views.run_page.assets import Contact, Radius, contacts_of, radius_of, reasons_of
from agent_graph.views.run_page.causes import Causes, causes_of
from agent_graph.views.run_page.comparisons import Repair, Routes, repairs_of, routes_of
from agent_graph.views.run_page.files import File, files_of
from agent_graph.views.run_page.timeline import TimelineEntry, timeline_of
from guards.core.verdict import Check, Finding


@dataclass(frozen=True)
class RunPage:
    report: Report
    goal: str
    user: str
    started: datetime
    timeline: list[TimelineEntry]
    compared_with: str | None = None
    """The base of the pull request, for a check and each of its results."""
    summary: str = ""
    """The verdict in a sentence. After a decision, the report's message is about the decision."""
    reasons: tuple[list[Finding], ...] = ()
    checks: tuple[Check, ...] = ()
    files: tuple[File, ...] = ()
    radius: Radius | None = None
    contacts: tuple[Contact, ...] = ()
    causes: Causes | None = None
    repairs: tuple[Repair, ...] = ()
    routes: tuple[Routes, ...] = ()

    @property
    def open_file(self) -> File | None:
        """The first diff or, failing that, the first generated table."""
        diffs = (file for file in self.files if file.is_diff)
        tables = (file for file in self.files if file.artifact.path.endswith(".csv"))
        return next(diffs, None) or next(tables, None)

    @property
    def writes(self) -> list[list[ReportedWrite]]:
        return _grouped(self.report.writes)

    @property
    def earlier_writes(self) -> list[list[ReportedWrite]]:
        return _grouped(self.report.earlier_writes)


def _grouped(writes: tuple[ReportedWrite, ...]) -> list[list[ReportedWrite]]:
    """In order, with the same write to many assets together, so that it hides no other."""
    return [list(same) for _, same in groupby(writes, lambda w: (w.state, w.summary))]


def run_page(warrant: Warrant, run_id: str) -> RunPage:
    """Render `run.html`, or a template that extends it, with this as `page`, and its `origin`."""
    stored = warrant.stored(run_id)
    run, report, state = stored.run, stored.report, stored.state
    # A subcommand states no goal, and a model's description is the nearest thing to one.
    plan = report.plan if report.outcome != "clarify" else None
    stated = state["request"].get("goal") or (plan or {}).get("description")
    goal = run.goal if run.user == EVENT_SENDER else stated or describe_plan(plan) or run.goal
    page = RunPage(report, goal, run.user, datetime.fromisoformat(run.started), timeline_of(stored))
    if stored.run.job == "check" and stored.whole.get("finished"):
        page = replace(page, compared_with=_base_of(stored))
    if not state.get("judgement"):
        return page
    case, judgement = case_of(state, stored.evidence), judgement_of(state, stored.evidence)
    files = files_of(stored, case)
    edited = any(file.standing == "changed" for file in files)
    proofs = (_outdated(check) if edited else check for check in checks_of(state))
    return replace(
        page,
        summary=judgement.message if report.verdict else "",
        reasons=reasons_of(report.findings, report.impact),
        checks=(*judgement.checks, *proofs),
        files=files,
        radius=radius_of(report.impact, case) if report.impact else None,
        contacts=contacts_of(report.impact),
        causes=causes_of(case, judgement) if report.verdict else None,
        repairs=repairs_of(stored, case) if case.plan.job == "recovery" else (),
        routes=routes_of(case, judgement) if case.plan.job == "drift" else (),
    )


def _base_of(stored: StoredRun) -> str | None:
    check = step_state(stored.whole, 1, stored.evidence)
    details = judgement_of(check, stored.evidence).details if check.get("judgement") else {}
    return details.get("compared_with")


def _outdated(check: Check) -> Check:
    stale = Check(check.name, "stale", "it passed, but a file has been edited since")
    return stale if check.state == "pass" else check
