"""Every change between two projects, parents first, so that one can pass down through `*`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Final

from guards.core.changes import Change
from guards.dbt.lines import line_of_edit
from guards.dbt.project import Model, Project, ancestors, descendants, edited
from guards.dbt.shapes import Columns, Shapes, model_shape, parents_first
from guards.jobs.check.changes import (
    as_before_where_alike,
    changes_between,
    declared_renames,
    renames_between,
    unseen_macro_edit,
    why_incomparable,
)
from guards.jobs.check.refusals import (
    Refusal,
    refusal_for,
    syntax_error,
    unknown_ref,
    unlisted_in_contract,
)
from guards.sql.parsing import UnresolvedSqlError
from guards.sql.relations import UNLISTED, Fault
from guards.sql.shape import normalised
from guards.sql.shape_types import Shape, Value

Names = tuple[str, ...]

_ROW_WORDS: Final = ("where", "join", "group", "having", "qualify", "distinct", "limit", "union")


@dataclass(frozen=True, slots=True)
class Comparison:
    """All that finding the changes depends on."""

    base: Project
    head: Project
    dialect: str = ""
    stored: Columns = field(default_factory=dict)
    """The catalog's columns and types, by model. It may describe any commit, so it comes last."""
    renames: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """What the author declared, by the model's name."""
    altered: Sequence[Change] = ()
    """What migrations do to tables."""
    suspects: frozenset[str] = frozenset()
    """Models that may differ although their files do not, since a macro or a variable did."""
    is_past: bool = False
    """The head is an earlier commit, whose tables may have had columns that the catalog lacks."""
    has_packages: bool = True
    """A `ref` may mean a model that is not among the project's own files."""


@dataclass(slots=True)
class Diff:
    changes: list[Change] = field(default_factory=list)
    """Each names its model by id."""
    old_types: dict[str, dict[str, str]] = field(default_factory=dict)
    """By a model's id and a column's name at the head."""
    gaps: dict[str, str] = field(default_factory=dict)
    """Why a model could not be compared, by its id."""
    refusals: dict[str, Refusal] = field(default_factory=dict)
    """Why a model cannot run at the head, by its id."""
    reordered: dict[str, tuple[str, Names, Names]] = field(default_factory=dict)
    """By a model's id: the edited file, and the columns that stay, in their old and new order."""
    base: dict[str, Shape] = field(default_factory=dict)
    head: dict[str, Shape] = field(default_factory=dict)


def scope_of(base: Project, head: Project, touched: Iterable[str]) -> set[str]:
    """Return the models that the touched ones can affect, and all that those are built from."""
    return ancestors(descendants(touched, base, head), base, head) & {*base, *head}


def find_changes(comparison: Comparison) -> Diff:
    return _Differ(comparison).run()


