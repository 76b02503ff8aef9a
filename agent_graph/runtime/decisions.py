"""A person's answer to a write plan. Only an allowed move that is no repeat reaches the graph."""

from dataclasses import replace
from pathlib import Path
from typing import cast

from agent_graph.adapters.inputs import validated
from agent_graph.audit.evidence import EvidenceStore
from agent_graph.audit.ledger import Run
from agent_graph.runtime.engine import Engine
from agent_graph.runtime.nodes.approve import open_steps
from agent_graph.runtime.records import UnfinishedError
from agent_graph.runtime.request import Decision
from agent_graph.runtime.standing import decision_state
from agent_graph.runtime.state import RunState, step_state, write_plan_of
from agent_graph.runtime.stops import Answer, Stop
from agent_graph.runtime.warrants.verify import withdrawal_checks
from agent_graph.views.approval import refused
from agent_graph.views.report import Report
from guards.core.errors import InputError
from guards.core.words import listed
from guards.records.holds.states import Action, is_repeat, why_not
from guards.records.writeback.eligibility import wrong_digest
from guards.records.writeback.undo import why_final


def decide(
    engine: Engine, reference: str, action: Action, by: str | None, digest: str | None = None
) -> Report:
    run, redact = engine.ledger.find(reference), engine.without_secrets
    with engine.ledger.lock(run.id):
        stop = engine.stop_of(run)
        if stop is None and run.report:
            raise InputError(f"the checkpoints of run `{run.id}` are lost: run its goal again")
        if stop is None:
            raise UnfinishedError(run)
        fields = {
            "action": action,
            "by": redact(by or engine.settings.user).strip(),
            "digest": digest and redact(digest),
            "at": engine.now(),
            "requester": run.user,
            "step": _step_to_decide(reference, stop.state),
        }
        decision = validated(Decision, fields, "the decision")
        if action == "reject" and _is_approving(stop, decision.step):
            return refused(engine.show(f"{run.id}.{decision.step}"), "it was already approved")
        finished = _finish_earlier(engine, run, stop)
        if finished and (finished.step, finished.action) == (decision.step, action):
            report = engine.show(f"{run.id}.{decision.step}")
            if not report.error:
                return report
        return _make(engine, run, decision)


def _is_approving(stop: Stop, number: int) -> bool:
    earlier = stop.state.get("decision", {}) if stop.waiting_at == "write_back" else {}
    return earlier.get("action") == "approve" and earlier.get("step", 1) == number


def _finish_earlier(engine: Engine, run: Run, stop: Stop) -> Decision | None:
    """Go on from wherever a crash left the run. Return the decision that it had cut off."""
    was_deciding = stop.waiting_at == "write_back"
    if stop.waiting_at in ("conclude", "approve", "write_back") and not stop.interrupt:
        engine.advance(run, None)
    elif engine.is_behind(run, stop):
        engine.record(run)
    return Decision.model_validate(stop.state["decision"]) if was_deciding else None


def _make(engine: Engine, run: Run, decision: Decision) -> Report:
    part = f"{run.id}.{decision.step}"
    shown, stop = engine.show(part), cast(Stop, engine.stop_of(run))
    if (state := decision_state(shown)) is None:
        return refused(shown)
    if reason := why_not(state, decision.action, shown.run or run.id):
        return refused(shown, reason)
    if is_repeat(state, decision.action):
        if decision.action == "approve" and (reason := _withdrawal(engine, run, stop, decision)):
            return refused(shown, reason)
        return _repeated(shown, decision)
    if decision.action == "undo":
        store = engine.ledger.evidence()
        plan = write_plan_of(step_state(stop.state, decision.step, store), store)
        if reason := why_final(plan):
            return refused(shown, reason)
        if state != "undoing" and shown.hold and shown.hold.has_ended:
            return refused(shown, shown.hold.ending)
    if not (stop.waiting_at == "approve" and decision.step in open_steps(stop.state)):
        return refused(shown, "the run ended in an error: judge it anew with `warrant again`")
    if not stop.interrupt:  # An earlier release began it.
        engine.advance(run, None)
        stop = cast(Stop, engine.stop_of(run))
    answer = Answer(stop.interrupt or "", decision.model_dump(mode="json"))
    return engine.advance(run, answer).part(part)


def _withdrawal(engine: Engine, run: Run, stop: Stop, decision: Decision) -> str | None:
    """A pipeline may take a repeated approval for permission, which a withdrawal has ended."""
    store = engine.ledger.evidence()
    record = write_plan_of(step_state(stop.state, decision.step, store), store).record
    context = engine.context(engine.settings_of(run), EvidenceStore(), Path.cwd(), run.id)
    failed = (check for check in withdrawal_checks(record, context) if check.state == "fail")
    if check := next(failed, None):
        return f"its warrant was {check.detail}. Judge it anew with `warrant again {run.id}`"
    return None


def _repeated(shown: Report, decision: Decision) -> Report:
    """The answer to this caller alone. The stored report stays as the first decision left it."""
    if decision.action != "approve" or shown.approval is None:
        return shown
    if decision.digest is not None and (wrong := wrong_digest(decision.digest, shown.digest or "")):
        return refused(shown, wrong)
    message = f"Already approved by {shown.approval.by}. Nothing was written."
    if shown.hold and shown.hold.has_ended:
        message += f" Since then, {shown.hold.ending}."
    writes = tuple(replace(each, state="skipped", detail="written before") for each in shown.writes)
    return shown.model_copy(update={"message": message, "writes": writes, "error": None})


def _step_to_decide(reference: str, state: RunState) -> int:
    """A decision is about one write plan, so with several the step must be named."""
    if number := reference.partition(".")[2]:
        return int(number)
    numbers = sorted(map(int, state.get("decided", {})))
    if len(numbers) > 1:
        steps = listed([f"`{state['run']}.{number}`" for number in numbers])
        raise InputError(f"run `{state['run']}` has several write plans: name one of {steps}")
    return numbers[0] if numbers else 1
