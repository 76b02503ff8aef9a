"""What a person asks to have written on a table or a column, and the evidence without it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeVar

from guards.core.snapshot import Asset, Column, Snapshot
from guards.records.writeback.marks import without_blocks

Action = Literal["tag", "describe", "set_owner", "deprecate"]
SubjectT = TypeVar("SubjectT", Asset, Column)


@dataclass(frozen=True, slots=True)
class Annotation:
    action: Action
    asset: str
    summary: str
    value: str
    """The tag's or the owner's URN, the description, or the note of a deprecation."""
    column: str = ""
    """As the schema spells it."""
    before: str = ""
    """The description that it replaces, which an undo puts back."""


def without_annotation(snapshot: Snapshot, details: Mapping[str, Any]) -> Snapshot:
    """A record's own write is no news to it. `details` are the record's."""
    if "annotation" not in details:
        return snapshot
    annotation = Annotation(**details["annotation"])
    if (asset := snapshot.assets.get(annotation.asset)) is None:
        return snapshot
    if annotation.column:
        columns = (
            _without(each, annotation) if each.path == annotation.column else each
            for each in asset.columns
        )
        asset = replace(asset, columns=tuple(columns))
    else:
        asset = _without(asset, annotation)
    return replace(snapshot, assets={**snapshot.assets, asset.urn: asset})


def _without(subject: SubjectT, annotation: Annotation) -> SubjectT:
    value = annotation.value
    if annotation.action == "tag":
        return replace(subject, labels=tuple(each for each in subject.labels if each.urn != value))
    if annotation.action == "describe":
        is_written = without_blocks(subject.description) == value
        return replace(subject, description=annotation.before) if is_written else subject
    if isinstance(subject, Column):
        return replace(subject, deprecated=False)
    if annotation.action == "deprecate":
        return replace(subject, deprecation=None)
    return replace(subject, owners=tuple(each for each in subject.owners if each.urn != value))
