"""The shape of each model of a project, from its SQL and its parents' shapes."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from typing import Final

from guards.core.errors import InputError
from guards.dbt.project import Model, Project, ancestors, key_of
from guards.sql.parsing import UnresolvedSqlError
from guards.sql.shape import shape_of
from guards.sql.shape_types import Shape, Value

Columns = Mapping[str, Mapping[str, str]]
"""By a model's id, the type of each column under its lower-case name."""

SNAPSHOT_COLUMNS: Final = ("dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to")
_UNRENDERED: Final = "give compiled manifests with --base-manifest and --head-manifest"


class Shapes:
    """Each is worked out once, and only when it is asked for."""

    def __init__(
        self, project: Project, dialect: str, stored: Columns, *, inlines: bool = False
    ) -> None:
        """With `inlines`, formulas reach back to the sources, as if all were one query."""
        self._project, self._dialect, self._stored = project, dialect, stored
        self._inlines = inlines
        self._found: dict[str, Shape] = {}

    def of(self, id: str) -> Shape:
        if id not in self._found:
            for each in parents_first(self._project, ancestors([id], self._project)):
                if each not in self._found:
                    self._found[each] = self._find(self._project[each])
        return self._found.get(id, Shape({}))

    def _find(self, model: Model) -> Shape:
        stored = self._stored.get(model.id, {})
        shape, problem = model_shape(model, self._found, self._dialect, stored)
        can_inline = model.kind == "model" and model.is_query and not problem
        return replace(shape, is_inlined=self._inlines and can_inline)


def model_shape(
    model: Model, parents: Mapping[str, Shape], dialect: str, stored: Mapping[str, str]
) -> tuple[Shape, str]:
    """Return the shape, or else the `stored` columns and the reason."""
    types = {name: stored.get(name, "") for name in model.columns or stored}
    rows = model.template + (model.table if model.kind == "source" else "")
    shape = Shape({name: Value(name, type=kind) for name, kind in types.items()}, rows)
    if model.kind == "seed":
        shape = replace(shape, columns={n: Value("", type=kind) for n, kind in types.items()})
        if not model.columns:
            return shape, "a manifest does not show a seed's columns: compare with --base"
    elif model.is_query and model.sql is None:
        return shape, why_unrendered(model)
    elif model.sql is not None:
        inputs = {key_of(id): parents.get(id, Shape({})) for id in model.parents}
        try:
            shape = shape_of(model.sql, dialect, inputs)
        except UnresolvedSqlError as error:
            return shape, f"its SQL {error}"
    columns = dict(shape.columns)
    for name in columns.keys() & model.types.keys():
        value, kind = columns[name], model.types[name]
        columns[name] = Value(value.formula, (*value.casts, kind), kind)
    if model.kind == "snapshot":  # It keeps every version of a row, so its query's keys repeat.
        columns |= {name: Value(name) for name in SNAPSHOT_COLUMNS}
    # An incremental model holds the rows of many runs.
    own = () if model.kind == "snapshot" or model.is_incremental else shape.keys
    return replace(shape, columns=columns, keys=(*map(frozenset, model.tested_keys), *own)), ""


def why_unrendered(model: Model) -> str:
    if model.path.endswith(".py"):
        return "it is not SQL"
    return f"its SQL needs dbt to render, and {model.render_error or f'dbt has not: {_UNRENDERED}'}"


def parents_first(project: Project, ids: Iterable[str]) -> list[str]:
    graph = {id: project[id].parents for id in sorted(project.keys() & set(ids))}
    try:
        return [id for id in TopologicalSorter(graph).static_order() if id in graph]
    except CycleError as error:
        raise InputError(f"`{error.args[1][0]}` depends on itself: break the cycle") from None
