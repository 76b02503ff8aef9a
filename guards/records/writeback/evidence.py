"""Whether the evidence behind a decision has moved. Warrant's own marks are not evidence."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import fields, replace
from typing import Any

from pydantic import TypeAdapter

from guards.core.canonical import digest
from guards.core.snapshot import Asset, Column, Snapshot, StoredText
from guards.core.urns import name_of
from guards.core.words import listed
from guards.dbt.assets import READER_PROPERTIES
from guards.records.writeback.marks import INCIDENT_PREFIX, TAG_PREFIX, without_blocks

_ASSETS = TypeAdapter(dict[str, Asset])
_NOUNS = {
    "labels": "tag or term",
    "queries": "observed query",
    "edges": "column edge",
    "sql": "SQL",
    "texts": "the use of columns in",
}


def evidence_digest(snapshot: Snapshot, own_incidents: Collection[str] = ()) -> str:
    assets = _comparable(snapshot, own_incidents)
    return digest(_ASSETS.dump_python(assets, mode="json", exclude_defaults=True))


def not_evidence(kind: str, own: Collection[str], *snapshots: Snapshot) -> set[str]:
    """Return the incidents that say nothing about a record of this kind.

    An open incident blocks a change, whoever raised it. One hold is no news to another.
    """
    if kind not in ("containment", "certificate"):
        return set(own)
    assets = (asset for snapshot in snapshots for asset in snapshot.assets.values())
    urns = (incident.urn for asset in assets for incident in asset.incidents)
    return {*own, *(urn for urn in urns if urn.startswith(INCIDENT_PREFIX))}


def what_moved(before: Snapshot, now: Snapshot, own_incidents: Collection[str] = ()) -> list[str]:
    old, new = _comparable(before, own_incidents), _comparable(now, own_incidents)
    moved = [f"{old[urn].title} left the lineage" for urn in sorted(old.keys() - new.keys())]
    moved += (f"{new[urn].title} joined the lineage" for urn in sorted(new.keys() - old.keys()))
    for urn in sorted(old.keys() & new.keys()):
        moved += (f"{old[urn].title}: {change}" for change in _changes(old[urn], new[urn]))
    return moved


def _comparable(snapshot: Snapshot, own_incidents: Collection[str]) -> dict[str, Asset]:
    # A record whose reads lack this one is from a release that kept no texts and no dbt readers.
    has_texts = any(read.what == "unlinked" for read in snapshot.reads)
    ignored = () if has_texts else READER_PROPERTIES
    columns = (column for asset in snapshot.assets.values() for column in asset.columns)
    names = _words(" ".join(column.name for column in columns)) if has_texts else set()
    return {
        urn: replace(
            asset,
            description=without_blocks(asset.description),
            labels=tuple(label for label in asset.labels if not label.urn.startswith(TAG_PREFIX)),
            incidents=tuple(each for each in asset.incidents if each.urn not in own_incidents),
            # These two move with every ingestion and every test run, and no guard reads them.
            properties={
                name: value
                for name, value in asset.properties.items()
                if name.startswith("dbt_") and not name.startswith(ignored)
            },
            assertions=tuple(replace(each, result_at=None) for each in asset.assertions),
            texts=tuple(_mentions(asset.texts, names)),
        )
        for urn, asset in snapshot.assets.items()
    }


def _mentions(texts: Sequence[StoredText], names: set[str]) -> Iterator[StoredText]:
    """A chart's properties also hold counts and times. Guards look only for columns' names."""
    for each in texts:
        if found := _words(each.text) & names:
            yield StoredText(each.place, " ".join(sorted(found)))


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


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
    names = (getattr(item, key, "") for key in ("name", "title", "urn", "place"))
    return next(filter(None, names), "")
