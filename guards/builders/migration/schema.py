"""The catalog's schemas, keys and column lineage as they will be once a change is finished."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from guards.builders.migration.migration import Migration
from guards.core.dependents import VIEWS, LiveTable
from guards.core.snapshot import Asset, Column


def assets_after(migration: Migration, *, keeps_place: bool) -> dict[str, Asset]:
    """A model or a view `keeps_place` for a replaced column. ALTER TABLE puts it last."""
    assets = dict(migration.snapshot.assets)
    for member in migration.members:
        if migration.change.drops_table:
            assets[member.urn] = replace(member, presence="removed")
        elif member.columns and not migration.change.is_of_table:
            columns = _columns(member, migration, keeps_place=keeps_place)
            assets[member.urn] = _with_rules(replace(member, columns=columns), migration)
    if not migration.new:
        return assets
    own = {member.urn for member in migration.members}
    for urn, asset in assets.items():
        edges = [
            replace(edge, source_column=_name(edge.source_column, migration))
            if edge.source in own
            else edge
            for edge in asset.edges
        ]
        if urn in own:
            edges = [replace(edge, column=_name(edge.column, migration)) for edge in edges]
        assets[urn] = replace(asset, edges=tuple(edges))
    return assets


def live_after(table: LiveTable, migration: Migration, *, is_own: bool) -> LiveTable:
    """A definition that names a renamed column is out of date, so no later script may use it."""
    column = migration.live.column(migration.old) if migration.live else None
    old, operation = column.name if column else migration.old, migration.operation
    using = migration.live.using(old) if migration.live and migration.is_staged else []
    touched = {each.identity for each in using if each.kind != "default"}
    dependents = []
    for each in table.dependents:
        is_touched = each.identity in touched or (is_own and each in using)
        if is_touched and operation == "rename" and each.kind not in ("default", "sequence"):
            each = replace(each, obstacle="is altered by an earlier change of the set")
        if is_own and operation == "rename":
            columns, held = _renamed(each.columns, migration), _renamed(each.held, migration)
            each = replace(each, columns=columns, held=held)
        if not (is_touched and operation == "drop" and each.kind not in VIEWS):
            dependents.append(each)
    table = replace(table, dependents=tuple(dependents))
    if not is_own:
        return table
    kept = tuple(each for each in table.columns if each != column)
    changes: dict[str, dict[str, Any]] = {
        "rename": {"name": migration.new},
        "retype": {"type": migration.new_type},
        "require": {"is_required": True},
    }
    if column and operation in changes:
        kept += (replace(column, **changes[operation]),)
    key = _renamed(table.key, migration) if operation == "rename" else table.key
    return replace(table, columns=kept, key=key)


def _columns(member: Asset, migration: Migration, *, keeps_place: bool) -> tuple[Column, ...]:
    old = member.column(migration.old)
    if old is None:
        added = [migration.column] if migration.operation == "add" else []
        return (*member.columns, *added)
    others = tuple(column for column in member.columns if column is not old)
    match migration.operation:
        case "drop":
            return others
        case "rename":
            new = replace(old, name=migration.new, path=migration.new)
        case "retype":
            new = Column(
                migration.final,
                migration.final,
                migration.change.to,
                nullable=old.nullable,
                description=old.description,
                labels=old.labels,
            )
        case "require":
            new = replace(old, nullable=False)
        case _:
            new = old
    is_rebuilt = migration.operation == "retype" or not migration.is_postgres_table
    if migration.new and is_rebuilt and not keeps_place:
        return (*others, new)
    return tuple(new if column is old else column for column in member.columns)


def _with_rules(member: Asset, migration: Migration) -> Asset:
    """Keys and assertions follow a renamed column, and go with a dropped or a retyped one."""
    if not migration.is_staged:
        return member

    def lasts(columns: Iterable[str]) -> bool:
        is_involved = migration.old.lower() in map(str.lower, columns)
        return migration.operation == "rename" or migration.keeps_name or not is_involved

    return replace(
        member,
        primary_key=_renamed(member.primary_key, migration) if lasts(member.primary_key) else (),
        foreign_keys=tuple(
            replace(key, columns=_renamed(key.columns, migration))
            for key in member.foreign_keys
            if lasts(key.columns)
        ),
        assertions=tuple(
            replace(assertion, columns=_renamed(assertion.columns, migration))
            for assertion in member.assertions
            if lasts(assertion.columns)
        ),
    )


def _renamed(names: Iterable[str], migration: Migration) -> tuple[str, ...]:
    return tuple(_name(name, migration) for name in names)


def _name(name: str, migration: Migration) -> str:
    return migration.final if name.lower() == migration.old.lower() else name
