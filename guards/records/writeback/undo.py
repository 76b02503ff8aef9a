"""Taking an approval back: the writes that do it, and what they leave."""

from collections.abc import Iterator
from dataclasses import replace

from guards.core.urns import name_of
from guards.records.holds.hold import Holds
from guards.records.warrants.record import Record, withdrawal
from guards.records.writeback import marks
from guards.records.writeback.plan import (
    Write,
    WritePlan,
    releases,
    releasing_webhooks,
    withdrawal_write,
)


def undoing(plan: WritePlan, holds: Holds | None = None) -> tuple[Write, ...]:
    """`holds` are those in force, since other runs may share this one's incidents and tags."""
    holds, record = holds or Holds(), plan.record
    incidents = [write.urn for write in plan.writes if write.kind == "incident"]
    tags = [(write.urn, write.value["tag"]) for write in plan.writes if write.kind == "tag"]
    records = [record.id, *(each for hold in holds.ended_by(incidents) for each in hold.records)]
    told = next((write for write in plan.writes if write.kind == "webhook"), None)
    notice = undo_notice(plan)
    return (
        *(releasing_webhooks(told.value["url"], told.urn, records) if told and incidents else ()),
        *_unmarking(plan),
        *releases(holds.freed_by(incidents, tags), incidents),
        *([withdrawal_write(notice)] if notice else ()),
    )


def undo_notice(plan: WritePlan) -> Record | None:
    is_passport = plan.record.kind == "passport"
    return withdrawal(plan.record.id, "its approval was undone", None) if is_passport else None


def why_final(plan: WritePlan) -> str | None:
    """Say why an approval of this plan cannot be undone, if it cannot."""
    if plan.record.kind == "withdrawal":
        return "a withdrawal cannot be taken back: run the goal again for a new warrant"
    if any(write.kind == "incident_resolution" for write in plan.writes):
        return "a release cannot be taken back: if the data is bad again, contain it again"
    if not undoing(plan):
        return "it wrote nothing that can be taken back: withdraw its record with `warrant revoke`"
    return None


def left_by_undo(plan: WritePlan) -> tuple[str, ...]:
    kinds = {write.kind for write in plan.writes}
    remains = {
        "document": "the signed record, as history",
        "tag_definition": "the definitions of its tags",
        "property_definition": "the definitions of its properties",
        "tag_removal": "the removal of tags",
        "message": "the message to the owners",
    }
    return tuple(text for kind, text in remains.items() if kind in kinds)


def _unmarking(plan: WritePlan) -> Iterator[Write]:
    """Each names the record, so that a later approval's marks are left alone."""
    own = {"record": plan.record.id}
    for write in plan.writes:
        if write.kind == "properties" and marks.PASSPORT in write.value:
            summary = f"remove {name_of(marks.STATUS)} and the passport"
            yield replace(write, kind="property_removal", summary=summary, value=own)
        elif write.kind == "annotation":
            yield replace(write, kind="annotation_removal", summary=f"take back: {write.summary}")
        elif write.kind == "description":
            summary = "remove its note from the description"
            yield replace(write, kind="description_removal", summary=summary, value=own)
