"""The statements that read the table, each with its edit or with why a person must make it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from guards.builders.fixtures.names import distinct_names, safe_name, short_name
from guards.builders.migration.migration import Migration, creates_view, dbt_call_of
from guards.builders.migration.sql.rewrite import Rewrite, rewrite
from guards.core.dependents import Dependent
from guards.core.snapshot import Asset
from guards.core.urns import name_of
from guards.dbt.jinja import has_jinja
from guards.dbt.template import rendered
from guards.sql.dialects import dialect_of
from guards.sql.mentions import mentions
from guards.sql.parsing import UnresolvedSqlError
from guards.sql.statement import Source


@dataclass(frozen=True, slots=True)
class Consumer:
    name: str
    """Safe as a file name, and no other consumer's."""
    title: str
    table: Asset | None
    """None for a file of the user's project that the catalog does not know."""
    source: Source
    compiled: Source | None = None
    """The catalog's compiled form of a template that only dbt can render."""
    project_path: str | None = None
    rewrite: Rewrite | None = None
    obstacle: str = ""
    view: Asset | None = None
    """The view that its SQL defines, unless dbt builds that."""

    @property
    def is_postgres_view(self) -> bool:
        return self.view is not None and self.view.platform == "postgres"

    @property
    def path(self) -> str:
        return f"2_migrate/{self.name}.sql"

    @property
    def undo_path(self) -> str:
        return f"rollback/undo_migrate/{self.name}.sql"


def consumers_of(migration: Migration) -> list[Consumer]:
    """Leave out those that need no edit."""
    if migration.obstacle:
        return []
    known = [each for each in _in_catalog(migration) if not _follows(each, migration)]
    candidates = [*known, *_in_project_alone(migration, {c.project_path for c in known})]
    found = [edited for each in candidates if (edited := _with_edit(each, migration))]
    if migration.type_to_restore or not migration.keeps_name:
        found += _unexplained(migration, known, found)
    names = distinct_names(consumer.name for consumer in found)
    return [replace(consumer, name=name) for consumer, name in zip(found, names, strict=True)]


def following_views(migration: Migration) -> list[Consumer]:
    """Return the views that need no script, each with its SQL as the contract leaves it."""
    views = (each for each in _in_catalog(migration) if _follows(each, migration))
    return [_with_edit(each, migration) or each for each in views]


def _follows(consumer: Consumer, migration: Migration) -> bool:
    """PostgreSQL's views follow a rename, and the contract of a retype creates them again."""
    return bool(migration.is_postgres_table and migration.new and consumer.is_postgres_view)


def live_view(view: Asset, migration: Migration) -> Dependent | None:
    return migration.live.view(name_of(view.urn)) if migration.live else None


def tables_that_read(migration: Migration) -> list[Asset]:
    """Even a clear one may need an edit: a new column can make its names ambiguous."""
    tables, members = migration.tables, {member.urn for member in migration.members}
    downstream = {t.urn: t for e in migration.change.impact.assets if (t := tables.of(e.urn)).sql}
    return [
        table
        for urn, table in sorted(downstream.items())
        if urn != migration.urn and members & {*table.inputs, *tables.mentioned_in(table)}
    ]


def _in_catalog(migration: Migration) -> Iterator[Consumer]:
    project = migration.project
    for table in tables_that_read(migration):
        members = [migration.snapshot.assets[urn] for urn in migration.tables.members(table.urn)]
        dialect = migration.tables.dialect(table)
        # What dbt builds is edited in dbt, whatever the warehouse records for it.
        node = next((m for m in members if m.platform == "dbt"), None)
        call = dbt_call_of(node) if node else ("",)
        path = project.model_path(call[1]) if project and call[0] == "ref" else None
        if node and call[0] == "ref" and (node.sql or path):
            sql = node.sql[0] if node.sql else table.sql[0]
            text = project.files[path] if project and path else sql.template or sql.text
            # The catalog's compiled form says nothing about a file that has since been edited.
            is_current = sql.template.split() == text.split() and not has_jinja(sql.text)
            is_needed = rendered(text, dialect) is None
            compiled = Source(sql.text, dialect) if is_current and is_needed else None
            name = safe_name(call[1], "model")
            yield Consumer(name, node.title, table, Source(text, dialect, True), compiled, path)
            continue
        name = safe_name(short_name(table) if table.kind == "dataset" else table.name, "query")
        view = next(filter(_is_view, members), None)
        # A catalog may hold the same definition again as a logged statement.
        for sql in view.sql[:1] if view and view.platform == "postgres" else table.sql:
            yield Consumer(name, table.title, table, Source(sql.text, dialect), view=view)


