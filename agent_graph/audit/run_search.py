"""Finding runs in the ledger."""

from collections.abc import Mapping
from typing import Any, Final, Literal

from pydantic import BaseModel
from sqlalchemy import ColumnElement, func
from sqlmodel import and_, col, or_, select

from agent_graph.audit.tables import Run
from guards.core.urns import name_of

_MOST_TABLES: Final = 200
Outcome = Literal["pass", "review", "block", "clarify", "error"]


class RunFilter(BaseModel):
    search: str = ""
    """Words that must all be in the goal, the id, the tables or the requester's name."""
    job: str = ""
    table: str = ""
    outcome: Outcome | Literal[""] = ""
    waiting: bool = False
    """Only those with writes to approve, or with a question for whoever is looking."""


def tables_in(report: Mapping[str, Any]) -> str:
    """The names of the tables that a report's plans are about, one a line."""
    plans = (each.get("plan") or {} for each in (report, *report.get("results", ())))
    names = dict.fromkeys(name_of(urn) for plan in plans for urn in plan.get("datasets", ()))
    return "\n".join(list(names)[:_MOST_TABLES]).replace("\0", "")


def runs_matching(wanted: RunFilter, user: str, *, is_approver: bool) -> Any:
    """The latest first."""
    found = select(Run).order_by(col(Run.started).desc())
    for word in wanted.search.split():
        places = (Run.goal, Run.id, Run.tables, Run.user)
        found = found.where(or_(*(_has(place, word) for place in places)))
    if wanted.table:
        found = found.where(_has(Run.tables, name_of(wanted.table)))
    if wanted.job:
        found = found.where(Run.job == wanted.job.replace("\0", ""))
    if wanted.outcome:
        found = found.where(Run.outcome == wanted.outcome)
    if wanted.waiting:
        asks = and_(Run.outcome == "clarify", Run.user == user)
        found = found.where(or_(asks, Run.approval == "pending") if is_approver else asks)
    return found


def last_containment() -> Any:
    """The id of the latest run that judged an incident and did not ignore it."""
    judged = col(Run.outcome).in_(("pass", "review", "block"))
    found = select(Run.id).where(Run.job == "incident", judged, Run.verdict != "ignored")
    return found.order_by(col(Run.started).desc()).limit(1)


def _has(column: Any, text: str) -> ColumnElement[bool]:
    return func.lower(column).contains(text.lower().replace("\0", ""), autoescape=True)
