"""Siblings merged into one logical table, and SQL's names resolved to those tables."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from guards.core.snapshot import Asset
from guards.core.urns import entity_type, name_of
from guards.sql.dialects import dialect_of, facts_of
from guards.sql.reads import SqlReads, read_sql
from guards.sql.relations import KnownTable

_WORD = re.compile(r"[\w$-]+")
_SHARD = re.compile(r"_?(?:\d{8}|\d{0,8}\*)$")


class Tables:
    """A logical table is an `Asset`: the first member's URN, with the evidence of all of them."""

    def __init__(self, assets: Mapping[str, Asset], apart: Iterable[str] = ()) -> None:
        """`apart` names assets whose pairing with a sibling is not to be believed."""
        self._assets = assets
        self.merged: dict[str, Asset] = {}
        self._resolved: dict[tuple[str, ...], KnownTable | None] = {}
        for members in _sibling_groups(assets, set(apart)):
            self.merged |= dict.fromkeys(members, _merge([assets[urn] for urn in members]))

    def of(self, urn: str) -> Asset:
        return self.merged.get(urn) or self._assets[urn]

    def members(self, urn: str) -> tuple[str, ...]:
        return self.merged[urn].siblings if urn in self.merged else (urn,)

    def dialect(self, table: Asset) -> str:
        """A dbt model or a BI query is written in the dialect of the warehouse beside it."""
        return dialect_of(*self._platforms(table))

    def layout(self, table: Asset) -> tuple[str, ...]:
        """Lower-case top-level names in the warehouse's order, which dbt's need not follow."""
        names = [name.lower() for name in top_level_names(table)]
        for member in map(
            self._assets.__getitem__, table.siblings if table.urn in self.merged else ()
        ):
            if member.columns and dialect_of(member.platform):
                places = {column.name.lower(): n for n, column in enumerate(member.columns)}
                return tuple(sorted(names, key=lambda name: places.get(name, len(places))))
        return tuple(names)

    def read_sql(self, table: Asset, text: str) -> SqlReads:
        return read_sql(text, self.dialect(table), lambda parts: self.resolve(table, parts))

    def mentioned_in(self, table: Asset) -> set[str]:
        """Return, without parsing, every asset that the table's SQL might name."""
        words = {word for sql in table.sql for word in _WORD.findall(sql.text.lower())}
        return {urn for word in words & self._by_name.keys() for urn in self._by_name[word]}

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        return by_own_name(self._assets)

    def _sources(self, table: Asset) -> list[str]:
        """Declared inputs, with their siblings, and looking through jobs."""
        inputs = [self._assets[urn] for urn in table.inputs if urn in self._assets]
        behind_jobs = (urn for job in inputs if job.kind == "dataJob" for urn in job.inputs)
        urns = (*(asset.urn for asset in inputs), *behind_jobs)
        return sorted({m for urn in urns if urn in self._assets for m in self.members(urn)})

    def _platforms(self, table: Asset) -> list[str]:
        urns = (*self.members(table.urn), *self._sources(table))
        return [self._assets[urn].platform for urn in urns]

    def resolve(self, table: Asset, parts: Sequence[str]) -> KnownTable | None:
        """Return the table that a name means in the SQL of `table`."""
        if (key := (table.urn, *parts)) not in self._resolved:
            found, whole = self._find(table, list(parts)), _SHARD.sub("", parts[-1])
            if not found and whole != parts[-1] and facts_of(self.dialect(table)).has_shards:
                found = self._find(table, [*parts[:-1], whole])
            self._resolved[key] = found
        return self._resolved[key]

    def _find(self, table: Asset, parts: list[str]) -> KnownTable | None:
        sources = self._sources(table)
        fitting = [urn for urn in self._by_name.get(parts[-1], ()) if name_fits(urn, parts)]
        platforms = set(self._platforms(table)) if len(parts) > 1 else set()
        for candidates in (
            [urn for urn in fitting if urn in sources],
            # `ref()` gives a dbt model's own name, which an alias replaces in its URN.
            [urn for urn in sources if [self._assets[urn].name.lower()] == parts],
            [urn for urn in fitting if urn in self.members(table.urn)],
            [urn for urn in fitting if self._assets[urn].platform in platforms],
        ):
            keys = {self.of(urn).urn for urn in candidates}
            if len(keys) == 1:
                found = self.of(keys.pop())
                return KnownTable(found.urn, self.layout(found))
            if keys:
                return None
        return None


def name_parts(urn: str) -> list[str]:
    return name_of(urn).lower().split(".")


def by_own_name(urns: Iterable[str]) -> dict[str, list[str]]:
    """Index datasets by the last part of their names."""
    index: defaultdict[str, list[str]] = defaultdict(list)
    for urn in urns:
        if entity_type(urn) == "dataset":
            index[name_parts(urn)[-1]].append(urn)
    return dict(index)


def top_level_names(table: Asset) -> list[str]:
    names = {column.name.lower(): column.name for column in table.columns}
    return [name for key, name in names.items() if "." not in key or key.split(".")[0] not in names]


def name_fits(urn: str, parts: Sequence[str]) -> bool:
    """A URN may add a platform instance in front, and SQL may add a database."""
    return all(a == b for a, b in zip(reversed(name_parts(urn)), reversed(parts), strict=False))


def _sibling_groups(assets: Mapping[str, Asset], apart: set[str]) -> list[list[str]]:
    pairs: defaultdict[str, set[str]] = defaultdict(set)
    for asset in [asset for asset in assets.values() if asset.siblings]:
        for other in (assets[urn] for urn in asset.siblings if urn in assets):
            if all(a.presence in ("live", "unread") and a.urn not in apart for a in (asset, other)):
                pairs[asset.urn].add(other.urn)
                pairs[other.urn].add(asset.urn)
    groups = []
    while pairs:
        group = [next(iter(pairs))]
        for urn in group:
            group += pairs.pop(urn) - set(group)
        groups.append(sorted(group))
    return groups


def _merge(members: Sequence[Asset]) -> Asset:
    urns = tuple(member.urn for member in members)
    # One member's `AMOUNT` and another's `amount` are one column, unlike two within one schema.
    columns = list(members[0].columns)
    for member in members[1:]:
        known = {column.name.lower() for column in columns}
        columns += (column for column in member.columns if column.name.lower() not in known)
    return replace(
        members[0],
        siblings=urns,
        columns=tuple(columns),
        owners=tuple(sorted({owner for member in members for owner in member.owners})),
        inputs=tuple(sorted({urn for member in members for urn in member.inputs} - set(urns))),
        edges=tuple(sorted({edge for member in members for edge in member.edges})),
        sql=tuple(sorted({sql for member in members for sql in member.sql})),
        texts=tuple(sorted({text for member in members for text in member.texts})),
    )
