"""Warrant's own event, format 1. Every other kind of event is read into this one."""

from typing import Annotated, Any, Final, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from guards.core.errors import InputError
from guards.core.snapshot import Assertion

MAX_SIGNALS: Final = 1000
MAX_TABLES: Final = 200
_HIGH: Final = ("medium", "critical")


def _severity(value: Any) -> Any:
    word = value.strip().lower() if isinstance(value, str) else value
    return "high" if word in _HIGH else word


Severity = Annotated[Literal["low", "high"], BeforeValidator(_severity)]
State = Literal["failed", "unknown", "warned", "ignored"]
"""`unknown` is a check that gave no result: neither bad data nor a pass."""


class Signal(BaseModel):
    """One report about one table."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    dataset: str | None = None
    column: str | None = None
    rule: str | None = None
    severity: Severity = "high"
    count: int | None = Field(default=None, ge=0)
    description: str = ""
    state: State = "failed"
    assertion: str | None = None
    incident: str | None = None
    dbt_node: str | None = None
    """The dbt id of the model or source; `dataset` is then its relation."""
    dbt_test: Assertion | None = None


class Event(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    format: Literal[1]
    id: str = ""
    failures: tuple[Signal, ...]

    @model_validator(mode="before")
    @classmethod
    def _one_failure_may_stand_alone(cls, value: Any) -> Any:
        if not isinstance(value, dict) or "failures" in value:
            return value
        head = {key: value[key] for key in ("format", "id") if key in value}
        return head | {"failures": [{k: v for k, v in value.items() if k not in head}]}

    @field_validator("failures", mode="before")
    @classmethod
    def _not_too_many(cls, failures: Any) -> Any:
        if isinstance(failures, list | tuple) and len(failures) > MAX_SIGNALS:
            raise InputError(f"the event has over {MAX_SIGNALS:,} failures: send it in parts")
        return failures

    @field_validator("failures")
    @classmethod
    def _on_few_enough_tables(cls, failures: tuple[Signal, ...]) -> tuple[Signal, ...]:
        if len({signal.dataset for signal in failures}) > MAX_TABLES:
            raise InputError(f"the event names over {MAX_TABLES} tables: send it in parts")
        return failures
