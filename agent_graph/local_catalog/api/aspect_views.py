"""Aspects as GraphQL spells them, where that differs from how they are stored."""

from typing import Any

from agent_graph.local_catalog.aspects import Json, is_urn
from agent_graph.local_catalog.catalog import LocalCatalog
from agent_graph.local_catalog.entity_types import description, display_name, main_properties
from guards.core.urns import entity_type, field_urn, name_of, split_field_urn

_BUILT_IN_OWNERSHIP = "urn:li:ownershipType:__system__"


def pairs(mapping: Json | None) -> list[Json]:
    return [{"key": key, "value": value} for key, value in (mapping or {}).items()]


def properties(catalog: LocalCatalog, urn: str) -> Json | None:
    about = main_properties(catalog, urn)
    if not about:
        return None
    stamps = about.get("lastModified", {})
    return about | {
        "name": about.get("name") if entity_type(urn) == "query" else display_name(catalog, urn),
        "description": description(catalog, urn),
        "customProperties": pairs(about.get("customProperties")),
        "externalUrl": about.get("externalUrl", about.get("chartUrl", about.get("dashboardUrl"))),
        "lastModified": stamps.get("lastModified", stamps) or None,
    }


def terms(value: Json | None) -> Json | None:
    if not value:
        return None
    return {"terms": [each | {"term": each["urn"]} for each in value.get("terms", [])]}


def ownership(value: Json) -> Json:
    owners = value.get("owners", [])
    return {"owners": [each | {"ownershipType": _ownership_type(each)} for each in owners]}


def _ownership_type(owner: Json) -> str:
    return str(owner.get("typeUrn", _BUILT_IN_OWNERSHIP + owner.get("type", "NONE").lower()))


def deprecation(value: Json) -> Json:
    return value | {"actorEntity": value.get("actor")}


def documentation(value: Json) -> Json:
    entries = [
        each
        | {"attribution": {"sourceDetail": pairs(each.get("attribution", {}).get("sourceDetail"))}}
        for each in value.get("documentations", [])
    ]
    return {"documentations": entries}


def view(value: Json) -> Json:
    return {
        "materialized": value.get("materialized"),
        "logic": value.get("viewLogic"),
        "formattedLogic": value.get("formattedViewLogic"),
        "language": value.get("viewLanguage"),
    }


def schema(urn: str, value: Json) -> Json:
    native: Json = next(iter(value.get("platformSchema", {}).values()), {})
    text = native.get("tableSchema", native.get("documentSchema", native.get("rawSchema")))
    return value | {
        "name": value.get("schemaName"),
        "platformUrn": value.get("platform"),
        "datasetUrn": value.get("dataset"),
        "createdAt": value.get("created", {}).get("time") or None,
        "platformSchema": native | {"schema": native.get("schema", text)},
        "fields": [
            {"nullable": False, **_column(each)}
            | {"schemaFieldEntity": field_urn(urn, each["fieldPath"])}
            for each in value["fields"]
        ],
    }


def edited_schema(value: Json) -> Json:
    edits = value.get("editableSchemaFieldInfo", [])
    return {"editableSchemaFieldInfo": [_column(each) for each in edits]}


def _column(field: Json) -> Json:
    labels = {"tags": field.get("globalTags"), "glossaryTerms": terms(field.get("glossaryTerms"))}
    return field | labels


def structured_properties(value: Json) -> Json:
    entries = [
        {
            "structuredProperty": each["propertyUrn"],
            "values": [_property_value(held) for held in each["values"]],
            "valueEntities": [x["string"] for x in each["values"] if is_urn(x.get("string"))],
        }
        for each in value.get("properties", [])
    ]
    return {"properties": entries}


def definition(value: Json) -> Json:
    allowed = value.get("allowedValues", [])
    return value | {
        "cardinality": value.get("cardinality", "SINGLE"),
        "allowedValues": [x | {"value": _property_value(x.get("value", {}))} for x in allowed],
    }


def _property_value(held: Json) -> Json:
    return {"stringValue": held.get("string"), "numberValue": held.get("double")}


def subjects(value: Json) -> list[Json]:
    urns = [each["entity"] for each in value.get("subjects", [])]
    return [
        {"dataset": column[0], "schemaField": urn}
        if (column := split_field_urn(urn))
        else {"dataset": urn}
        for urn in urns
    ]


def info(catalog: LocalCatalog, urn: str) -> Json | None:
    kind, about = entity_type(urn), main_properties(catalog, urn)
    # GMS defines these types when it starts, so no file does.
    if urn.startswith(_BUILT_IN_OWNERSHIP):
        return {"name": urn.removeprefix(_BUILT_IN_OWNERSHIP).replace("_", " ").title()}
    if kind in ("dataType", "entityType"):
        name = name_of(urn)
        return {"qualifiedName": name, "type": name.rpartition(".")[2].upper()}
    if kind == "assertion" and about:
        checks = {name: _check(x) for name, x in about.items() if name.endswith("Assertion")}
        return about | checks
    if kind == "document" and about:
        return about | {"customProperties": pairs(about.get("customProperties"))}
    return about or None


def _check(check: Any) -> Any:
    if not isinstance(check, dict):
        return check
    return check | {
        "datasetUrn": check.get("dataset"),
        "entityUrn": check.get("entity"),
        "fields": [{"urn": each, "path": name_of(each)} for each in check.get("fields", [])],
        "nativeParameters": pairs(check.get("nativeParameters")),
    }


def run_event(event: Json) -> Json:
    result = event.get("result")
    return event | {
        "result": result and result | {"nativeResults": pairs(result.get("nativeResults"))}
    }
