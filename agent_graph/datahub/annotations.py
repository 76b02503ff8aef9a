"""Writing a person's annotation of a table or a column, reading it back, and taking it off."""

from collections.abc import Mapping
from typing import Any, Final

from agent_graph.datahub.aspects import edited_fields, label_urns, owner_urns, schema_fields
from agent_graph.datahub.gms import Entity, Gms, aspect_of
from agent_graph.datahub.tools import Tools
from guards.core.urns import field_urn
from guards.records.writeback.annotations import Annotation
from guards.records.writeback.marks import with_text, without_blocks

ASPECTS: Final = (
    *("globalTags", "ownership", "deprecation", "schemaMetadata", "editableSchemaMetadata"),
    *("datasetProperties", "editableDatasetProperties"),
)


def is_written(annotation: Annotation, entity: Entity, gms: Gms) -> bool:
    if annotation.action == "tag":
        holder = _field(edited_fields(entity), annotation) if annotation.column else entity
        return annotation.value in label_urns(holder)
    if annotation.action == "set_owner":
        return annotation.value in owner_urns(entity)
    if annotation.action == "describe":
        return without_blocks(_descriptions(annotation, entity)[0]) == annotation.value
    holder = gms.get(_subject(annotation), ["deprecation"]) if annotation.column else entity
    return bool(aspect_of(dict(holder), "deprecation").get("deprecated"))


def write(annotation: Annotation, entity: Entity, gms: Gms, tools: Tools, *, on: bool) -> None:
    """Put the annotation on, or take it off."""
    assets, value = [annotation.asset], annotation.value
    if annotation.action == "tag":
        tool, columns = "add_tags" if on else "remove_tags", [annotation.column or None]
        tools.write(tool, tag_urns=[value], entity_urns=assets, column_paths=columns)
    elif annotation.action == "set_owner":
        kind = {"ownership_type": "TECHNICAL_OWNER"} if on else {}
        tools.write(
            "add_owners" if on else "remove_owners", owner_urns=[value], entity_urns=assets, **kind
        )
    elif annotation.action == "describe":
        _describe(annotation, value if on else annotation.before, entity, tools, is_undo=not on)
    else:  # The MCP server has no tool for it.
        gms.graphql("deprecate", urn=_subject(annotation), on=on, note=value if on else "")


def _describe(
    annotation: Annotation, wanted: str, entity: Entity, tools: Tools, *, is_undo: bool
) -> None:
    edited, ingested = _descriptions(annotation, entity)
    text = with_text(edited, wanted)
    change = {"operation": "replace", "description": text}
    if is_undo and text in ("", ingested):  # With no edit left, ingestion shows through again.
        change = {"operation": "remove"}
    column = {"column_path": annotation.column} if annotation.column else {}
    tools.write("update_description", entity_urn=annotation.asset, **change, **column)


def _descriptions(annotation: Annotation, entity: Entity) -> tuple[str, str]:
    """Return the edited one and the ingested one."""
    if annotation.column:
        edited = _field(edited_fields(entity), annotation)
        ingested = _field(schema_fields(entity), annotation)
    else:
        edited = aspect_of(entity, "editableDatasetProperties")
        ingested = aspect_of(entity, "datasetProperties")
    return edited.get("description") or "", ingested.get("description") or ""


def _field(fields: list[dict[str, Any]], annotation: Annotation) -> Mapping[str, Any]:
    return next((each for each in fields if each["fieldPath"] == annotation.column), {})


def _subject(annotation: Annotation) -> str:
    return field_urn(annotation.asset, annotation.column) if annotation.column else annotation.asset
