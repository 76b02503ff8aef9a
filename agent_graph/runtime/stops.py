"""Where a run stands when the graph stops, and what it leaves: a trace, a report and a row."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from agent_graph.audit.evidence import EvidenceStore
from agent_graph.audit.hold_moves import keep_moves, moves_in
from agent_graph.audit.ledger import Ledger, Run
from agent_graph.audit.run_search import tables_in
from agent_graph.audit.trace import write_trace
from agent_graph.runtime.context import Context
from agent_graph.runtime.state import RunState, StepState, write_plan_of
from agent_graph.runtime.warrants.signing import notice_path, warrant_path
from agent_graph.views.compose import compose
from agent_graph.views.report import Report
from guards.records.warrants.record import LEASE_SUFFIX


@dataclass(frozen=True)
class Stop:
    state: RunState
    waiting_at: str | None = None
    """The node that has not finished."""
    interrupt: str | None = None
    """Its id, if that node has put its question. If not, the run was cut off."""


@dataclass(frozen=True)
class Answer:
    """A person's answer to the question with this id."""

    interrupt: str
    value: object


def record_stop(run: Run, stop: Stop, context: Context, ledger: Ledger) -> Report:
    evidence, origin = context.evidence, context.connection.origin
    trace = export_trace(stop, evidence, context.settings.home)
    warrant_of = partial(_signed_record, context=context)
    report = compose(stop.state, stop.waiting_at, evidence, origin, trace, warrant_of)
    approvals = [each.approval.state for each in (report, *report.results) if each.approval]
    run.job = (report.plan or {}).get("job")
    run.outcome, run.verdict = report.outcome, report.verdict
    run.approval = "pending" if "pending" in approvals else next(iter(approvals), None)
    run.report = evidence.put(report.model_dump_json().encode())
    fields, steps = report.model_dump(mode="json", exclude={"impact"}), (report, *report.results)
    run.nodes, run.tables = len(stop.state.get("log", ())), tables_in(fields)
    run.expires = next((each.approval.expires for each in steps if each.approval), None)
    if approvals:  # First, so that a crash here leaves a row that is known to be behind.
        keep_moves(ledger, [each.run for each in steps if each.run], moves_in(fields))
    ledger.save(run)
    return report


def export_trace(stop: Stop, evidence: EvidenceStore, home: Path) -> str:
    return str(write_trace(home / "traces", stop.state, stop.waiting_at, evidence))


def _signed_record(step: StepState, context: Context) -> str | None:
    out, home = context.workdir / step.get("out", ""), context.settings.home
    place = step.get("warrant_in")
    if place == "notice":
        return str(notice_path(home, write_plan_of(step, context.evidence).record.parent or ""))
    if place:
        return str(warrant_path(place, out, home, step["run"]))
    paths = (each["path"] for each in step.get("artifacts", ()) if step.get("out"))
    return next((str(out / path) for path in paths if path.endswith(LEASE_SUFFIX)), None)
