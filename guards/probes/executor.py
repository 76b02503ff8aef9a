"""What a guard may ask of an engine. The engines themselves are in `agent_graph.executors`."""

from typing import Any, Literal, NamedTuple, Protocol

Cause = Literal["statement", "values", "time", "memory", "storage", "unsupported"]
"""The first two are faults of the SQL or of the rows. The rest are limits of the engine."""


class QueryError(Exception):
    """SQL did not run. The message is the engine's own, so it may quote a value; `kind` cannot."""

    def __init__(self, message: str, cause: Cause, kind: str = "") -> None:
        super().__init__(message)
        self.cause = cause
        self.kind = kind


class DescribedColumn(NamedTuple):
    name: str
    type: str
    nullable: bool


class Executor(Protocol):
    engine: str
    """Its name for a person, such as `DuckDB`."""

    def execute(self, sql: str, /) -> list[tuple[Any, ...]]:
        """Return the rows of the last statement, or raise QueryError."""

    def describe(self, rows: str, /) -> list[DescribedColumn]:
        """`rows` is anything that may follow FROM."""
