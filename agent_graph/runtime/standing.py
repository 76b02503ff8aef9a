"""How a stored run stands now. Time passes, and other runs move the hold that it shares."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Final, Literal

from agent_graph.audit.hold_moves import moves_beside
from agent_graph.audit.ledger import Ledger
from agent_graph.audit.tables import Move, Run
from agent_graph.views.report import LinkedRun, Report, ReportedHold
from guards.records.holds.states import DecisionState, HoldState, hold_state, joint_state

_CAUSES: Final = {
    "held": "hold",
    "repair_verified": "hold",
    "released": "release",
    "withdrawn": "undo",
}


def as_it_stands(report: Report, ledger: Ledger, now: datetime) -> Report:
    if report.results:
        results = tuple(as_it_stands(each, ledger, now) for each in report.results)
        return report.model_copy(update={"results": results})
    if not (report.approval and report.run):
        return report
    moves, approval = moves_beside(ledger, [report.run]), report.approval
    hold = hold_in(moves, report.run)
    if approval.state == "pending":
        lapsed = _lapsed(report.run, moves, approval.expires, now)
        approval = replace(approval, state=lapsed or "pending")
    if approval.can_undo is None:
        kinds = {write.kind for write in report.writes}
        has_marks = approval.state == "approved" and bool(kinds & {"tag", "incident"})
        approval = replace(approval, can_undo=has_marks or approval.state == "undoing")
    is_over = hold is not None and hold.has_ended
    if is_over and approval.state == "approved":  # That took this run's tags off too.
        approval = replace(approval, can_undo=False)
        if decision_state(report) == "applying" and (report.plan or {}).get("job") == "incident":
            approval = replace(approval, state="superseded")
    is_ahead = not is_over and approval.state in ("pending", "approved")
    next_step = report.next_step if is_ahead else ""
    return report.model_copy(update={"hold": hold, "approval": approval, "next_step": next_step})


def as_they_stand(runs: Sequence[Run], ledger: Ledger, now: datetime) -> Sequence[Run]:
    """For a list. The rows are changed in memory only."""
    waiting = [run for run in runs if run.approval == "pending"]
    moves = moves_beside(ledger, [run.id for run in waiting])
    for run in waiting:
        run.approval = _lapsed(run.id, moves, run.expires, now) or run.approval
    return runs


def decision_state(report: Report) -> DecisionState | None:
    if report.approval is None:
        return None
    if report.approval.state == "pending":
        return "waiting"
    if report.approval.state == "approved":
        is_whole = all(write.state in ("applied", "skipped") for write in report.writes)
        return "applied" if is_whole else "applying"
    return report.approval.state


def hold_in(moves: Sequence[Move], step: str) -> ReportedHold | None:
    states = _states(moves, step)
    if not states:
        return None
    state = joint_state(states.values())
    shared = [move for move in moves if move.incident in states]
    causes = (move for move in shared if move.move == _CAUSES.get(state))
    cause = min(causes, key=lambda move: move.at or "", default=None)
    runs = {move.step: LinkedRun(move.step, move.job, move.move, move.by) for move in shared}
    return ReportedHold(
        state=state,
        run=cause.step if cause else None,
        by=cause.by if cause else None,
        at=cause.at if cause else None,
        runs=tuple(sorted(runs.values(), key=lambda each: each.job)),
    )


def _states(moves: Sequence[Move], step: str) -> dict[str, HoldState]:
    own = {move.incident for move in moves if move.step == step}
    return {urn: hold_state([each.move for each in moves if each.incident == urn]) for urn in own}


def _lapsed(
    step: str, moves: Sequence[Move], expires: str | None, now: datetime
) -> Literal["expired", "superseded"] | None:
    own = _states(moves, step)
    if any(move.incident in own and move.move in ("release", "undo") for move in moves):
        return "superseded"
    return "expired" if expires and now >= datetime.fromisoformat(expires) else None