class _Differ:
    def __init__(self, comparison: Comparison) -> None:
        self._given = comparison
        self._diff = Diff()
        self._edited = edited(comparison.base, comparison.head) | comparison.suspects
        self._causes: dict[str, str] = {}
        """For each model whose columns moved, the edited file that moved them."""
        sides, dialect = (comparison.base, comparison.head), comparison.dialect
        self._without_catalog = [Shapes(side, dialect, {}) for side in sides]
        self._inlined = [Shapes(side, dialect, comparison.stored, inlines=True) for side in sides]

    def run(self) -> Diff:
        given, diff = self._given, self._diff
        touched = self._edited | {change.dataset for change in given.altered}
        scope = scope_of(given.base, given.head, touched)
        problems = {}
        for id in parents_first(given.base, scope):
            shape, problems[id] = self._shape(given.base[id], diff.base)
            diff.base[id] = self._unaltered(id, shape)
        for id in sorted(scope - given.head.keys()):
            if given.base[id].kind not in ("source", "external"):
                diff.changes.append(Change(operation="drop", dataset=id, path=given.base[id].path))
        for id in parents_first(given.head, scope):
            self._compare(given.head[id], problems.get(id, ""))
        diff.changes += given.altered
        return diff

    def _compare(self, model: Model, base_problem: str) -> None:
        given, diff, id = self._given, self._diff, model.id
        old, before = given.base.get(id), diff.base.get(id)
        causes = [self._causes[parent] for parent in model.parents if parent in self._causes]
        if before and id not in self._edited and not causes:
            diff.head[id] = self._altered(id, before)
            return
        after, problem = self._shape(model, diff.head)
        if after.faults:
            # It may name what a parent lost. That is the parent's change, and is judged there.
            after, problem = self._shape(model, {p: self._with_lost(p) for p in model.parents})
            after = replace(after, sql=None)
        diff.head[id] = after
        path = model.path if id in self._edited else causes[0]
        if id in self._edited and self._settle_syntax(model, problem, base_problem):
            return
        if id in self._edited and (gap := self._gap(old, model, problem or base_problem)):
            diff.gaps[id] = gap
        elif id not in self._edited and problem and not base_problem:
            diff.gaps[id] = f"after the edit of {path}, {problem}"
        if old and model.kind != "source" and not old.ephemeral and _lands(old) != _lands(model):
            diff.changes.append(Change(operation="drop", dataset=id, path=path))
        if self._is_refused(model, path) or problem or base_problem or not (old and before):
            return
        if doubt := why_incomparable(before, after):
            diff.gaps[id] = doubt
        else:
            self._find_changes(old, model, path)
        if _signature(before) != _signature(after):
            self._causes[id] = path

    def _settle_syntax(self, model: Model, problem: str, base_problem: str) -> bool:
        """Refuse a new syntax error. Where one is mended, only the catalog shows what was there."""
        given, diff, id = self._given, self._diff, model.id
        old = given.base.get(id)
        was_refused = bool(old and base_problem and syntax_error(None, old, given.dialect))
        if problem and not was_refused and (refusal := syntax_error(old, model, given.dialect)):
            diff.refusals[id] = refusal
            return True
        if problem or not was_refused or diff.head[id].faults:
            return False
        known = () if given.is_past or UNLISTED in diff.head[id].columns else diff.base[id].columns
        lost = (name for name in known if name not in diff.head[id].columns)
        diff.changes += (
            Change(operation="drop", dataset=id, column=c, path=model.path) for c in lost
        )
        return True

    def _is_refused(self, model: Model, path: str) -> bool:
        """Record why the head cannot run. What the base has too is not this change's doing."""
        given, diff, id = self._given, self._diff, model.id
        old, known = given.base.get(id), diff.base.get(id, Shape({}))
        if id in self._edited and (refusal := unknown_ref(old, model, given.stored)):
            if given.has_packages:
                diff.gaps[id] = refusal.reason
            else:
                diff.gaps.pop(id, None)
                diff.refusals[id] = refusal
            return True
        for fault in diff.head[id].faults:
            is_certain = _is_among(fault, self._without_catalog[1].of(id))
            if _is_among(fault, known):
                if is_certain and id in self._edited:
                    diff.gaps[id] = f"its SQL {fault._replace(line=0)}, as it did in the base"
            elif is_certain or not given.is_past:
                diff.refusals[id] = refusal_for(fault, old, model, path, is_certain=is_certain)
                return True
        return False

    def _find_changes(self, old: Model, model: Model, path: str) -> None:
        given, diff, id = self._given, self._diff, model.id
        before, after = diff.base[id], diff.head[id]
        declared = declared_renames(model.template) | dict(given.renames.get(model.name, {}))
        renames = self._renames(model, before, after, declared)
        after = diff.head[id] = replace(after, former_names={n: o for o, n in renames.items()})
        stored = given.stored.get(id, {})
        # The catalog's types serve a base whose SQL does not show its own.
        types = {name: each.type or stored.get(name, "") for name, each in before.columns.items()}
        diff.old_types[id] = {renames.get(name, name): kind for name, kind in types.items()}
        found = list(changes_between(id, path, before, after, types, given.dialect))
        # Logic may only have moved between models. A migration gives a source's names new meanings.
        if found and model.is_query and not given.altered:
            alike = as_before_where_alike(before, after, *(side.of(id) for side in self._inlined))
            found = list(changes_between(id, path, before, alike, types, given.dialect))
        if before.faults and not after.faults:
            # What never ran has no readers, and gave no values to compare with.
            unsound = self._without_catalog[0].of(id).unsound
            found = [
                each
                for each in found
                if (each.column or "") not in unsound
                or (each.operation in ("drop", "rename") and each.column in stored)
            ]
        for each in found:
            words = (each.to or "", each.column) if each.column else _ROW_WORDS
            line = line_of_edit(old, model, *words) if path == model.path else None
            diff.changes.append(each.model_copy(update={"line": line}))
        explains_it = any(change.operation in ("rename", "drop") for change in found)
        if old.branches != model.branches and not explains_it:
            diff.gaps[id] = "a conditional part of it changed, which only a run would show"
        if given.dialect != "duckdb" and not found and (macro := unseen_macro_edit(old, model)):
            diff.gaps[id] = (
                f"{macro} changed in a part that dbt leaves out when it renders for DuckDB"
            )
        kept = tuple(name for name in before.columns if name in after.columns)
        if kept != (order := tuple(name for name in after.columns if name in kept)):
            diff.reordered[id] = path, kept, order
        if not explains_it and (refusal := unlisted_in_contract(old, model, after)):
            diff.refusals[id] = refusal

    def _renames(
        self, model: Model, before: Shape, after: Shape, declared: Mapping[str, str]
    ) -> dict[str, str]:
        if model.kind == "seed" and before.rows == after.rows:  # Only the header changed.
            pairs = zip(before.columns, after.columns, strict=False)
            declared = dict(pairs) | dict(declared)
        return renames_between(before, after, declared)

    def _gap(self, old: Model | None, model: Model, problem: str) -> str:
        if problem and old and old.sql and model.sql:
            if (old.template, old.sql, old.macros) == (model.template, model.sql, model.macros):
                return ""
            try:
                dialect = self._given.dialect
                if normalised(old.sql, dialect) == normalised(model.sql, dialect):
                    return ""
            except UnresolvedSqlError:
                pass
        return problem

    def _shape(self, model: Model, parents: Mapping[str, Shape]) -> tuple[Shape, str]:
        given = self._given
        # A test that is added or removed changes no rows, so both sides go by the head's.
        tested = replace(model, tests=given.head.get(model.id, model).tests)
        return model_shape(tested, parents, given.dialect, given.stored.get(model.id, {}))

    def _with_lost(self, id: str) -> Shape:
        before, after = (side.get(id, Shape({})) for side in (self._diff.base, self._diff.head))
        return replace(after, columns={**before.columns, **after.columns})

    def _unaltered(self, id: str, shape: Shape) -> Shape:
        """The catalog may already describe the table as the migrations leave it."""
        columns = shape.columns
        for found in reversed(self._moves(id, shape)):
            old = found.column or ""
            if found.operation == "drop":
                columns = {**columns, old: columns.get(old, Value(old))}
            elif old not in columns:
                columns = {old if name == found.to else name: v for name, v in columns.items()}
        return replace(shape, columns=columns)

    def _altered(self, id: str, shape: Shape) -> Shape:
        for found in self._moves(id, shape):
            old, columns, former = found.column or "", dict(shape.columns), dict(shape.former_names)
            value = columns.pop(old, Value(old))
            if found.to:
                columns[found.to], former[found.to] = value, old
            shape = replace(shape, columns=columns, former_names=former)
            self._causes[id] = found.path or ""
        return shape

    def _moves(self, id: str, shape: Shape) -> list[Change]:
        """The columns that migrations rename or drop, in a table whose columns are known."""
        altered = self._given.altered if shape.columns else ()
        own = (each for each in altered if each.dataset == id and each.column)
        return [each for each in own if each.operation in ("rename", "drop")]


def _is_among(fault: Fault, shape: Shape) -> bool:
    return any((each.kind, each.name) == (fault.kind, fault.name) for each in shape.faults)


def _lands(model: Model) -> str:
    return "" if model.ephemeral else f"{model.place}.{model.table.lower()}"


def _signature(shape: Shape) -> list[tuple[str, str]]:
    return [(name, value.type) for name, value in shape.columns.items()]
