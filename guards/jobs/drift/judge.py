"""The drift verdict, and the incident that a drift earns."""

from collections.abc import Iterator, Mapping
from typing import Any, Final

from pydantic import TypeAdapter

from guards.core.canonical import digest, plain
from guards.core.case import Case, Judgement, ReportTable
from guards.core.markdown import as_code
from guards.core.verdict import Check, Finding, Outcome, decide
from guards.core.words import listed
from guards.jobs.drift.compare import Divergence, TripComparison, Trips, compare
from guards.jobs.drift.rank import closure, rank
from guards.jobs.drift.workflows import Workflows
from guards.records.writeback.plan import NewIncident, Proposal

LABELS: Final[Mapping[Outcome, str]] = {
    "pass": "no_drift",
    "review": "inconclusive",
    "block": "drift",
}
_NAMED_ASSETS: Final = 50
_CONTROL: Final = {
    "pass": "a further run of the baseline shows no drift",
    "fail": "a further run of the baseline shows drift",
    "not_run": "the baseline gave nothing to compare",
}


def judge_drift(case: Case) -> Judgement:
    [target] = case.plan.datasets
    workflows = Workflows.model_validate(case.facts["workflows"]).workflows
    trips = TypeAdapter(dict[str, Trips]).validate_python(case.facts["trips"])
    compared = {
        each.name: compare(each, trips[each.name]) for each in workflows if each.name in trips
    }
    drifts = [
        _drift(name, found.divergence, trips[name], target)
        for name, found in compared.items()
        if found.divergence
    ]
    findings = [Finding("drift", target, each["summary"], "block") for each in drifts]
    findings += (
        Finding("inconclusive", target, reason, "review") for reason in _doubts(case, compared)
    )
    verdict = decide(findings, LABELS)
    ranking = rank(workflows, case.snapshot, target, case.policy)
    owners = listed([owner.name for owner in case.snapshot.owners(target)]) or "the service's team"
    ignored = {name: list(found.ignored) for name, found in compared.items() if found.ignored}
    departing = listed([each["workflow"] for each in drifts])
    tables = (
        ReportTable("Routes", (), tuple(row for each in drifts for row in _route_rows(each))),
        ReportTable(
            "Ignored as noise",
            (),
            tuple((name, listed(paths, 12)) for name, paths in ignored.items()),
        ),
        ReportTable(
            "Workflows",
            ("score", "name", "result", "why"),
            tuple(
                (
                    str(r.score),
                    r.name,
                    compared[r.name].result if r.name in compared else "not run",
                    "; ".join(r.reasons),
                )
                for r in ranking
            ),
        ),
    )
    return Judgement(
        verdict=verdict,
        message={
            "pass": f"The changed service takes the same path in {listed(list(compared))}.",
            "review": "Nothing is proved either way.",
            "block": f"The changed service departs from the baseline in {departing}.",
        }[verdict.outcome],
        next_step=f"Hold the release, and show this to {owners}." if drifts else "",
        sources=(target,),
        gaps=case.snapshot.gaps,
        checks=tuple(
            Check(f"control: {n}", c.control, _CONTROL[c.control]) for n, c in compared.items()
        ),
        tables=tuple(table for table in tables if table.rows),
        details={"drifts": drifts, "ignored": ignored, "ranking": plain(ranking)},
    )


def propose_findings(case: Case, judgement: Judgement) -> Proposal | None:
    if not (drifts := judgement.details.get("drifts")):
        return None
    [target] = case.plan.datasets
    impacted = [asset.urn for asset in closure(case.snapshot, target, case.policy)]
    name = case.snapshot.assets[target].name
    return Proposal(
        kind="finding",
        title=f"Drift in {name}",
        summary=tuple(line for drift in drifts for line in _account(drift, impacted)),
        assets=(target,),
        details={"findings": {drift["id"]: drift["fingerprint"] for drift in drifts}},
        incidents=tuple(
            NewIncident(
                asset=target,
                key=drift["id"],
                type="OPERATIONAL",
                title=f"Drift in {name}: {drift['workflow']} diverges at {drift['step']}"[:200],
                description="\n\n".join(map(as_code, _account(drift, impacted))),
                identity=drift["id"],
            )
            for drift in drifts
        ),
    )


def _doubts(case: Case, compared: Mapping[str, TripComparison]) -> Iterator[str]:
    if not compared:
        yield "no workflow exercises the asset or anything downstream of it: list it under `assets`"
    yield from (f"{name}: {found.reason}" for name, found in compared.items() if found.reason)
    yield from (f"the ranking may be wrong: {gap.message}" for gap in case.snapshot.gaps)


def _drift(workflow: str, found: Divergence, trips: Trips, target: str) -> dict[str, Any]:
    routes = {"baseline": trips.baselines[0].route, "changed": trips.changed.route}
    causes = [*map(str, found.changes), *(f"`{each}` no longer holds" for each in found.failed)]
    causes += filter(None, [trips.changed.dead_end and f"the client {trips.changed.dead_end}"])
    because = "; ".join(causes[:5]) or "the bodies differ in nothing but noise"
    # Values are left out, since a changed service may give a fresh one each time.
    evidence = [
        found.statuses,
        [(change.path, change.kind) for change in found.changes],
        found.failed,
    ]
    return {
        "id": f"drift-{digest([target, workflow, found.step, routes, evidence])[:16]}",
        "fingerprint": digest([routes, evidence]),
        "workflow": workflow,
        "step": found.step,
        "routes": routes,
        "statuses": dict(zip(routes, found.statuses, strict=True)),
        "changes": plain(found.changes),
        "summary": f"{workflow} diverges at {found.step}, with HTTP {found.statuses[0]} before and "
        f"{found.statuses[1]} now: {because}",
    }


def _route_rows(drift: Mapping[str, Any]) -> Iterator[tuple[str, ...]]:
    for side, route in drift["routes"].items():
        yield drift["workflow"], side, _route(route)


def _route(steps: list[str]) -> str:
    return " → ".join(steps if len(steps) <= 20 else [*steps[:19], f"{len(steps) - 19} more"])


def _account(drift: Mapping[str, Any], impacted: list[str]) -> list[str]:
    """No value from an answer, since anyone who can read the catalog will see this."""
    paths = [each["path"] or "the body" for each in drift["changes"]]
    return [
        f"Finding: {drift['id']}",
        f"Evidence fingerprint: {drift['fingerprint']}",
        f"Workflow: {drift['workflow']}",
        f"Step: {drift['step']}",
        *(f"Route of the {side}: {_route(route)}" for side, route in drift["routes"].items()),
        f"Differs at: {listed(paths, 10) or 'the status'}",
        f"Impacted assets: {listed(impacted, _NAMED_ASSETS)}",
    ]
