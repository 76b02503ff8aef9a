"""A change set as drafts in order. Each is made from what the ones before it leave behind."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from guards.builders.fixtures.names import safe_name
from guards.builders.migration.consumers import Consumer, following_views
from guards.builders.migration.draft import PackageDraft, draft_of
from guards.builders.migration.files.dbt_models import dbt_files
from guards.builders.migration.files.patches import project_stages
from guards.builders.migration.migration import Migration
from guards.builders.migration.schema import assets_after, live_after
from guards.builders.migration.sql.rewrite import rewrite
from guards.builders.migration.stages import Route
from guards.core.snapshot import Asset, Column, Snapshot, Sql
from guards.dbt.files import ProjectFiles
from guards.jobs.change.change import ResolvedChange
from guards.sql.parsing import UnresolvedSqlError
from guards.sql.statement import Source

_EDITED_BY_HAND = "an earlier change needs an edit of its SQL by hand, so make this one there too"


def drafts_of(
    changes: Sequence[ResolvedChange], snapshot: Snapshot, project: ProjectFiles | None = None
) -> list[PackageDraft]:
    snapshot = _with_live_views(snapshot, changes)
    if len(changes) == 1:
        return [draft_of(Migration(changes[0], snapshot, project, live=changes[0].live))]
    drafts: list[PackageDraft] = []
    names: dict[tuple[str, Column], str] = {}
    """What the scripts so far call each column. A retyped one may be under another name."""
    by_hand: set[str] = set()
    renamed: set[str] = set()
    live = {Migration(each, snapshot).urn: each.live for each in changes if each.live}
    for number, stated in enumerate(changes, 1):
        table = Migration(stated, snapshot).urn
        change = _placed(stated, snapshot, names.get((table, stated.column), stated.column.name))
        migration = Migration(change, snapshot, project, table in renamed, live.get(table))
        label = f"{stated.operation}_{safe_name(stated.stated.column or migration.name, 'column')}"
        folder = f"{number:0{len(str(len(changes)))}}_{label}/"
        draft = replace(_leaving(by_hand, draft_of(migration)), folder=folder)
        drafts.append(draft)
        by_hand.update(_left_to_people(draft))
        if migration.new:
            names[table, stated.column] = migration.final
        if stated.is_of_table and stated.operation == "rename":
            renamed.add(table)
        live = {u: live_after(each, migration, is_own=u == table) for u, each in live.items()}
        snapshot, project = _snapshot_after(draft), _project_after(draft)
    return drafts


def _with_live_views(snapshot: Snapshot, changes: Sequence[ResolvedChange]) -> Snapshot:
    """A view's new SQL is made from the database's own, so that it undoes no recent edit."""
    current = {
        urn: replace(snapshot.assets[urn], sql=(Sql(view.definition),))
        for change in changes
        for urn, view in change.live_views.items()
    }
    return replace(snapshot, assets={**snapshot.assets, **current}) if current else snapshot


def _placed(change: ResolvedChange, snapshot: Snapshot, name: str) -> ResolvedChange:
    members = snapshot.with_siblings(change.table.urn)
    column = next(filter(None, (member.column(name) for member in members)), change.column)
    case = replace(change.case, snapshot=snapshot)
    return replace(change, case=case, table=members[0], column=column)


def _identity(consumer: Consumer) -> str:
    return consumer.table.urn if consumer.table else consumer.title


def _left_to_people(draft: PackageDraft) -> Iterator[str]:
    """Yield each table or file whose SQL, after this change, Warrant cannot know."""
    migration = draft.migration
    yield from (_identity(consumer) for consumer in draft.consumers if consumer.obstacle)
    if draft.route.kind == "by_hand":
        yield migration.urn
    if migration.obstacle or not migration.is_staged:  # No reader was rewritten.
        readers = migration.change.impact.consumers("exposed")
        yield from (migration.tables.of(e.urn).urn for e in readers if e.via == "direct")


def _leaving(by_hand: set[str], draft: PackageDraft) -> PackageDraft:
    """New SQL for what a person has edited would undo that edit."""
    consumers = tuple(
        replace(each, rewrite=None, obstacle=_EDITED_BY_HAND)
        if _identity(each) in by_hand
        else each
        for each in draft.consumers
    )
    if draft.migration.urn in by_hand and draft.route.kind in ("model", "view"):
        draft = replace(draft, route=Route("by_hand", reason=_EDITED_BY_HAND))
    return replace(draft, consumers=consumers)


def _snapshot_after(draft: PackageDraft) -> Snapshot:
    migration, route = draft.migration, draft.route
    assets = assets_after(migration, keeps_place=route.kind in ("model", "view"))
    if route.stages and route.kind != "table":
        for member in migration.members:
            assets[member.urn] = _defined_by(assets[member.urn], route.stages.contract, route)
    for consumer in (*draft.rewritten, *following_views(migration)):
        for urn in migration.tables.members(consumer.table.urn) if consumer.table else ():
            statements = tuple(_edited(sql, consumer, migration) for sql in assets[urn].sql)
            assets[urn] = replace(assets[urn], sql=statements)
    return replace(migration.snapshot, assets=assets)


def _defined_by(member: Asset, text: str, route: Route) -> Asset:
    template = text if route.kind == "model" else ""
    return replace(member, sql=(Sql(text, template),)) if member.sql else member


def _edited(sql: Sql, consumer: Consumer, migration: Migration) -> Sql:
    text = consumer.rewrite.text if consumer.rewrite else consumer.source.text
    if not consumer.source.is_template:
        return Sql(text) if sql.text == consumer.source.text else sql
    # The compiled form is kept in step, unless the project's file has moved on from it.
    if sql.template.split() in ([], consumer.source.text.split()):
        with suppress(UnresolvedSqlError):
            compiled = Source(sql.text, consumer.source.dialect)
            if edit := rewrite(compiled, migration, partial(migration.resolve, consumer.table)):
                return Sql(edit.text, text)
    return Sql(text, text)


def _project_after(draft: PackageDraft) -> ProjectFiles | None:
    migration, project = draft.migration, draft.migration.project
    if project is None or migration.obstacle or not migration.is_staged:
        return project
    files: dict[str, str | None] = dict(project.files)
    for edits in project_stages(draft, dbt_files(draft)[draft.parity_path]).values():
        files |= edits
    return replace(project, files={path: text for path, text in files.items() if text is not None})
