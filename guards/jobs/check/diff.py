"""Every change between two projects, parents first, so that one can pass down through `*`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter
from typing import Final

from guards.core.changes import Change
from guards.core.errors import InputError
from guards.dbt.project import Model, Project, ancestors, descendants, edited, key_of
from guards.jobs.check.changes import changes_between, declared_renames, renames_between
from guards.sql.parsing import UnresolvedSqlError
from guards.sql.shape import Shape, Value, normalised, shape_of

Names = tuple[str, ...]

_SNAPSHOT_COLUMNS: Final = ("dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to")
_UNRENDERED: Final = (
    "its SQL needs dbt to render, and dbt could not: "
    "give compiled manifests with --base-manifest and --head-manifest"
)


@dataclass(frozen=True, slots=True)
class Comparison:
    """All that finding the changes depends on."""

    base: Project
    head: Project
    dialect: str = ""
    stored: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """The catalog's columns and types, by model. It may describe any commit, so it comes last."""
    renames: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """What the author declared, by the model's name."""
    altered: Sequence[Change] = ()
    """What migrations do to tables."""
    suspects: frozenset[str] = frozenset()
    """Models that may differ although their files do not, since a macro or a variable did."""


@dataclass(slots=True)
class Diff:
    changes: list[Change] = field(default_factory=list)
    """Each names its model by id."""
    old_types: dict[str, dict[str, str]] = field(default_factory=dict)
    """By a model's id and a column's name at the head."""
    gaps: dict[str, str] = field(default_factory=dict)
    """Why a model could not be compared, by its id."""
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

    def run(self) -> Diff:
        given, diff = self._given, self._diff
        touched = self._edited | {change.dataset for change in given.altered}
        scope = scope_of(given.base, given.head, touched)
        problems = {}
        for id in _parents_first(given.base, scope):
            shape, problems[id] = self._shape(given.base[id], diff.base)
            diff.base[id] = self._unaltered(id, shape)
        for id in sorted(scope - given.head.keys()):
            if given.base[id].kind not in ("source", "external"):
                diff.changes.append(Change(operation="drop", dataset=id, path=given.base[id].path))
        for id in _parents_first(given.head, scope):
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
        if problem and model.sql:
            # It may name what a parent lost. That is the parent's change, and is judged there.
            parents = {p: self._with_lost(p) for p in model.parents}
            after, problem = self._shape(model, parents)
            after = replace(after, sql=None)
        diff.head[id] = after
        path = model.path if id in self._edited else causes[0]
        if id in self._edited and (gap := self._gap(old, model, problem or base_problem)):
            diff.gaps[id] = gap
        elif id not in self._edited and problem and not base_problem:
            # Even an added column can do this: to one side of a union, or by clashing in a join.
            diff.gaps[id] = f"after the edit of {path}, {problem}"
        if not (old and before):
            return
        if model.kind != "source" and not old.ephemeral and (_lands(old) != _lands(model)):
            diff.changes.append(Change(operation="drop", dataset=id, path=path))
        if problem or base_problem:
            return
        declared = declared_renames(model.template) | dict(given.renames.get(model.name, {}))
        renames = self._renames(model, before, after, declared)
        after = diff.head[id] = replace(after, former_names={n: o for o, n in renames.items()})
        stored = given.stored.get(id, {})
        # The catalog's types serve a base whose SQL does not show its own.
        types = {name: each.type or stored.get(name, "") for name, each in before.columns.items()}
        diff.old_types[id] = {renames.get(name, name): kind for name, kind in types.items()}
        found = list(changes_between(id, path, before, after, types, given.dialect))
        diff.changes += found
        explains_it = any(change.operation in ("rename", "drop") for change in found)
        if old.branches != model.branches and not explains_it:
            diff.gaps[id] = "a conditional part of it changed, which only a run would show"
        kept = tuple(name for name in before.columns if name in after.columns)
        if kept != (order := tuple(name for name in after.columns if name in kept)):
            diff.reordered[id] = path, kept, order
        unlisted = [name for name in after.columns if name not in model.types]
        if model.kind == "model" and model.types and unlisted and not explains_it:
            diff.gaps[id] = f"its contract does not list {unlisted[0]}, so dbt will not build it"
        if _signature(before) != _signature(after):
            self._causes[id] = path

    def _renames(
        self, model: Model, before: Shape, after: Shape, declared: Mapping[str, str]
    ) -> dict[str, str]:
        if model.kind == "seed" and before.rows == after.rows:  # Only the header changed.
            pairs = zip(before.columns, after.columns, strict=False)
            declared = dict(pairs) | dict(declared)
        return renames_between(before, after, declared)

    def _gap(self, old: Model | None, model: Model, problem: str) -> str:
        if problem and old and old.sql and model.sql:
            try:
                dialect = self._given.dialect
                if normalised(old.sql, dialect) == normalised(model.sql, dialect):
                    return ""
            except UnresolvedSqlError:
                pass
        unknown = (
            id.removeprefix("external.")
            for id in model.parents
            if id.startswith("external.") and not self._given.stored.get(id)
            if not (old and id in old.parents)
        )
        if name := next(unknown, None):
            return f"it reads `{name}`, which neither the project nor the catalog has"
        return problem

    def _shape(self, model: Model, parents: Mapping[str, Shape]) -> tuple[Shape, str]:
        """Return the shape, or else the catalog's columns and the reason."""
        stored = self._given.stored.get(model.id, {})
        types = {name: stored.get(name, "") for name in model.columns or stored}
        rows = model.template + model.table * (model.kind == "source")
        shape = Shape({name: Value(name, type=kind) for name, kind in types.items()}, rows)
        if model.kind == "seed":
            shape = replace(shape, columns={n: Value("", type=kind) for n, kind in types.items()})
            if not model.columns:
                return shape, "a manifest does not show a seed's columns: compare with --base"
        elif model.is_query and model.sql is None:
            return shape, "it is not SQL" if model.path.endswith(".py") else _UNRENDERED
        elif model.sql is not None:
            inputs = {key_of(id): parents.get(id, Shape({})) for id in model.parents}
            try:
                shape = shape_of(model.sql, self._given.dialect, inputs)
            except UnresolvedSqlError as error:
                return shape, f"its SQL {error}"
        columns = dict(shape.columns)
        for name in columns.keys() & model.types.keys():
            value, kind = columns[name], model.types[name]
            columns[name] = Value(value.formula, (*value.casts, kind), kind)
        if model.kind == "snapshot":
            columns |= {name: Value(name) for name in _SNAPSHOT_COLUMNS}
        return replace(shape, columns=columns), ""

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


def _parents_first(project: Project, scope: set[str]) -> list[str]:
    graph = {id: project[id].parents for id in sorted(scope & project.keys())}
    try:
        return [id for id in TopologicalSorter(graph).static_order() if id in graph]
    except CycleError as error:
        raise InputError(f"`{error.args[1][0]}` depends on itself: break the cycle") from None


def _lands(model: Model) -> str:
    return "" if model.ephemeral else f"{model.place}.{model.table.lower()}"


def _signature(shape: Shape) -> list[tuple[str, str]]:
    return [(name, value.type) for name, value in shape.columns.items()]
