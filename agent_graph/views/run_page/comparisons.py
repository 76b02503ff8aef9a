"""What two jobs compare: rows before and after each repair, and the routes of two services."""

from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter

from agent_graph.runtime.engine import StoredRun
from agent_graph.views.run_page.timeline import exchanges_of
from guards.core.canonical import sha256
from guards.core.case import Case, Judgement
from guards.core.verdict import Check
from guards.jobs.drift.compare import Trips
from guards.jobs.drift.trips import Trip
from guards.jobs.recovery.invariants import invariants
from guards.jobs.recovery.judge import Candidate, candidates_of


@dataclass(frozen=True)
class Repair:
    candidate: Candidate
    sql: str
    is_verified: bool
    checks: list[Check]
    why_not: str


@dataclass(frozen=True)
class Routes:
    workflow: str
    baseline: Trip
    changed: Trip
    drift: dict[str, Any] | None


def repairs_of(stored: StoredRun, case: Case) -> tuple[Repair, ...]:
    texts = {
        sha256(exchange["reply"].encode()): exchange["reply"]
        for step in stored.log
        for exchange in exchanges_of(step, stored.evidence)
        if exchange["kind"] == "file" and "reply" in exchange
    }
    candidates, report = candidates_of(case), stored.report
    # The guard's own word on each: with one candidate, that is the verdict.
    ruled = [row[1:] for table in report.tables if table.title == "Repairs" for row in table.rows]
    has_trusted, tolerance = "trusted" in case.facts["files"], case.policy.incident.tolerance
    return tuple(
        Repair(
            candidate,
            texts.get(candidate.sha256, ""),
            verdict == "verified",
            list(invariants(candidate.measures, has_trusted=has_trusted, tolerance=tolerance)),
            why_not,
        )
        for candidate, (verdict, why_not) in zip(
            candidates, ruled or [(report.verdict or "", "")], strict=False
        )
        if report.verdict
    )


def routes_of(case: Case, judgement: Judgement) -> tuple[Routes, ...]:
    trips = TypeAdapter(dict[str, Trips]).validate_python(case.facts["trips"])
    drifts = {drift["workflow"]: drift for drift in judgement.details.get("drifts", ())}
    return tuple(
        Routes(name, each.baselines[0], each.changed, drifts.get(name))
        for name, each in trips.items()
    )
