"""What dbt must build again once the pull request is merged."""

from guards.dbt.project import Model, descendants, edited
from guards.jobs.check.diff import Comparison, Diff
from guards.sql.parsing import UnresolvedSqlError
from guards.sql.shape import normalised


def built_otherwise(comparison: Comparison) -> set[str]:
    """Return the head's models that are new, or that differ in more than layout and comments."""
    base, head = comparison.base, comparison.head
    touched = (edited(base, head) | comparison.suspects) & head.keys()
    return {id for id in touched if _differs(base.get(id), head[id], comparison.dialect)}


def selector(comparison: Comparison) -> list[str]:
    """Return the arguments of `--select`: each changed model that no other one leads to."""
    head = comparison.head
    altered = (each.dataset for each in comparison.altered if each.dataset.startswith("source."))
    changed = built_otherwise(comparison).union(altered) & head.keys()
    behind = descendants((id for id, m in head.items() if changed.intersection(m.parents)), head)
    return sorted(f"{_selected(head[id])}+" for id in changed - behind)


def needing_full_refresh(comparison: Comparison, diff: Diff) -> list[str]:
    """Return the incremental models and the seeds whose stored table no longer fits."""
    changed = {each.dataset for each in diff.changes} | diff.gaps.keys()
    names = []
    for id in sorted(diff.base.keys() & diff.head.keys()):
        model = comparison.head[id]
        is_reshaped = list(diff.base[id].columns) != list(diff.head[id].columns)
        is_kept = model.is_incremental or model.kind == "seed"
        if (is_kept and is_reshaped) or (model.is_incremental and id in changed):
            names.append(model.name)
    return names


def _differs(old: Model | None, new: Model, dialect: str) -> bool:
    if not (new.is_query or new.kind == "seed"):
        return bool(old and new.kind == "source")
    if not (old and old.sql and new.sql):
        return True
    settings = [(m.table, m.place, m.types, m.ephemeral, m.branches) for m in (old, new)]
    try:
        queries = [normalised(sql, dialect).sql(comments=False) for sql in (old.sql, new.sql)]
    except UnresolvedSqlError:
        return old.sql != new.sql
    return settings[0] != settings[1] or queries[0] != queries[1]


def _selected(model: Model) -> str:
    return f"source:{model.id.split('.', 2)[2]}" if model.kind == "source" else model.name
