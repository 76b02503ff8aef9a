"""What the counts of a data diff show, as a table, as a check and as grounds for the verdict."""

from collections.abc import Iterator
from typing import Final

from guards.core.case import ReportTable
from guards.core.verdict import Check
from guards.core.words import counted, listed
from guards.dbt.project import Project, descendants
from guards.jobs.check.data.counts import DataDiff, ModelCounts
from guards.jobs.check.diff import Diff

CHANGED_VALUES: Final = "changed values"
BETWEEN_NOTES: Final = "; "
_HEADER: Final = ("model", "rows", "key", "added", "removed", CHANGED_VALUES)


def settled_by(data: DataDiff) -> dict[str, str]:
    """Return why, for each model that real data shows to be the same. No rows show nothing."""
    return {
        each.model: f"settled by the data: no difference in {counted(each.rows_before, 'real row')}"
        for each in data.models
        if data.is_real and each.rows_before and not (each.differs or each.lost_columns)
    }


def surprises(data: DataDiff, diff: Diff, head: Project) -> Iterator[tuple[str, str]]:
    """Yield each model that did what the comparison of its SQL did not foresee, with why."""
    foreseen = descendants({*(c.dataset for c in diff.changes), *diff.gaps, *diff.reordered}, head)
    for each in data.models:
        if each.fails and not each.is_refused and each.model not in diff.refusals:
            yield each.model, each.problem
        elif data.is_real and each.differs and not each.unsteady and each.model not in foreseen:
            yield each.model, "its SQL seems to mean the same, and yet its real rows differ"
            foreseen |= descendants([each.model], head)


def table_of(data: DataDiff, head: Project) -> ReportTable:
    rows = tuple((head[each.model].name, *_cells(each, data)) for each in data.models)
    return ReportTable(f"Data diff, on {data.ran_on}", _HEADER, rows)


def check_of(data: DataDiff, head: Project) -> Check:
    if left := [head[each.model].name for each in data.models if each.problem]:
        return Check("data diff", "not_run", f"{listed(left)} could not be compared", data.ran_on)
    differing = sum(each.differs for each in data.models)
    detail = f"{counted(len(data.models), 'model')} compared, {differing:,} with a difference"
    return Check("data diff", "pass", detail, data.ran_on)


def _cells(counts: ModelCounts, data: DataDiff) -> tuple[str, ...]:
    if counts.problem:
        return "", "", "", "", f"not compared: {counts.problem}"
    if counts.rows_before is None:
        return f"{counts.rows_after:,}", "", "", "", "a new model"
    rows = f"{counts.rows_before:,} → {counts.rows_after:,}"
    key = ", ".join(counts.key) or "whole row"
    return (
        rows,
        key,
        f"{counts.added:,}",
        f"{counts.removed:,}",
        BETWEEN_NOTES.join(_notes(counts, data)),
    )


def _notes(counts: ModelCounts, data: DataDiff) -> Iterator[str]:
    if counts.unsteady:
        yield f"not deterministic: two runs of the base differ in {listed(counts.unsteady)}"
    for name, count in sorted(counts.changed.items(), key=lambda pair: -pair[1]):
        if name not in counts.unsteady:
            yield f"{name} {_share(count, counts.kept)} ({count:,})"
    if counts.repeated_before or counts.repeated_after:
        yield f"repeated keys {counts.repeated_before:,} → {counts.repeated_after:,}"
    if not (counts.rows_before or counts.rows_after):
        yield "no rows, which shows nothing"
    elif not counts.differs:
        yield "no difference" if data.is_real else "no difference on these rows"
    for word, names in (("new", counts.new_columns), ("lost", counts.lost_columns)):
        if names:
            yield f"{word}: {listed(names)}"


def _share(count: int, total: int) -> str:
    share = count / total
    return "<0.1%" if share < 0.001 else f"{share:.1%}".replace(".0%", "%")
