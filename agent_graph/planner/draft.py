"""A plan in the making: what the goal asks for, and the words that may name its subject."""

from collections.abc import Sequence
from typing import Any, Final, Literal, Self, cast, get_args

from pydantic import BaseModel, ConfigDict

from guards.core.plan import Operation, Plan, Topic

Intent = Literal[Operation, Topic, "fixtures", "model", "lease", "incident", "recovery", "drift"]
"""A job, with a change told by its operation and a question by its topic."""

OPERATIONS: Final = get_args(Operation)
TOPICS: Final = get_args(Topic)
Slot = Literal["goal", "table", "column", "to", "confirm"]


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)


class Word(_Frozen):
    text: str = ""
    """Empty for a break: punctuation, or wording that the rules have used up."""
    literal: bool = False
    """Quoted, or spelt as only a name would be, so it is never a word of English."""
    role: Literal["table", "column"] | None = None
    """Set when a subcommand, an answer or `table.column` leaves no doubt."""
    aside: bool = False
    """Outside the clause that holds the request, so it may be mere background."""


BREAK: Final = Word()


class Asking(_Frozen):
    """What the open question is about. Its answer takes the place of `words[start:end]`."""

    slot: Slot
    start: int = 0
    end: int = 0
    rivals: tuple[int, ...] = ()
    """The places of other words that the answer settles, such as a second column."""
    offer: Plan | None = None
    """The plan that a yes accepts."""


class PlanDraft(_Frozen):
    goal: str | None = None
    """None for a subcommand, whose names are taken letter for letter."""
    intent: Intent | None = None
    words: tuple[Word, ...] = ()
    options: dict[str, Any] = {}
    """The fields of the plan that need no catalog, such as `to`, `rows` and `rule`."""
    objection: str | None = None
    """Why the goal cannot be planned as it stands, whichever planner reads it."""
    doubtful: bool = False
    """The wording allows another reading, so the plan is confirmed first."""
    previous: Plan | None = None
    follows: bool = False
    """The goal asks for nothing itself, and repeats the previous request: "what about phone?"."""
    proposal: Plan | None = None
    """The model's reading. It counts only where the goal, or a person, says the same."""
    confirmed: Plan | None = None
    asking: Asking | None = None
    questions: int = 0
    fresh: bool = True
    """No model has been offered this goal yet."""

    def to_plan(self, datasets: Sequence[str], column: str | None = None) -> Plan:
        assert self.intent is not None
        fields = intent_fields(self.intent) | self.options
        return Plan(datasets=tuple(datasets), column=column, **fields)


class UnclearError(Exception):
    """Grounding stops here until a person answers."""

    def __init__(self, asking: Asking, message: str, candidates: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.asking = asking
        self.question = {"message": message, "candidates": list(candidates)}


def intent_fields(intent: Intent) -> dict[str, Any]:
    if intent in OPERATIONS:
        return {"job": "change", "operation": intent}
    return {"job": "question", "topic": intent} if intent in TOPICS else {"job": intent}


def intent_of(plan: Plan) -> Intent | None:
    if plan.job == "change":
        return plan.operation
    if plan.job == "prevention":  # Only the gate asks for it.
        return None
    return plan.topic if plan.job == "question" else cast(Intent, plan.job)


def options_of(plan: Plan) -> dict[str, Any]:
    subject = {"job", "operation", "topic", "datasets", "column"}
    return plan.model_dump(exclude=subject, exclude_none=True)


def draft_of(plan: Plan) -> PlanDraft:
    """A subcommand's plan, whose names are still to be looked up."""
    words = [Word(text=name, literal=True, role="table") for name in plan.datasets]
    if plan.column is not None:
        words.append(Word(text=plan.column, literal=True, role="column"))
    return PlanDraft(
        intent=intent_of(plan), words=tuple(words), options=options_of(plan), fresh=False
    )
