"""The one comparison of two sets of rows.

Both sides are stacked and grouped, never joined. So a null equals a null, a repeated key cannot
multiply rows, and no engine needs EXCEPT ALL or IS DISTINCT FROM.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Final

from guards.probes.executor import Executor
from guards.probes.probe import Probe, count_where, measured
from guards.probes.sandbox import identifier

_TOTALS: Final = {
    "removed": "sum(removed)",
    "added": "sum(added)",
    "keys_before": count_where("was > 0"),
    "keys_removed": count_where("was > 0 AND stays = 0"),
    "keys_added": count_where("was = 0 AND stays > 0"),
    "repeated_before": "sum(CASE WHEN was > 1 THEN was - 1 END)",
    "repeated_after": "sum(CASE WHEN stays > 1 THEN stays - 1 END)",
}


@dataclass(frozen=True, slots=True)
class RowDiff:
    removed: int
    """Rows with no equal on the other side. A changed row is one removed and one added."""
    added: int
    keys_before: int
    keys_removed: int
    keys_added: int
    repeated_before: int
    """Rows beyond the first of each key."""
    repeated_after: int
    changed: Mapping[str, int]
    """By column, the keys that both lost and gained a row, where those rows differ in it."""

    @property
    def differing(self) -> int:
        return max(self.removed, self.added)


def diff_rows(
    executor: Executor, before: str, after: str, columns: Sequence[str], key: Sequence[str] = ()
) -> RowDiff:
    """Compare `columns` of two tables, or aliased subqueries. With no key, the row is the key."""
    values = [name for name in columns if name not in key] if key else []
    groups = _groups(before, after, key or columns, values)
    probes = {name: Probe(groups, total) for name, total in _TOTALS.items()}
    for n in range(len(values)):
        probes[f"v{n}"] = Probe(groups, count_where(f"removed > 0 AND added > 0 AND v{n} > 1"))
    found = {name: int(count or 0) for name, count in measured(executor, probes).items()}
    changed = {name: found.pop(f"v{n}") for n, name in enumerate(values)}
    return RowDiff(**found, changed=changed)


def _groups(before: str, after: str, key: Sequence[str], values: Sequence[str]) -> str:
    """Return one row a key: how often it stands on each side, and what found no equal."""
    keys, cells = [f"k{n}" for n in range(len(key))], [f"v{n}" for n in range(len(values))]
    aliases = zip([*key, *values], [*keys, *cells], strict=True)
    named = "".join(f", {identifier(name)} AS {alias}" for name, alias in aliases)
    sides = (
        f"SELECT 1 AS a, NULL AS b{named} FROM {before} "
        f"UNION ALL SELECT NULL, 1{named} FROM {after}"
    )
    counts = [
        "count(a) AS was",
        "count(b) AS stays",
        "CASE WHEN count(a) > count(b) THEN count(a) - count(b) ELSE 0 END AS removed",
        "CASE WHEN count(b) > count(a) THEN count(b) - count(a) ELSE 0 END AS added",
    ]
    rows = _grouped(f"({sides}) AS sides", counts, [*keys, *cells])
    if not values:
        return rows
    counts = [f"sum({name}) AS {name}" for name in ("was", "stays", "removed", "added")]
    for cell in cells:  # How many values its unequalled rows hold, with null as one.
        has_null = f"max(CASE WHEN was <> stays AND {cell} IS NULL THEN 1 ELSE 0 END)"
        counts.append(f"count(DISTINCT CASE WHEN was <> stays THEN {cell} END) + {has_null} {cell}")
    return _grouped(rows, counts, keys)


def _grouped(rows: str, counts: Sequence[str], by: Sequence[str]) -> str:
    grouping = f" GROUP BY {', '.join(by)}" if by else ""
    return f"(SELECT {', '.join([*counts, *by])} FROM {rows}{grouping}) AS grouped"
