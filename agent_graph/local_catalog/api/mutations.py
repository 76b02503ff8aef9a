"""The root fields of GraphQL mutations. Each is kept as a patch, so files show through."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from agent_graph.local_catalog.api.aspect_views import structured_properties
from agent_graph.local_catalog.api.queries import ACTOR
from agent_graph.local_catalog.aspects import Json
from agent_graph.local_catalog.catalog import LocalCatalog
from agent_graph.local_catalog.entity_types import EDITABLE_ASPECTS, main_aspect
from agent_graph.local_catalog.patches import operation
from agent_graph.local_catalog.proposals import AspectProposal
from agent_graph.local_catalog.relationships import pluck
from agent_graph.local_catalog.store import Store, now_millis
from guards.core.errors import InputError
from guards.core.urns import entity_type, split_field_urn

_DESCRIBED_IN_PLACE = {
    "dataProduct": "description",
    "domain": "description",
    "glossaryNode": "definition",
    "glossaryTerm": "definition",
    "tag": "description",
}


def _patch(urn: str, aspect: str, *operations: Json) -> AspectProposal:
    return AspectProposal(urn, aspect, "PATCH", list(operations))


def _existing(catalog: LocalCatalog, urn: str, kind: str = "") -> str:
    if urn not in catalog.entities or kind not in ("", entity_type(urn)):
        raise InputError(f"the {kind or 'entity'} `{urn}` does not exist", code="not_found")
    return urn


def _column_entry(catalog: LocalCatalog, urn: str, path: str) -> tuple[str, str]:
    if path not in pluck(catalog.aspect(urn, "schemaMetadata"), "fields", "fieldPath"):
        raise InputError(f"`{urn}` has no field `{path}`: use the schema's own spelling")
    return "editableSchemaFieldInfo", path


def _change_tags(op: str, store: Store, catalog: LocalCatalog, arguments: Json) -> bool:
    request = arguments["input"]
    tags = [_existing(catalog, tag, "tag") if op == "add" else tag for tag in request["tagUrns"]]
    proposals = []
    for resource in request["resources"]:
        urn = _existing(catalog, resource["resourceUrn"])
        aspect, path = "globalTags", ["tags"]
        if column := resource.get("subResource"):
            aspect = "editableSchemaMetadata"
            path = [*_column_entry(catalog, urn, column), "globalTags", "tags"]
        # Adding sets one field of the entry, so that a tag already there keeps its attribution.
        field = ["tag"] if op == "add" else []
        operations = [operation(op, [*path, tag, *field], tag) for tag in tags]
        proposals.append(_patch(urn, aspect, *operations))
    store.write(proposals)
    return True


def _change_owners(op: str, store: Store, catalog: LocalCatalog, arguments: Json) -> bool:
    request = arguments["input"]
    operations = [operation(op, ["owners", urn]) for urn in request.get("ownerUrns", ())]
    for each in request.get("owners", ()):
        # GMS keeps the older enumeration beside the URN of a type.
        owner = {"owner": _existing(catalog, each["ownerUrn"]), "type": "NONE"}
        owner |= {"typeUrn": each["ownershipTypeUrn"]} if "ownershipTypeUrn" in each else {}
        operations.append(operation(op, ["owners", owner["owner"], owner["type"]], owner))
    urns = (_existing(catalog, each["resourceUrn"]) for each in request["resources"])
    store.write([_patch(urn, "ownership", *operations) for urn in urns])
    return True


def _update_deprecation(store: Store, catalog: LocalCatalog, arguments: Json) -> bool:
    request = arguments["input"]
    if field := split_field_urn(request["urn"]):
        _column_entry(catalog, *field)
    else:
        _existing(catalog, request["urn"])
    value = {"deprecated": request["deprecated"], "note": request.get("note") or "", "actor": ACTOR}
    operations = (operation("add", [name], each) for name, each in value.items())
    store.write([_patch(request["urn"], "deprecation", *operations)])
    return True


def _update_description(store: Store, catalog: LocalCatalog, arguments: Json) -> bool:
    request = arguments["input"]
    urn = _existing(catalog, request["resourceUrn"])
    kind = entity_type(urn)
    if column := request.get("subResource"):
        aspect = "editableSchemaMetadata"
        path = [*_column_entry(catalog, urn, column), "description"]
    elif kind in EDITABLE_ASPECTS:
        aspect, path = EDITABLE_ASPECTS[kind], ["description"]
    elif kind in _DESCRIBED_IN_PLACE:
        aspect, path = main_aspect(kind), [_DESCRIBED_IN_PLACE[kind]]
    else:
        raise InputError(f"a {kind} has no description to update")
    store.write([_patch(urn, aspect, operation("add", path, request["description"]))])
    return True


def _upsert_properties(store: Store, catalog: LocalCatalog, arguments: Json) -> Json:
    request = arguments["input"]
    operations = []
    for each in request["structuredPropertyInputParams"]:
        name = each["structuredPropertyUrn"]
        values = [
            {"double": x["numberValue"]} if "numberValue" in x else {"string": x["stringValue"]}
            for x in each["values"]
        ]
        assignment = {"propertyUrn": name, "values": values}
        operations.append(operation("add", ["properties", name], assignment))
    return _change_properties(store, catalog, request["assetUrn"], operations)


def _remove_properties(store: Store, catalog: LocalCatalog, arguments: Json) -> Json:
    request = arguments["input"]
    operations = [operation("remove", ["properties", x]) for x in request["structuredPropertyUrns"]]
    return _change_properties(store, catalog, request["assetUrn"], operations)


def _change_properties(
    store: Store, catalog: LocalCatalog, urn: str, operations: list[Json]
) -> Json:
    store.write([_patch(_existing(catalog, urn), "structuredProperties", *operations)])
    return structured_properties(catalog.aspect(urn, "structuredProperties"))


def _update_incident_status(store: Store, catalog: LocalCatalog, arguments: Json) -> bool:
    urn, request = _existing(catalog, arguments["urn"], "incident"), arguments["input"]
    if request["state"] not in ("ACTIVE", "RESOLVED"):
        raise InputError("`state` must be ACTIVE or RESOLVED")
    status = request | {"lastUpdated": {"time": now_millis(), "actor": ACTOR}}
    store.write([_patch(urn, "incidentInfo", operation("add", ["status"], status))])
    return True


MUTATIONS: Mapping[str, Callable[[Store, LocalCatalog, Json], Any]] = {
    "batchAddOwners": partial(_change_owners, "add"),
    "batchAddTags": partial(_change_tags, "add"),
    "batchRemoveOwners": partial(_change_owners, "remove"),
    "batchRemoveTags": partial(_change_tags, "remove"),
    "removeStructuredProperties": _remove_properties,
    "updateDeprecation": _update_deprecation,
    "updateDescription": _update_description,
    "updateIncidentStatus": _update_incident_status,
    "upsertStructuredProperties": _upsert_properties,
}
