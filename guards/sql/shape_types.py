"""What a query gives, in a form that its layout, its aliases and its CTEs do not change."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from guards.sql.relations import Fault

Key = frozenset[str]
"""Columns whose values no two rows share."""


@dataclass(frozen=True, slots=True)
class Value:
    formula: str
    """Equal for two columns that are computed alike, apart from the casts around them."""
    casts: tuple[str, ...] = ()
    type: str = ""


@dataclass(frozen=True, slots=True)
class Shape:
    columns: Mapping[str, Value]
    """By lower-case name; empty when they are not known. `*` stands for any that are unlisted."""
    rows: str = ""
    """Equal for two queries with the same joins, filters and groupings."""
    sql: str | None = None
    """The query with each `*` spelt out, if the columns of all its inputs are known."""
    former_names: Mapping[str, str] = field(default_factory=dict)
    """For each column that the pull request renames, its name in the base."""
    keys: tuple[Key, ...] = ()
    faults: tuple[Fault, ...] = ()
    """Why a warehouse would refuse the query, if its inputs have no more columns than are known."""
    unsound: frozenset[str] = frozenset()
    """The columns that rest on one of the faults, with "" for the rows."""
    is_inlined: bool = False
    """Its readers take its formulas for their own, as if it were one of their CTEs."""
