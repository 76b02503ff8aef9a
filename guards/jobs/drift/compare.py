"""The pure comparison of a workflow's trips."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Final, Literal

from guards.jobs.drift.bodies import KINDS, BodyDifference, Kind, changes
from guards.jobs.drift.trips import Trip
from guards.jobs.drift.workflows import Workflow

MOST_BASELINES: Final = 10
GATEWAY_FAILURES: Final = (429, 502, 503, 504)
StepNoise = Mapping[str, Mapping[str, Kind]]


@dataclass(frozen=True, slots=True)
class Trips:
    baselines: tuple[Trip, ...]
    """The last is the control: it is judged like the changed service, and teaches no noise."""
    changed: Trip


@dataclass(frozen=True, slots=True)
class Divergence:
    step: str
    statuses: tuple[int, int]
    changes: tuple[BodyDifference, ...]
    failed: tuple[str, ...]
    same_route: bool


@dataclass(frozen=True, slots=True)
class TripComparison:
    result: Literal["no_drift", "inconclusive", "drift"]
    reason: str = ""
    divergence: Divergence | None = None
    ignored: tuple[str, ...] = ()
    control: Literal["pass", "fail", "not_run"] = "not_run"


def compare(workflow: Workflow, trips: Trips) -> TripComparison:
    if reason := _obstacle(workflow, trips):
        return TripComparison("inconclusive", reason)
    *teachers, control = trips.baselines
    noise = _noise(workflow, teachers)
    ignored = tuple(sorted({path or "the body" for paths in noise.values() for path in paths}))
    if stray := _divergence(teachers[0], control, noise):
        reason = (
            f"the baseline keeps differing from itself at {stray.step}: list that under `ignore`"
        )
        return TripComparison("inconclusive", reason, None, ignored, "fail")
    found = _divergence(teachers[0], trips.changed, noise)
    return TripComparison("drift" if found else "no_drift", "", found, ignored, "pass")


def needs_another_baseline(workflow: Workflow, trips: Trips) -> bool:
    """Two runs can agree by chance, as a short shuffled array often does."""
    if len(trips.baselines) >= MOST_BASELINES or _obstacle(workflow, trips):
        return False
    if len(trips.baselines) < 3:
        return True
    found = compare(workflow, trips)
    moved = found.divergence.changes if found.divergence and found.divergence.same_route else ()
    return found.control == "fail" or any(change.kind == "order" for change in moved)


def _obstacle(workflow: Workflow, trips: Trips) -> str | None:
    expected = {s.name: {*s.expect, *(branch.code for branch in s.next)} for s in workflow.steps}
    for side, trip in (
        *(("baseline", each) for each in trips.baselines),
        ("changed service", trips.changed),
    ):
        if problem := trip.outage or (side == "baseline" and trip.dead_end):
            return f"the {side} {problem}"
        for answer in trip.answers:
            # Two services that both answer 404 agree, and prove nothing.
            is_fault = (
                answer.status >= 300 if side == "baseline" else answer.status in GATEWAY_FAILURES
            )
            if is_fault and answer.status not in expected[answer.step]:
                return f"the {side} answered {answer.status} at {answer.step}"
            if side == "baseline" and answer.failed:
                return f"the baseline itself fails `{answer.failed[0]}` at {answer.step}"
    if any(trip.route != trips.baselines[0].route for trip in trips.baselines):
        return "the baseline takes different routes from run to run"
    return None


def _noise(workflow: Workflow, baselines: Sequence[Trip]) -> StepNoise:
    noise: defaultdict[str, dict[str, Kind]] = defaultdict(
        lambda: dict.fromkeys(workflow.ignore, "shape")
    )
    for other in baselines[1:]:
        for first, second in zip(baselines[0].answers, other.answers, strict=True):
            known = noise[first.step]
            for change in changes(first.body, second.body, known):
                kind = max(change.kind, known.get(change.path, "order"), key=KINDS.index)
                known[change.path] = kind
    return noise


def _divergence(baseline: Trip, other: Trip, noise: StepNoise) -> Divergence | None:
    routes = baseline.route, other.route
    for place, (was, now) in enumerate(zip(baseline.answers, other.answers, strict=False)):
        moved = changes(was.body, now.body, noise.get(was.step, {}))
        turns = routes[0][place + 1 : place + 2] != routes[1][place + 1 : place + 2]
        if moved or turns or now.failed or was.status != now.status:
            statuses = (was.status, now.status)
            return Divergence(was.step, statuses, tuple(moved), now.failed, routes[0] == routes[1])
    return None
