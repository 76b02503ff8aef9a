"""How far the affected column has got into one logical table."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Final

from guards.core.case import Basis, Exposure, Via
from guards.core.field_paths import overlaps
from guards.core.snapshot import Asset

CLEAR: Final = 0
UNKNOWN: Final = 1
EXPOSED: Final = 2
EXPOSURES: Final[tuple[Exposure, ...]] = ("clear", "unknown", "exposed")


@dataclass(slots=True)
class Reach:
    table: Asset
    level: int = CLEAR
    rows: int = CLEAR
    """How far the set of rows depends on the column. It passes to everything downstream."""
    columns: dict[str, int] = field(default_factory=dict)
    """The level of each affected column, under the schema's spelling where it has one."""
    behind: tuple[str, ...] = ()
    """For a job, the affected tables that it reads, which its outputs must account for."""
    layout: tuple[str, ...] = ()
    """Its top-level names after the change, if they or their order differ."""
    path: tuple[str, ...] = ()
    """From the target up to this table, without the table itself."""
    via: Via | None = None
    basis: Basis | None = None
    reason: str = ""

    def level_of(self, name: str) -> int:
        """Match exactly, then case-folded; a name that fits two columns is unknown at most."""
        if level := self.columns.get(name):
            return level
        if name == "*":  # What some SQL parsers record when they cannot expand it.
            return max(self.columns.values(), default=CLEAR)
        folded = name.lower().strip('"`')
        level = CLEAR
        for affected, its_level in self.columns.items():
            other = affected.lower()
            # Most names are unrelated, which this tells without a call.
            if (
                (other in folded or folded in other)
                and its_level > level
                and overlaps(other, folded)
            ):
                spellings = case_variants(self.table, folded)
                if len(spellings) < 2:
                    level = its_level
                elif name not in spellings:
                    level = UNKNOWN
        return level

    def mark(self, name: str, level: int) -> None:
        """Record an affected column. One that is missing from the schema still counts."""
        for column in self.table.columns:
            if column.name == name:
                spellings = [name]
                break
        else:
            spellings = case_variants(self.table, name.lower()) or [name]
            level = level if len(spellings) == 1 else UNKNOWN
        for spelling in spellings:
            if level > self.columns.get(spelling, CLEAR):
                self.columns[spelling] = level

    def mark_unknown(self, names: Iterable[str]) -> None:
        for name in names:
            self.columns.setdefault(name, UNKNOWN)

    def passes_on_more_than(self, earlier: "Reach | None") -> bool:
        if earlier is None:
            return bool(self.level or self.behind or self.layout)
        now = (self.level, self.rows, self.columns, self.behind, self.layout)
        return now != (earlier.level, earlier.rows, earlier.columns, earlier.behind, earlier.layout)


Reaches = Mapping[str, Reach]
"""By the URN of every member of each table that has been assessed."""


def case_variants(table: Asset, folded: str) -> list[str]:
    return list({c.name: None for c in table.columns if c.name.lower() == folded})
