"""The one comparison of two sets of rows.

Both sides are stacked and grouped. So a null equals a null, a repeated key cannot multiply rows,
and no engine needs EXCEPT ALL. Only a key that is expected to be unique is first tried in a join,
which is several times as quick.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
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
    checksum: int | None = field(default=None, compare=False)
    """Of the rows before, if it was asked for and came with no further scan."""

    @property
    def keys_kept(self) -> int:
        return self.keys_before - self.keys_removed

    @property
    def rows_before(self) -> int:
        return self.keys_before + self.repeated_before

    @property
    def rows_after(self) -> int:
        return self.keys_kept + self.keys_added + self.repeated_after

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


def diff_by_unique_key(
    executor: Executor,
    before: str,
    after: str,
    columns: Sequence[str],
    key: Sequence[str],
    row_hash: str = "0",
) -> RowDiff:
    """As `diff_rows`, which it turns to if the key is repeated or null after all.

    `row_hash` is an expression of a row of `before`, whose sum is the checksum.
    """
    values = [name for name in columns if name not in key]
    keys = list(map(identifier, key))
    differs = [f"a.{name} IS DISTINCT FROM b.{name}" for name in map(identifier, values)]
    is_pair = "a.warrant_row IS NOT NULL AND b.warrant_row IS NOT NULL"
    measures = {"pairs": count_where(is_pair), "checksum": "sum(a.warrant_hash)"}
    for side, other in (("a", "b"), ("b", "a")):
        is_alone = " AND ".join(
            [f"{other}.warrant_row IS NULL", *(f"{side}.{name} IS NOT NULL" for name in keys)]
        )
        whole_key = ", ".join(f"{side}.{name}" for name in keys)
        measures[side] = f"max({side}.warrant_row)"
        measures[f"only {side}"] = f"count(DISTINCT CASE WHEN {is_alone} THEN ({whole_key}) END)"
    measures |= {f"v{n}": count_where(f"{is_pair} AND {test}") for n, test in enumerate(differs)}
    measures["unequal"] = count_where(f"{is_pair} AND ({' OR '.join(differs) or 'false'})")
    numbered = "*, row_number() OVER () AS warrant_row"
    a = f"(SELECT {numbered}, {row_hash} AS warrant_hash FROM {before})"
    b = f"(SELECT {numbered} FROM {after})"
    joined = f"{a} AS a FULL JOIN {b} AS b ON {' AND '.join(f'a.{k} = b.{k}' for k in keys)}"
    probes = {name: Probe(joined, measure) for name, measure in measures.items()}
    probes["all"] = Probe(joined)
    found = {name: int(count or 0) for name, count in measured(executor, probes).items()}
    pairs, lost, new = found["pairs"], found["only a"], found["only b"]
    if (found["a"], found["b"], found["all"]) != (pairs + lost, pairs + new, pairs + lost + new):
        return diff_rows(executor, before, after, columns, key)
    changed = {name: found[f"v{n}"] for n, name in enumerate(values)}
    unequal, checksum = found["unequal"], found["checksum"]
    return RowDiff(lost + unequal, new + unequal, found["a"], lost, new, 0, 0, changed, checksum)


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
