"""How the table itself changes: by ALTER TABLE, by its SQL, or at a person's hands."""

from dataclasses import dataclass
from typing import Literal

from guards.builders.migration.migration import Migration, Stages
from guards.builders.migration.sql.alter import alter_stages
from guards.builders.migration.sql.definition import definition_stages
from guards.sql.parsing import UnresolvedSqlError
from guards.sql.statement import Source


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
    kinds = {subtype.lower() for member in migration.members for subtype in member.subtypes}
    is_view = any("view" in kind for kind in kinds) or _creates_view(migration)
    if not migration.is_staged and (reason := _why_no_script(migration, is_view=is_view)):
        return Route("by_hand", reason=reason)
    try:
        if migration.dbt_call[0] == "ref":
            return _model(migration, kinds)
        if is_view:
            return _view(migration, kinds)
    except UnresolvedSqlError as error:
        return Route("by_hand", reason=f"the table's own SQL {error}")
    if not migration.facts.can_alter or any("external" in kind for kind in kinds):
        reason = "whether its columns can be filled and dropped in place depends on its storage"
        return Route("by_hand", reason=reason)
    if not migration.old_type and (migration.is_staged or migration.operation == "add"):
        return Route("by_hand", reason="the column's type cannot be read as SQL")
    return Route("table", alter_stages(migration))


def _why_no_script(migration: Migration, *, is_view: bool) -> str:
    if migration.dbt_call[0] == "ref":
        return "dbt builds it, so the change is an edit of the dbt project"
    if is_view or migration.operation == "recompute":
        return "the change is an edit of the SQL that defines it"
    if migration.operation == "rename":
        return "its readers and writers must switch with it, and Warrant rewrites no table's name"
    if migration.operation == "require" and migration.is_required:
        return "the catalog has the column as NOT NULL already, so there may be nothing to do"
    if migration.operation == "require" and not migration.facts.has_set_not_null:
        return "this warehouse has no SET NOT NULL"
    return ""


def _model(migration: Migration, kinds: set[str]) -> Route:
    if built := kinds & {"seed", "snapshot"}:
        return Route("by_hand", reason=f"it is a dbt {min(built)}, which no model's SQL defines")
    project, node = migration.project, migration.dbt_node
    path = project.model_path(migration.dbt_call[1]) if project else None
    recorded = [sql.template or sql.text for sql in node.sql] if node else []
    text = project.files[path] if project and path else next(iter(recorded), "")
    if not text:
        raise UnresolvedSqlError("is not in the catalog: give --project-dir")
    stages = definition_stages(Source(text, migration.dialect, is_template=True), migration)
    return Route("model", stages, project_path=path)


def _view(migration: Migration, kinds: set[str]) -> Route:
    if not migration.facts.can_shrink_views or any("materialized" in k for k in kinds):
        reason = "this view loses a column only by being dropped, with all that is built on it"
        return Route("by_hand", reason=reason)
    if len(migration.stored.sql) != 1:
        raise UnresolvedSqlError("is not in the catalog")
    source = Source(migration.stored.sql[0].text, migration.dialect)
    return Route("view", definition_stages(source, migration))


def _creates_view(migration: Migration) -> bool:
    """With no subtype to go by, SQL that is a bare query or says VIEW defines one."""
    openings = (sql.text.lower().split()[:8] for sql in migration.stored.sql)
    says_view = any("view" in words or words[:1] in (["select"], ["with"]) for words in openings)
    return says_view and not migration.stored.subtypes
