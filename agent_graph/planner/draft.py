"""A plan in the making: what was asked, and what a person has answered about it."""

from collections.abc import Sequence
from typing import Any, Self

from pydantic import BaseModel, ConfigDict

Json = dict[str, Any]
Steps = list[Json]


class Question(BaseModel):
    model_config = ConfigDict(frozen=True)

    about: str
    """What the answer is kept under: `table orders`, `column cupon`, `to`, `confirm` or `goal`."""
    message: str
    candidates: tuple[str, ...] = ()
    offer: tuple[Json, ...] = ()
    """The steps that a yes accepts."""


class UnclearError(Exception):
    """Planning stops here until a person answers."""

    def __init__(
        self, about: str, message: str, candidates: Sequence[str] = (), offer: Sequence[Json] = ()
    ) -> None:
        super().__init__(message)
        self.question = Question(
            about=about, message=message, candidates=tuple(candidates), offer=tuple(offer)
        )


class PlanDraft(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    answers: dict[str, str] = {}
    """The goal is read again after each answer, with all of them."""
    asking: Question | None = None
    questions: int = 0
    subject: Json | None = None
    """The table and the column that the goal was found to name, for an "it" in the answer."""
    confirmed: tuple[Json, ...] = ()
    proposal: tuple[Json, ...] = ()
    """The model's steps, with names as it spelt them."""

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    def as_json(self) -> Json:
        return self.model_dump(mode="json", exclude_defaults=True)


def merged_steps(steps: Steps) -> Steps:
    """Changes make one set, where the last counts. A request in other words is no second step."""
    merged: Steps = []
    for step in steps:
        earlier = next((each for each in merged if _is_the_same(each, step)), None)
        if earlier is None:
            merged.append(dict(step))
        elif "changes" in step:
            both = (*earlier["changes"], *step["changes"])
            last = {(each["dataset"], each.get("column"), each["operation"]): each for each in both}
            earlier["changes"] = list(last.values())
        else:
            earlier |= step | earlier
    return merged


def _is_the_same(first: Json, second: Json) -> bool:
    keys = ("job",) if "changes" in first else ("job", "topic", "about", "action", "datasets")
    columns = {first.get("column"), second.get("column")} - {None}
    return len(columns) < 2 and all(first.get(key) == second.get(key) for key in keys)
