"""What a run leaves wherever the graph stops: its trace, its report and its row in the ledger."""

from pathlib import Path
from typing import cast

from langgraph.types import StateSnapshot

from agent_graph.audit.evidence import EvidenceStore
from agent_graph.audit.ledger import Ledger, Run
from agent_graph.audit.trace import write_trace
from agent_graph.runtime.context import Context
from agent_graph.runtime.state import State
from agent_graph.runtime.warrants.signing import warrant_path
from agent_graph.views.compose import compose
from agent_graph.views.report import Report
from guards.records.warrants.record import LEASE_SUFFIX


def record_stop(run: Run, stopped: StateSnapshot, context: Context, ledger: Ledger) -> Report:
    state, evidence = cast(State, stopped.values), context.evidence
    trace = export_trace(stopped, evidence, context.settings.home)
    report = compose(state, waiting_at(stopped), evidence, context.connection.origin, trace)
    if path := _signed_record(state, report, context):
        report = report.model_copy(update={"warrant": str(path)})
    run.job = (report.plan or {}).get("job")
    run.outcome, run.verdict = report.outcome, report.verdict
    run.approval = report.approval.state if report.approval else None
    run.report = evidence.put(report.model_dump_json().encode())
    ledger.save(run)
    return report


def export_trace(stopped: StateSnapshot, evidence: EvidenceStore, home: Path) -> str:
    trace = home / "traces" / f"{stopped.values['run']}.jsonl"
    write_trace(trace, stopped.values, waiting_at(stopped), evidence)
    return str(trace)


def waiting_at(stopped: StateSnapshot) -> str | None:
    return stopped.next[0] if stopped.next else None


def _signed_record(state: State, report: Report, context: Context) -> Path | None:
    out = context.workdir / state.get("out", "")
    if place := state.get("warrant_in"):
        return warrant_path(place, out, context.settings.home, state["run"])
    leases = (out / each.path for each in report.artifacts if each.path.endswith(LEASE_SUFFIX))
    return next(leases, None)