def _is_view(asset: Asset) -> bool:
    is_named_so = any("view" in each.lower() for each in asset.subtypes)
    return bool(dialect_of(asset.platform) and asset.sql) and (is_named_so or creates_view(asset))


def _in_project_alone(migration: Migration, taken: set[str | None]) -> Iterator[Consumer]:
    project = migration.project
    if project is None:
        return
    own = project.model_path(migration.dbt_call[1]) if migration.dbt_call[0] == "ref" else None
    for path, text in sorted(project.files.items()):
        if path.endswith(".sql") and path not in taken and path != own:
            name = safe_name(path.split("/")[-1].removesuffix(".sql"), "model")
            source = Source(text, migration.dialect, is_template=True)
            yield Consumer(name, path, None, source, project_path=path)


def _with_edit(consumer: Consumer, migration: Migration) -> Consumer | None:
    source, compiled, old = consumer.source, consumer.compiled, migration.old
    hides_uses = bool(
        compiled and len(mentions(compiled.text, old)) > len(mentions(source.text, old))
    )
    resolve = partial(migration.resolve, consumer.table)
    try:
        edit = rewrite(source, migration, resolve, hides_uses=hides_uses)
    except UnresolvedSqlError as error:
        may_read = consumer.table or mentions(source.text, old) or "*" in source.text
        return replace(consumer, obstacle=f"its SQL {error}") if may_read else None
    if (
        edit
        and not _follows(consumer, migration)
        and (reason := _not_replaced(consumer, migration))
    ):
        return replace(consumer, obstacle=reason)
    if edit and edit.emptied and (reader := _depends_on_values(consumer, migration)):
        reason = f"{reader} joins, filters or groups on what it passes on, so NULL cannot stand in"
        return replace(consumer, obstacle=reason)
    return replace(consumer, rewrite=edit) if edit else None


def _not_replaced(consumer: Consumer, migration: Migration) -> str:
    if not (consumer.view and consumer.is_postgres_view):
        return ""
    live = live_view(consumer.view, migration)
    kinds = [*consumer.view.subtypes, live.kind if live else ""]
    if any("materialized" in kind.lower() for kind in kinds):
        return "a materialized view changes only by being dropped, with all that is built on it"
    return ""


def _unexplained(
    migration: Migration, known: Sequence[Consumer], found: Sequence[Consumer]
) -> list[Consumer]:
    """Finding nothing to edit does not clear an asset that the verdict counts as a reader."""
    direct = {e.urn for e in migration.change.impact.consumers("exposed") if e.via == "direct"}
    direct -= {consumer.table.urn for consumer in found if consumer.table}
    members = {member.urn for member in migration.members}
    reason = "the catalog says that it reads the column, but no use of it was found in its SQL"
    left = {
        each.table.urn: replace(each, obstacle=reason)
        for each in known
        if each.table and each.table.urn in direct and members.intersection(each.table.inputs)
    }
    return list(left.values())


def _depends_on_values(consumer: Consumer, migration: Migration) -> str:
    """Return an asset behind the consumer whose rows an emptied column would silently change."""
    tables, exposed = migration.tables, migration.change.impact.consumers("exposed")
    affected = {(tables.of(e.urn).urn, name.lower()) for e in exposed for name in e.columns}
    own = set(tables.members(consumer.table.urn)) if consumer.table else set()
    for entry in (e for e in exposed if e.urn not in own and own.intersection(e.path)):
        table = tables.of(entry.urn)
        for sql in table.sql:
            try:
                if tables.read_sql(table, sql.text).rows & affected:
                    return entry.name
            except UnresolvedSqlError:
                continue  # The brief lists it for its owner.
    return ""
