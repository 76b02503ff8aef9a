"""Counts how each model's rows differ between the two sides, on any engine."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Final, Literal, Protocol

from guards.dbt.project import Model, descendants
from guards.dbt.shapes import parents_first
from guards.jobs.check.data.counts import ModelCounts
from guards.jobs.check.diff import Comparison, Diff
from guards.jobs.check.rebuild import built_otherwise
from guards.probes import (
    Executor,
    Probe,
    QueryError,
    RowDiff,
    count_rows,
    diff_by_unique_key,
    diff_rows,
    failing,
)
from guards.probes.sandbox import identifier

Side = Literal["base", "head", "again"]
"""`again` is a second run of the base."""

_ALIAS: Final = "warrant_side"
_FLOAT: Final = re.compile(r"double( precision)?|float|real", re.IGNORECASE)
_COMPARABLE: Final = (
    re.compile(r"\w*int(eger)?|decimal.*|numeric|double( precision)?|float|real", re.IGNORECASE),
    re.compile(r"date|timestamp[\w ]*", re.IGNORECASE),
)
_WITHOUT_EQUALITY: Final = re.compile(r"json\b|xml|point|polygon|path", re.IGNORECASE)
_REFUSALS: Final = (
    "Binder", "Parser", "UndefinedColumn", "AmbiguousColumn", "GroupingError", "DatatypeMismatch",
)  # fmt: skip


class NotBuiltError(Exception):
    """A model, or one that it reads, has no rows to give."""

    def __init__(self, model: Model, reason: str, error: QueryError | None = None) -> None:
        super().__init__(reason)
        self.model, self.error = model, error


class Sides(Protocol):
    executor: Executor
    row_hash: str
    """The engine's hash of a row, with `{}` for the alias of its table."""

    def rows(self, id: str, side: Side) -> str:
        """Return what may follow FROM, without an alias. Raises NotBuiltError."""

    def is_exact(self, id: str) -> bool:
        """Whether the model meets the engine and the types that it meets in production."""

    def said(self, error: QueryError) -> str:
        """Return the failure in words that may be shown."""


def affected_by(comparison: Comparison) -> set[str]:
    return descendants(built_otherwise(comparison), comparison.head)


def count_differences(sides: Sides, comparison: Comparison, diff: Diff) -> Iterator[ModelCounts]:
    for id in parents_first(comparison.head, affected_by(comparison)):
        model = comparison.head[id]
        if not (model.is_query or model.kind == "seed"):
            continue
        former = diff.head[id].former_names if id in diff.head else {}
        keys = [*model.tested_keys, *map(sorted, diff.head[id].keys if id in diff.head else ())]
        try:
            yield _counts(sides, model, keys, former, is_new=id not in comparison.base)
        except NotBuiltError as error:
            whose = "" if error.model.id == id else f"it reads {error.model.name}: "
            yield ModelCounts(id, problem=f"{whose}{error}")
        except QueryError as error:
            yield ModelCounts(id, problem=sides.said(error))


def _counts(
    sides: Sides,
    model: Model,
    keys: Sequence[Sequence[str]],
    former: Mapping[str, str],
    *,
    is_new: bool,
) -> ModelCounts:
    id, executor = model.id, sides.executor
    before = "" if is_new else sides.rows(id, "base")
    try:
        after = sides.rows(id, "head")
    except NotBuiltError as failure:
        error, is_exact = failure.error, sides.is_exact(id)
        if failure.model.id != id or not (error and error.is_of_sql):
            raise
        is_refused = is_exact and error.kind in _REFUSALS
        return ModelCounts(id, problem=str(failure), fails=not is_new, is_refused=is_refused)
    if is_new:
        return ModelCounts(id, rows_after=count_rows(executor, f"{after} AS side"))
    old, new = (
        {each.name.lower(): each for each in executor.describe(f"{rows} AS side")}
        for rows in (before, after)
    )
    shared = {name: former.get(name, name) for name in new if former.get(name, name) in old}
    forms = {name: _form(old[was].type, new[name].type) for name, was in shared.items()}

    def aligned(rows: str, spellings: Mapping[str, str]) -> str:
        cells = (f"{forms[n].format(identifier(spellings[n]))} AS {identifier(n)}" for n in shared)
        return f"(SELECT {', '.join([*cells, '1 AS warrant_one'])} FROM {rows} AS side) AS {_ALIAS}"

    old_names = {name: old[was].name for name, was in shared.items()}
    first, second = aligned(before, old_names), aligned(after, {n: new[n].name for n in shared})
    key = next((k for k in keys if k and shared.keys() >= set(k)), None)
    key = key or _unique_first_column(executor, list(shared), first, second)
    found = _compared(sides, first, second, list(shared), key)
    counts = ModelCounts(
        id,
        found.rows_before,
        found.rows_after,
        tuple(key),
        found.keys_added if key else found.added,
        found.keys_removed if key else found.removed,
        found.keys_kept,
        found.repeated_before if key else 0,
        found.repeated_after if key else 0,
        {name: count for name, count in found.changed.items() if count},
        bool(found.differing),
        new_columns=tuple(name for name in new if name not in shared),
        lost_columns=tuple(name for name in old if name not in shared.values()),
    )
    # Two sides that agree have already shown that they give the same rows twice.
    again = aligned(sides.rows(id, "again"), old_names) if counts.differs else ""
    if not again or (found.checksum or _checksum(sides, first)) == _checksum(sides, again):
        return counts
    noise = _compared(sides, first, again, list(shared), key)
    columns = tuple(name for name, count in noise.changed.items() if count)
    is_of_rows = noise.keys_added or noise.keys_removed or not columns
    return replace(counts, unsteady=("its rows",) if is_of_rows else columns)


def _compared(
    sides: Sides, before: str, after: str, columns: Sequence[str], key: Sequence[str]
) -> RowDiff:
    if key:
        row_hash = sides.row_hash.format(_ALIAS)
        return diff_by_unique_key(sides.executor, before, after, columns, key, row_hash)
    return diff_rows(sides.executor, before, after, columns)


def _checksum(sides: Sides, rows: str) -> int:
    """Equal for the same rows in any order."""
    [(total,)] = sides.executor.execute(f"SELECT sum({sides.row_hash.format(_ALIAS)}) FROM {rows}")
    return int(total or 0)


def _unique_first_column(executor: Executor, columns: list[str], *sides: str) -> list[str]:
    """A model with no tested key often leads with one."""
    repeats = [f"count(*) - count(DISTINCT {identifier(name)})" for name in columns[:1]]
    probes = {(side, measure): Probe(side, measure) for side in sides for measure in repeats}
    return [] if failing(executor, probes) else columns[:1]


def _form(old_type: str, new_type: str) -> str:
    """Return how a value is written so that the two types can be compared."""
    types = (old_type, new_type)
    is_alike = old_type == new_type or any(all(map(kind.fullmatch, types)) for kind in _COMPARABLE)
    if not is_alike or _WITHOUT_EQUALITY.match(old_type):
        return "CAST({} AS text)"
    # The last digits of a sum of floats depend on the order of its terms.
    is_float = any(map(_FLOAT.fullmatch, types))
    return "round(CAST({} AS double precision) * 1e9)" if is_float else "{}"
