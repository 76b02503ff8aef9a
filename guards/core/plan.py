"""A plan is a list of typed steps: all that a goal, a model or a command can give a verdict."""

from typing import Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, SerializerFunctionWrapHandler, model_serializer

from guards.core.changes import ChangeSet

Operation = Literal["rename", "drop", "retype"]
Topic = Literal[
    "owner", "upstream", "downstream", "pii", "meaning", "incidents", "columns", "computed",
    "unused", "join", "path", "compare", "queries", "popular", "validity", "find", "list",
    "unowned", "term", "runbook", "trust", "history",
]  # fmt: skip


class Step(BaseModel):
    """What every step has. Each job declares a subclass with the fields that it takes."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    job: str
    datasets: tuple[str, ...] = ()
    """Names as they were typed; URNs once the step is checked against the catalog."""

    unlisted: ClassVar[frozenset[str]] = frozenset()
    """Fields that hold evidence from an earlier step. No report or record lists them."""

    @model_serializer(mode="wrap")
    def _with_job(self, fields: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """A job's own step has its name as a default, and defaults are left out of what is kept."""
        return {"job": self.job, **fields(self)}

    @classmethod
    def of(cls, step: "Step") -> Self:
        return step if isinstance(step, cls) else cls.model_validate(step.as_json())

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)

    def listed(self) -> dict[str, Any]:
        return {name: value for name, value in self.as_json().items() if name not in self.unlisted}


class Plan(Step):
    """One step of any job, as the Python interface states it. Each job reads its own fields."""

    model_config = ConfigDict(extra="forbid")

    column: str | None = None
    operation: Operation | None = None
    to: str | None = None
    """The new name or type."""
    changes: ChangeSet = ()
    """Any number of changes, in place of the one that the three fields above state."""
    topic: Topic | None = None
    """What a question asks about."""
    rows: int | None = None
    seed: int | None = None
    expand: Literal["upstream", "downstream", "both"] | None = None
    """Fixtures also cover the tables that lineage leads to in this direction."""
    description: str | None = None
    """What a model should do, or what went wrong in an incident, in the user's words."""
    rule: str | None = None
    """A SQL predicate that good rows satisfy."""
