"""One attempt at an event: judge it, apply what the policy pre-approves, and record the end."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Final

from agent_graph.audit.tables import ReceivedEvent
from agent_graph.event_queue.queue import ENDED, EventQueue, OvertakenError, event_lock
from agent_graph.runtime.decisions import decide
from agent_graph.runtime.failures import as_warrant_error
from agent_graph.runtime.state import case_of, write_plan_of
from agent_graph.views.report import REFUSED, Report
from guards.core.errors import WarrantError
from guards.core.words import listed
from guards.records.writeback.eligibility import PRE_APPROVER, against_pre_approval

BACK_OFF_SECONDS: Final = (5, 15, 45, 135, 405)
"""The waits between attempts. After the last attempt, the event is a dead letter."""
_FAULTS_OF_THE_EVENT: Final = ("bad_input", "unknown_dataset", "removed_dataset")
_MOST_STARTS: Final = 5
_MOST_REJUDGEMENTS: Final = 5


class _HopelessError(WarrantError):
    """Another attempt would fail in the same way."""


def attempt(
    queue: EventQueue, run_id: str, number: int, worker: str, back_off: Sequence[float]
) -> None:
    """Safe to call twice, even at once: only the event's current attempt does anything."""
    with queue.ledger.lock(event_lock(run_id)), suppress(OvertakenError):
        event = queue.event_of(run_id)
        if event.attempt != number or event.state in ENDED:
            return
        try:
            stage, detail = _see_through(queue, event, worker)
        except Exception as error:
            failure = as_warrant_error(error, queue.engine.settings.redact)
            tried = number - event.first_attempt
            if isinstance(error, _HopelessError) or tried >= len(back_off):
                queue.record(event, "dead", str(failure), "dead")
            else:
                wait = back_off[tried]
                queue.try_again(event, f"{failure} (next attempt in {wait:g} s)", wait)
        else:
            queue.record(event, stage, detail, "done")


def _see_through(queue: EventQueue, event: ReceivedEvent, worker: str) -> tuple[str, str]:
    was_cut_off = event.state == "running"
    if was_cut_off and _starts(queue, event) >= _MOST_STARTS:
        raise _HopelessError(
            f"{_MOST_STARTS} workers died while at it: look at their memory and logs"
        )
    queue.record(event, "resumed" if was_cut_off else "started", f"on {worker}", "running")
    report = _judged(queue, event, afresh=not was_cut_off)
    if report.approval is None:
        return "finished", "nothing to write"
    if _is_open(report) and (reasons := _needs_a_person(queue, event)):
        return "waiting", f"for a person to approve, since {listed(reasons)}"
    if not _decider(report) and (report.error or _is_open(report)):
        report = _pre_approve(queue, event)
    if person := _decider(report):
        return "finished", f"{person} has decided on its writes"
    if report.error:
        raise WarrantError(report.message)
    return "finished", report.message


def _decider(report: Report) -> str | None:
    """The person whose decision stands. What is left to do after it is theirs too."""
    by = report.approval.by if report.approval else None
    return None if by == PRE_APPROVER else by


def _starts(queue: EventQueue, event: ReceivedEvent) -> int:
    stages = (each for each in queue.stages([event.run]) if each.attempt == event.attempt)
    return sum(stage.name in ("started", "resumed") for stage in stages)


def _judged(queue: EventQueue, event: ReceivedEvent, *, afresh: bool) -> Report:
    report = queue.engine.take_up(event.run, event.request, afresh=afresh)
    if report.approval and not _is_open(report):
        return report
    if report.error and not report.approval:
        is_hopeless = report.error["code"] in _FAULTS_OF_THE_EVENT
        raise (_HopelessError if is_hopeless else WarrantError)(report.message)
    stored = queue.engine.stored(event.run)
    if missing := case_of(stored.state, stored.evidence).snapshot.unread:
        raise WarrantError(missing)
    queue.record(event, "judged", report.verdict or "", "running")
    return report


def _needs_a_person(queue: EventQueue, event: ReceivedEvent) -> list[str]:
    stored = queue.engine.stored(event.run)
    plan, case = (
        write_plan_of(stored.state, stored.evidence),
        case_of(stored.state, stored.evidence),
    )
    return against_pre_approval(plan, case)


def _pre_approve(queue: EventQueue, event: ReceivedEvent) -> Report:
    """If the evidence moved, or the hold ended, since the event was judged, it is judged again."""
    report = decide(queue.engine, event.run, "approve", PRE_APPROVER)
    for _ in range(_MOST_REJUDGEMENTS):
        if not _is_refused(report):
            break
        _judged(queue, event, afresh=True)
        report = decide(queue.engine, event.run, "approve", PRE_APPROVER)
    return report


def _is_open(report: Report) -> bool:
    """No decision on it stands."""
    undecided = ("pending", "expired", "superseded")
    return report.approval is not None and report.approval.state in undecided


def _is_refused(report: Report) -> bool:
    return _is_open(report) and report.error is not None and report.error["code"] == REFUSED
