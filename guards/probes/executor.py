"""What a guard may ask of an engine. The engines themselves are in `agent_graph.executors`."""

from typing import Any, Literal, NamedTuple, Protocol

Cause = Literal["statement", "values", "time", "memory", "storage", "unsupported"]


class QueryError(Exception):
    """SQL did not run. The message is the engine's own, so it may quote a value; `kind` cannot."""

    def __init__(self, message: str, cause: Cause, kind: str = "") -> None:
        super().__init__(message)
        self.cause = cause
        self.kind = kind

    @property
    def is_of_sql(self) -> bool:
        """If not, the engine fell short, and the SQL may be sound."""
        return self.cause in ("statement", "values")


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
