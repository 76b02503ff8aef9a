"""The data diff as plain counts, which the trace records."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class ModelCounts:
    model: str
    """Its id."""
    rows_before: int | None = None
    rows_after: int | None = None
    key: tuple[str, ...] = ()
    """With none, whole rows are compared."""
    added: int = 0
    removed: int = 0
    kept: int = 0
    """Keys on both sides, or with no key, distinct rows."""
    repeated_before: int = 0
    """Rows beyond the first of each key."""
    repeated_after: int = 0
    changed: dict[str, int] = field(default_factory=dict)
    """By column, the kept keys whose value differs."""
    differs: bool = False
    unsteady: tuple[str, ...] = ()
    """What differs between two runs of the base: columns, or `its rows`."""
    new_columns: tuple[str, ...] = ()
    lost_columns: tuple[str, ...] = ()
    problem: str = ""
    """Why it was not compared."""
    fails: bool = False
    """The problem is of its own SQL at the head, and the base does not have it."""
    is_refused: bool = False
    """So would the project's own warehouse refuse it, whatever the rows are."""


@dataclass(frozen=True, slots=True)
class DataDiff:
    ran_on: str
    is_real: bool
    models: tuple[ModelCounts, ...] = ()
    note: str = ""
