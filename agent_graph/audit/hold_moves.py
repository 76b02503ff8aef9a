"""Which runs are about the same failure, and what each did to its hold."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from sqlalchemy import delete
from sqlmodel import Session, col, select

from agent_graph.audit.ledger import Ledger
from agent_graph.audit.tables import Move
from guards.records.holds.states import HoldMove


def moves_in(report: Mapping[str, Any]) -> list[Move]:
    """From a report's JSON, which is all that an earlier release's runs have in common."""
    steps = (each for each in (report, *report.get("results", ())) if each.get("approval"))
    return [
        Move(
            incident=incident,
            step=step["run"],
            job=step["plan"]["job"],
            move=move,
            by=step["approval"].get("by"),
            at=step["approval"].get("at"),
        )
        for step in steps
        if step["plan"]["job"] in ("incident", "recovery")
        for incident, move in _moves_by_incident(step).items()
    ]


def _moves_by_incident(step: Mapping[str, Any]) -> dict[str, HoldMove]:
    is_repair = step["plan"]["job"] == "recovery"
    moves: dict[str, HoldMove] = dict.fromkeys(step["details"].get("incidents", ()), "verify")
    for write in (*step.get("earlier_writes", ()), *step["writes"]):
        is_stored = write["state"] in ("applied", "skipped", "unverified")
        if write["kind"] == "incident":
            moves[write["urn"]] = "hold" if is_stored else "propose"
        elif write["kind"] == "incident_resolution" and is_repair:
            moves[write["urn"]] = "release" if is_stored else "verify"
        elif write["kind"] == "incident_resolution" and is_stored:
            was_raised = write["state"] == "applied" or moves.get(write["urn"]) == "hold"
            moves[write["urn"]] = "undo" if was_raised else "reject"
    return dict.fromkeys(moves, "reject") if step["approval"]["state"] == "rejected" else moves


def keep_moves(ledger: Ledger, steps: Collection[str], moves: Sequence[Move]) -> None:
    with Session(ledger.engine) as session:
        session.exec(delete(Move).where(col(Move.step).in_(steps)))
        session.add_all(moves)
        session.commit()


def moves_beside(ledger: Ledger, steps: Collection[str]) -> Sequence[Move]:
    """These steps' moves, and every other on the same incidents."""
    incidents = select(Move.incident).where(col(Move.step).in_(steps))
    found = select(Move).where(col(Move.incident).in_(incidents))
    return ledger.rows(found.order_by(col(Move.step), col(Move.incident)))


def repair_of(ledger: Ledger, incidents: Collection[str]) -> str | None:
    """A step that proved a repair, if each of these incidents has one."""
    found = select(Move).where(col(Move.incident).in_(incidents), Move.move == "verify")
    steps = {move.incident: move.step for move in ledger.rows(found.order_by(col(Move.step)))}
    return min(steps.values(), default=None) if steps.keys() == set(incidents) else None
