"""For each kind of write: what to read, whether it already holds, and how to make it hold.

An update goes through an MCP tool, since repeating it changes nothing. A create goes through
OpenAPI's create-only route with a URN chosen in advance, since no tool can promise that.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Final

from agent_graph.datahub import annotations
from agent_graph.datahub.aspects import is_removed, label_urns
from agent_graph.datahub.gms import Entity, Gms, aspect_of
from agent_graph.datahub.long_documents import as_contents
from agent_graph.datahub.records import document_of, incident_state, properties_of
from agent_graph.datahub.tools import Tools
from guards.core.policy import WriteKind
from guards.core.urns import name_of
from guards.records.warrants.document import document_text, record_in
from guards.records.warrants.envelope import unseal
from guards.records.warrants.record import Issued, document_urn, withdrawal_urn
from guards.records.writeback.annotations import Annotation
from guards.records.writeback.marks import (
    PASSPORT,
    PROTECTIONS,
    SCORE,
    STATUS,
    VALID_UNTIL,
    is_taken_off,
    with_block,
    without_block,
)
from guards.records.writeback.plan import Write

TAG_TOOLS: Final = {"tag": "add_tags", "tag_removal": "remove_tags"}
_ACTOR: Final = "urn:li:corpuser:warrant"


@dataclass
class Writing:
    gms: Gms
    tools: Tools
    envelope: str
    stored: Issued | None = None
    """The record as the catalog has it, which a racing approval may have signed first."""
    created: set[str] = field(default_factory=set)
    """The incidents that this approval raised, whose every word must come back."""

    @property
    def stamp(self) -> dict[str, Any]:
        return {"time": int(unseal(self.envelope).issued_at.timestamp() * 1000), "actor": _ACTOR}


@dataclass(frozen=True, slots=True)
class Kind:
    aspects: tuple[str, ...]
    holds: Callable[[Writing, Write, Entity], bool]
    perform: Callable[[Writing, Sequence[Write], Entity], object]
    """It is given the writes, which are several only for a tag, and what the first has stored."""


def _define_tag(writing: Writing, write: Write, _: Entity) -> None:
    writing.gms.create(write.urn, "tagProperties", {"name": name_of(write.urn), **write.value})


def _define_property(writing: Writing, write: Write, _: Entity) -> None:
    definition = {
        "qualifiedName": name_of(write.urn),
        "displayName": write.value["name"],
        "description": write.value["description"],
        "valueType": f"urn:li:dataType:datahub.{write.value['type']}",
        "entityTypes": ["urn:li:entityType:datahub.dataset"],
        "cardinality": "MULTIPLE" if write.urn == PROTECTIONS else "SINGLE",
    }
    writing.gms.create(write.urn, "propertyDefinition", definition)


def _has_document(writing: Writing, write: Write, entity: Entity) -> bool:
    if write.urn == withdrawal_urn(write.value["parent"] or ""):  # The first notice stands.
        return document_of(entity) is not None and not is_removed(entity)
    writing.stored = record_in(document_of(entity) or "", write.value["record"])
    info = aspect_of(entity, "documentInfo")
    attached = {each["asset"] for each in info.get("relatedAssets") or ()}
    return (
        bool(writing.stored) and attached >= set(write.value["assets"]) and not is_removed(entity)
    )


def _create_document(writing: Writing, write: Write, _: Entity) -> None:
    value = write.value
    text = document_text(value["summary"], unseal(writing.envelope), writing.envelope)
    info = {
        "title": value["title"],
        **as_contents(text),
        "status": {"state": "PUBLISHED"},
        "source": {"sourceType": "NATIVE"},
        "created": writing.stamp,
        "lastModified": writing.stamp,
        "relatedAssets": [{"asset": urn} for urn in value["assets"]],
        "relatedDocuments": [{"document": document_urn(p)} for p in [value["parent"]] if p],
    }
    writing.gms.create(write.urn, "documentInfo", info)


def _property_values(writing: Writing, write: Write, entity: Entity) -> dict[str, list[Any]]:
    values = {urn: [value] for urn, value in write.value.items()}
    if PROTECTIONS in values:
        values[PROTECTIONS] = sorted(
            {*map(str, properties_of(entity).get(PROTECTIONS, ())), *values[PROTECTIONS]}
        )
    if expires_at := (writing.stored or unseal(writing.envelope)).expires_at:
        values[VALID_UNTIL] = [f"{expires_at:%Y-%m-%dT%H:%M:%SZ}"]
    return values


def _has_properties(writing: Writing, write: Write, entity: Entity) -> bool:
    stored = properties_of(entity)
    return all(
        stored.get(urn) == value for urn, value in _property_values(writing, write, entity).items()
    )


def _set_properties(writing: Writing, write: Write, entity: Entity) -> None:
    values = _property_values(writing, write, entity)
    writing.tools.write(
        "add_structured_properties", property_values=values, entity_urns=[write.urn]
    )


def _shown_description(entity: Entity) -> str:
    """An edit hides the ingested text, so the first edit must carry that text along."""
    edited = aspect_of(entity, "editableDatasetProperties").get("description")
    return edited or aspect_of(entity, "datasetProperties").get("description") or ""


def _describe(writing: Writing, write: Write, entity: Entity) -> None:
    # The tool's own `append` can drop text, so the whole description is composed here.
    text = with_block(_shown_description(entity), write.value["block"])
    writing.tools.write(
        "update_description", entity_urn=write.urn, operation="replace", description=text
    )


def _has_no_passport(_: Writing, write: Write, entity: Entity) -> bool:
    return properties_of(entity).get(PASSPORT) != [write.value["record"]]


def _remove_passport(writing: Writing, write: Write, entity: Entity) -> None:
    urns = [urn for urn in (STATUS, SCORE, PASSPORT, VALID_UNTIL) if urn in properties_of(entity)]
    writing.tools.write("remove_structured_properties", property_urns=urns, entity_urns=[write.urn])


def _has_no_note(_: Writing, write: Write, entity: Entity) -> bool:
    shown = _shown_description(entity)
    return without_block(shown, write.value["record"]) == shown


def _remove_note(writing: Writing, write: Write, entity: Entity) -> None:
    text = without_block(_shown_description(entity), write.value["record"])
    # With no edit left, later ingestions show through again.
    is_edited = text not in ("", aspect_of(entity, "datasetProperties").get("description"))
    change = {"operation": "replace", "description": text} if is_edited else {"operation": "remove"}
    writing.tools.write("update_description", entity_urn=write.urn, **change)


def _is_untagged(_: Writing, write: Write, entity: Entity) -> bool:
    return is_taken_off(write.value["tag"], label_urns(entity), _shown_description(entity))


def _tag(writing: Writing, writes: Sequence[Write], _: Entity) -> None:
    urns = [write.urn for write in writes]
    writing.tools.write(
        TAG_TOOLS[writes[0].kind], tag_urns=[writes[0].value["tag"]], entity_urns=urns
    )


def _has_incident(writing: Writing, write: Write, entity: Entity) -> bool:
    info = aspect_of(entity, "incidentInfo")
    # The same failure may be described anew, with another count, and is still one incident.
    same = (info.get("entities"), info.get("type")) == ([write.value["asset"]], write.value["type"])
    wanted = write.value["description" if write.urn in writing.created else "identity"]
    return same and incident_state(entity) == "ACTIVE" and wanted in (info.get("description") or "")


def _raise_incident(writing: Writing, write: Write, _: Entity) -> None:
    info = {key: write.value[key] for key in ("type", "title", "description")} | {
        "entities": [write.value["asset"]],
        "status": {"state": "ACTIVE", "lastUpdated": writing.stamp},
        "source": {"type": "MANUAL"},
        "created": writing.stamp,
    }
    writing.gms.create(write.urn, "incidentInfo", info)
    writing.created.add(write.urn)


def _resolve_incident(writing: Writing, write: Write, _: Entity) -> None:
    writing.gms.graphql("resolve_incident", urn=write.urn, message="Resolved through Warrant.")


def _annotation(*, on: bool) -> Kind:
    def holds(writing: Writing, write: Write, entity: Entity) -> bool:
        return annotations.is_written(Annotation(**write.value), entity, writing.gms) == on

    def perform(writing: Writing, write: Write, entity: Entity) -> None:
        annotations.write(Annotation(**write.value), entity, writing.gms, writing.tools, on=on)

    return Kind(annotations.ASPECTS, holds, _one(perform))


def _has(aspect: str) -> Callable[[Writing, Write, Entity], bool]:
    return lambda _, __, entity: bool(aspect_of(entity, aspect))


def _one(
    perform: Callable[[Writing, Write, Entity], None],
) -> Callable[[Writing, Sequence[Write], Entity], None]:
    return lambda writing, writes, entity: perform(writing, writes[0], entity)


KINDS: Final[Mapping[WriteKind, Kind]] = {
    "tag_definition": Kind(("tagProperties",), _has("tagProperties"), _one(_define_tag)),
    "property_definition": Kind(
        ("propertyDefinition",), _has("propertyDefinition"), _one(_define_property)
    ),
    "document": Kind(("documentInfo", "status"), _has_document, _one(_create_document)),
    "properties": Kind(("structuredProperties",), _has_properties, _one(_set_properties)),
    "description": Kind(
        ("editableDatasetProperties", "datasetProperties"),
        lambda _, write, entity: write.value["block"] in _shown_description(entity),
        _one(_describe),
    ),
    "tag": Kind(
        ("globalTags",),
        lambda _, write, entity: write.value["tag"] in label_urns(entity),
        _tag,
    ),
    "tag_removal": Kind(("globalTags",), _is_untagged, _tag),
    "property_removal": Kind(("structuredProperties",), _has_no_passport, _one(_remove_passport)),
    "description_removal": Kind(
        ("editableDatasetProperties", "datasetProperties"), _has_no_note, _one(_remove_note)
    ),
    "annotation": _annotation(on=True),
    "annotation_removal": _annotation(on=False),
    "incident": Kind(("incidentInfo",), _has_incident, _one(_raise_incident)),
    "incident_resolution": Kind(
        ("incidentInfo",),
        lambda _, __, entity: incident_state(entity) != "ACTIVE",
        _one(_resolve_incident),
    ),
}
