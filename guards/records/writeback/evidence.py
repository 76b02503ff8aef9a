"""Whether the evidence behind a decision has moved. Warrant's own marks are not evidence."""

from collections.abc import Collection, Iterator
from dataclasses import fields, replace
from typing import Any

from pydantic import TypeAdapter

from guards.core.canonical import digest
from guards.core.snapshot import Asset, Column, Snapshot
from guards.core.urns import name_of
from guards.core.words import listed
from guards.records.writeback.marks import TAG_PREFIX, without_blocks

_ASSETS = TypeAdapter(dict[str, Asset])
_NOUNS = {
    "labels": "tag or term",
    "queries": "observed query",
    "edges": "column edge",
    "sql": "SQL",
}


def evidence_digest(snapshot: Snapshot, own_incidents: Collection[str] = ()) -> str:
    assets = _comparable(snapshot, own_incidents)
    return digest(_ASSETS.dump_python(assets, mode="json", exclude_defaults=True))


def what_moved(before: Snapshot, now: Snapshot, own_incidents: Collection[str] = ()) -> list[str]:
    old, new = _comparable(before, own_incidents), _comparable(now, own_incidents)
    moved = [f"{old[urn].title} left the lineage" for urn in sorted(old.keys() - new.keys())]
    moved += (f"{new[urn].title} joined the lineage" for urn in sorted(new.keys() - old.keys()))
    for urn in sorted(old.keys() & new.keys()):
        moved += (f"{old[urn].title}: {change}" for change in _changes(old[urn], new[urn]))
    return moved


def _comparable(snapshot: Snapshot, own_incidents: Collection[str]) -> dict[str, Asset]:
    return {
        urn: replace(
            asset,
            description=without_blocks(asset.description),
            labels=tuple(label for label in asset.labels if not label.urn.startswith(TAG_PREFIX)),
            incidents=tuple(each for each in asset.incidents if each.urn not in own_incidents),
            # These two move with every ingestion and every test run, and no guard reads them.
            properties={k: v for k, v in asset.properties.items() if k.startswith("dbt_")},
            assertions=tuple(replace(each, result_at=None) for each in asset.assertions),
        )
        for urn, asset in snapshot.assets.items()
    }


def _changes(old: Asset | Column, new: Asset | Column) -> Iterator[str]:
    for field in fields(old):
        was, now = getattr(old, field.name), getattr(new, field.name)
        if was == now:
            continue
        noun = _NOUNS.get(field.name) or field.name.replace("_", " ").removesuffix("s")
        if isinstance(was, tuple):
            yield from _item_changes(noun, was, now)
        elif field.name in ("description", "properties"):
            yield f"its {field.name} changed"
        else:
            yield f"{noun} went from {was!r} to {now!r}"


def _item_changes(noun: str, was: tuple[Any, ...], now: tuple[Any, ...]) -> Iterator[str]:
    old, new = ({_name(item): item for item in items} for items in (was, now))
    changes = [
        f"{noun} {listed(sorted(names))} was {verb}"
        for verb, names in (
            ("added", new.keys() - old.keys()),
            ("removed", old.keys() - new.keys()),
        )
        if names
    ]
    for name in sorted(old.keys() & new.keys()):
        if isinstance(old[name], Column):
            changes += (f"on column {name}, {change}" for change in _changes(old[name], new[name]))
        elif old[name] != new[name]:
            changes.append(" ".join(filter(None, (noun, name, "changed"))))
    yield from changes or [f"the list of each {noun} changed"]


def _name(item: Any) -> str:
    if isinstance(item, str):
        return name_of(item)
    return next(filter(None, (getattr(item, key, "") for key in ("name", "title", "urn"))), "")
