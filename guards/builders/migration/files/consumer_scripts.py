"""Each rewritten consumer's file. A view's is a statement that can be run as it stands."""

from guards.builders.migration.consumers import Consumer, live_view
from guards.builders.migration.migration import Migration
from guards.builders.migration.postgres.views import view_script
from guards.builders.migration.sql.views import replacing_view
from guards.core.urns import name_of
from guards.sql.dialects import facts_of
from guards.sql.parsing import UnresolvedSqlError
from guards.sql.spelling import in_comment, sql_name
from guards.sql.statement import Source


def consumer_files(consumer: Consumer, migration: Migration) -> dict[str, str]:
    assert consumer.rewrite
    text, dialect, view = consumer.rewrite.text, consumer.source.dialect, consumer.view
    if view is None:
        return {consumer.path: text}
    parts = name_of(view.urn).split(".")[-facts_of(dialect).name_parts :]
    if consumer.is_postgres_view:
        live = live_view(view, migration)
        parts, options = ([live.schema, live.name], live.traits) if live else (parts[-2:], ())
        said = in_comment(parts[-1])
        purposes = {
            consumer.path: (f"Move {said} off {in_comment(migration.old)}.", text),
            consumer.undo_path: (f"Give {said} its earlier query.", consumer.source.text),
        }
        return {
            path: view_script(purpose, parts, Source(sql, dialect), options)
            for path, (purpose, sql) in purposes.items()
        }
    is_materialized = any("materialized" in each.lower() for each in view.subtypes)
    if is_materialized or dialect == "sqlite":  # Neither can be replaced.
        return {consumer.path: text}
    relation = ".".join(sql_name(part, dialect) for part in parts)
    try:
        return {consumer.path: replacing_view(Source(text, dialect), relation).text}
    except UnresolvedSqlError:  # It is some other statement that the catalog holds for the view.
        return {consumer.path: text}
