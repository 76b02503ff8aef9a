"""The catalog's schemas, keys and column lineage as they will be once a change is finished."""

from collections.abc import Iterable
from dataclasses import replace

from guards.builders.migration.migration import Migration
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
                migration.new,
                migration.new,
                migration.change.to,
                nullable=old.nullable,
                description=old.description,
                labels=old.labels,
            )
        case "require":
            new = replace(old, nullable=False)
        case _:
            new = old
    if migration.new and not keeps_place:
        return (*others, new)
    return tuple(new if column is old else column for column in member.columns)


def _with_rules(member: Asset, migration: Migration) -> Asset:
    """Keys and assertions follow a renamed column, and go with a dropped or a retyped one."""
    if not migration.is_staged:
        return member

    def lasts(columns: Iterable[str]) -> bool:
        is_involved = migration.old.lower() in map(str.lower, columns)
        return migration.operation == "rename" or not is_involved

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
    return migration.new if name.lower() == migration.old.lower() else name
