"""What earlier runs left in the ledger, read as recorded exchanges."""

from typing import Any, Final

import orjson

from agent_graph.runtime.context import Context
from agent_graph.runtime.request import Request
from agent_graph.views.compose import step_fields
from agent_graph.views.report import Report
from guards.core.errors import InputError

_MOST_RUNS: Final = 200
_LISTED: Final = {"id", "goal", "job", "verdict", "approval", "user"}


def report_of(reference: str, context: Context) -> Report:
    def read() -> Any:
        assert context.ledger is not None
        run = context.ledger.find(reference)
        if run.report is None:
            raise InputError(f"run `{run.id}` has no report yet")
        report = Report.model_validate_json(context.ledger.evidence().get(run.report))
        return report.part(reference).model_dump(mode="json", exclude_defaults=True)

    return Report.model_validate(context.exchanges.exchange("ledger", reference, read))


def last_result(request: Request, context: Context) -> Report:
    """The step before this one or, in a run's first step, the conversation's last result."""
    if request.earlier_step:
        step = orjson.loads(context.evidence.get(request.earlier_step))
        return Report.model_validate(step_fields(step, context.evidence))
    if request.previous_run is None:
        raise InputError("that is about a result, and there is none yet: state a goal first")
    whole = report_of(request.previous_run, context)
    return max(whole.results or (whole,), key=lambda each: len(each.impact))


def runs_of(context: Context) -> list[dict[str, Any]]:
    """The latest first."""

    def read() -> list[dict[str, Any]]:
        runs = context.ledger.recent(_MOST_RUNS) if context.ledger else ()
        return [run.model_dump(include=_LISTED) for run in runs if run.report]

    return context.exchanges.exchange("ledger", "runs", read)
