"""How the table itself changes: by ALTER TABLE, by its SQL, or at a person's hands."""

from dataclasses import dataclass
from typing import Final, Literal

from guards.builders.migration.migration import Migration
from guards.builders.migration.postgres import postgres_stages
from guards.builders.migration.scripts import NoScriptError, Stages
from guards.builders.migration.sql.alter import alter_stages
from guards.builders.migration.sql.definition import definition_stages
from guards.sql.parsing import UnresolvedSqlError
from guards.sql.statement import Source

# By DataHub's subtype.
_NOT_ALTERED: Final = {
    "dynamic table": "a dynamic table changes only by its query, and takes no ALTER or UPDATE",
    "snowflake stream": "a stream has its source's columns, so the change is one of that source",
    "sharded table": "it stands for many tables, one a day, and each must be changed",
    "bigquery table snapshot": "a snapshot is read-only",
}


@dataclass(frozen=True, slots=True)
class Route:
    kind: Literal["table", "model", "view", "by_hand"]
    stages: Stages | None = None
    reason: str = ""
    """Why it is left to a person."""
    project_path: str | None = None
    """The model's file in the user's project."""


def route_of(migration: Migration) -> Route:
    if migration.obstacle:
        return Route("by_hand", reason=migration.obstacle)
    if not migration.is_staged and (reason := _why_no_script(migration)):
        return Route("by_hand", reason=reason)
    try:
        if migration.dbt_call[0] == "ref":
            return _model(migration)
        if migration.is_view:
            return _view(migration)
        return _table(migration)
    except UnresolvedSqlError as error:
        return Route("by_hand", reason=f"the table's own SQL {error}")
    except NoScriptError as error:
        return Route("by_hand", reason=str(error))


def _table(migration: Migration) -> Route:
    if not migration.facts.can_alter or any("external" in kind for kind in migration.kinds):
        raise NoScriptError(
            "whether its columns can be filled and dropped in place depends on its storage"
        )
    if kinds := sorted(migration.kinds & _NOT_ALTERED.keys()):
        raise NoScriptError(_NOT_ALTERED[kinds[0]])
    mapping = migration.stored.properties.get("delta.columnMapping.mode", "none")
    loses_column = migration.is_staged or migration.operation == "add"  # An add, when undone.
    if loses_column and migration.facts.drops_need_column_mapping and mapping == "none":
        raise NoScriptError(
            "a column can be dropped only with delta.columnMapping.mode set, which the catalog "
            "does not show, and which older readers of the table cannot follow"
        )
    is_described = migration.is_postgres_table and migration.live and migration.is_staged
    if loses_column and not (migration.old_type or is_described):
        raise NoScriptError("the column's type cannot be read as SQL")
    stages = postgres_stages if migration.is_postgres_table else alter_stages
    return Route("table", stages(migration))


def _why_no_script(migration: Migration) -> str:
    if migration.dbt_call[0] == "ref":
        return "dbt builds it, so the change is an edit of the dbt project"
    if migration.is_view or migration.operation == "recompute":
        return "the change is an edit of the SQL that defines it"
    if migration.operation == "rename":
        return "its readers and writers must switch with it, and Warrant rewrites no table's name"
    if migration.operation == "require" and migration.is_required:
        return "the catalog has the column as NOT NULL already, so there may be nothing to do"
    if migration.operation == "require" and not migration.facts.has_set_not_null:
        return "this warehouse has no SET NOT NULL"
    return ""


def _model(migration: Migration) -> Route:
    if built := migration.kinds & {"seed", "snapshot"}:
        return Route("by_hand", reason=f"it is a dbt {min(built)}, which no model's SQL defines")
    project, node = migration.project, migration.dbt_node
    path = project.model_path(migration.dbt_call[1]) if project else None
    recorded = [sql.template or sql.text for sql in node.sql] if node else []
    text = project.files[path] if project and path else next(iter(recorded), "")
    if not text:
        raise UnresolvedSqlError("is not in the catalog: give --project-dir")
    stages = definition_stages(Source(text, migration.dialect, is_template=True), migration)
    return Route("model", stages, project_path=path)


def _view(migration: Migration) -> Route:
    if not migration.facts.can_shrink_views or any("materialized" in k for k in migration.kinds):
        reason = "this view loses a column only by being dropped, with all that is built on it"
        return Route("by_hand", reason=reason)
    if len(migration.stored.sql) != 1:
        raise UnresolvedSqlError("is not in the catalog")
    source = Source(migration.stored.sql[0].text, migration.dialect)
    return Route("view", definition_stages(source, migration))
