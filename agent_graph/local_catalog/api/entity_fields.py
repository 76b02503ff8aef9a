"""The GraphQL fields of entities. One table serves all types: fragments pick what applies."""

from collections.abc import Callable, Mapping
from typing import Any

from agent_graph.local_catalog import entity_types as types
from agent_graph.local_catalog import quality
from agent_graph.local_catalog.api import aspect_views as views
from agent_graph.local_catalog.api.paging import page, search_page
from agent_graph.local_catalog.api.walker import EntityField
from agent_graph.local_catalog.aspects import Json, key_value
from agent_graph.local_catalog.catalog import LocalCatalog
from agent_graph.local_catalog.lineage import neighbours
from agent_graph.local_catalog.relationships import pluck, referrers
from agent_graph.local_catalog.search.filters import passes
from guards.core.errors import InputError
from guards.core.urns import entity_type, name_of

_PRIORITIES = dict(enumerate(("CRITICAL", "HIGH", "MEDIUM", "LOW")))


def _aspect(name: str, view: Callable[[Json], Any] = lambda value: value) -> EntityField:
    return lambda catalog, urn, _: view(value) if (value := catalog.aspect(urn, name)) else None


def _main(name: str) -> EntityField:
    return lambda catalog, urn, _: types.main_properties(catalog, urn).get(name)


def _key(*names: str) -> EntityField:
    return lambda _, urn, __: next(filter(None, map(key_value(urn).get, names)), None)


def _first(values: list[Any]) -> Any:
    return values[0] if values else None


def _name(catalog: LocalCatalog, urn: str, _: Json) -> str:
    return types.display_name(catalog, urn) if entity_type(urn) == "dataset" else name_of(urn)


def _status(catalog: LocalCatalog, urn: str, _: Json) -> Any:
    return (
        catalog.aspect(urn, "incidentInfo").get("status") or catalog.aspect(urn, "status") or None
    )


def _schema(catalog: LocalCatalog, urn: str, _: Json) -> Json | None:
    value = catalog.aspect(urn, "schemaMetadata")
    return views.schema(urn, value) if value else None


def _ancestors(field: str, name: str) -> EntityField:
    def resolve(catalog: LocalCatalog, urn: str, _: Json) -> Json:
        chain = [urn]
        while (parent := types.main_properties(catalog, chain[-1]).get(field)) not in (
            None,
            *chain,
        ):
            chain.append(str(parent))
        return {"count": len(chain) - 1, name: chain[1:]}

    return resolve


def _job_datasets(catalog: LocalCatalog, urn: str, _: Json) -> Json:
    def datasets(direction: str) -> list[str]:
        found = neighbours(catalog, urn, direction).get(urn, ())
        return [each for each in found if entity_type(each) == "dataset"]

    return {"inputDatasets": datasets("UPSTREAM"), "outputDatasets": datasets("DOWNSTREAM")}


def _lineage(catalog: LocalCatalog, urn: str, arguments: Json) -> Json:
    request = arguments["input"]
    edges = neighbours(catalog, urn, request["direction"]).get(urn, {})
    # As in GMS, the statement or the job on an edge is a neighbour too.
    found = list(dict.fromkeys((*edges, *filter(None, edges.values()))))
    shown = found if request.get("includeGhostEntities") else list(filter(catalog.is_live, found))
    result = page(shown, request, "relationships", 100)
    result["relationships"] = [{"entity": each, "degree": 1} for each in result["relationships"]]
    result["filtered"] = len(found) - len(shown)
    return result


def _relationships(catalog: LocalCatalog, urn: str, arguments: Json) -> Json:
    request = arguments["input"]
    if request["direction"] != "INCOMING":
        raise InputError("the embedded catalog serves only INCOMING relationships")
    found = [
        {"type": kind, "entity": each}
        for kind in request["types"]
        for each in referrers(catalog, kind, urn)
    ]
    return page(found, request, "relationships")


def _members(catalog: LocalCatalog, urn: str, arguments: Json) -> Json:
    """Return what a domain or a data product holds."""
    request = arguments.get("input", {})
    assets = pluck(catalog.aspect(urn, "dataProductProperties"), "assets", "destinationUrn")
    held = [*filter(catalog.is_live, assets), *referrers(catalog, "AssociatedWith", urn)]
    rules = [{"and": request.get("filters")}]
    found = catalog.derived(
        ("members", urn, repr(rules)),
        lambda: [{"entity": each} for each in held if passes(catalog, each, rules)],
    )
    return page(found, request, "searchResults")


def _documents(catalog: LocalCatalog, urn: str, arguments: Json) -> Json:
    request = arguments.get("input", {})
    found = page(referrers(catalog, "RelatedAsset", urn), request, "documents", 100)
    return found | {"count": request.get("count", 100)}


def _assertions(catalog: LocalCatalog, urn: str, arguments: Json) -> Json:
    """As in DataHub, `total` counts the soft-deleted ones even when the list leaves them out."""
    found = page(referrers(catalog, "Asserts", urn, removed=True), arguments, "assertions", 200)
    if not arguments.get("includeSoftDeleted"):
        found["assertions"] = list(filter(catalog.is_live, found["assertions"]))
    return found


def _incidents(catalog: LocalCatalog, urn: str, arguments: Json) -> Json:
    found = quality.incidents_on(catalog, urn, arguments.get("state"))
    return search_page(found, arguments, "incidents", 20)


def _run_events(catalog: LocalCatalog, urn: str, arguments: Json) -> Json:
    status = arguments.get("status")
    runs = [run for run in quality.runs_of(catalog, urn) if status in (None, run.get("status"))]
    runs = runs[: arguments.get("limit")]
    results = [quality.result_of(run) for run in runs]
    return {
        "total": len(runs),
        "failed": results.count("FAILURE"),
        "succeeded": results.count("SUCCESS"),
        "runEvents": [views.run_event(run) for run in runs],
    }


ENTITY_FIELDS: Mapping[str, EntityField] = {
    "__typename": lambda _, urn, __: types.graphql_type(entity_type(urn)),
    "type": lambda _, urn, __: types.enum_name(entity_type(urn)),
    "exists": lambda catalog, urn, _: urn in catalog.entities,
    "name": _name,
    "description": lambda catalog, urn, _: types.description(catalog, urn),
    "platform": lambda catalog, urn, _: types.platform_urn(catalog, urn),
    "status": _status,
    # Parts of the key.
    "chartId": _key("chartId"),
    "cluster": _key("cluster"),
    "dashboardId": _key("dashboardId"),
    "dataFlow": _key("flow"),
    "fieldPath": _key("fieldPath"),
    "flowId": _key("flowId"),
    "hierarchicalName": _key("name"),
    "instanceId": _key("instance"),
    "jobId": _key("jobId"),
    "orchestrator": _key("orchestrator"),
    "origin": _key("origin"),
    "parent": _key("parent"),
    "tool": _key("dashboardTool"),
    "username": _key("username"),
    # Aspects.
    "browsePathV2": _aspect(
        "browsePathsV2", lambda x: {"path": [{"entity": y.get("urn")} for y in x.get("path", [])]}
    ),
    "businessAttributes": lambda *_: None,
    "definition": _aspect("propertyDefinition", views.definition),
    "deprecation": _aspect("deprecation", views.deprecation),
    "displayProperties": _aspect("displayProperties"),
    "documentation": _aspect("documentation", views.documentation),
    "domain": _aspect("domains", lambda x: {"domain": _first(x.get("domains", []))}),
    "editableInfo": _aspect("corpUserEditableInfo"),
    "editableProperties": lambda catalog, urn, _: types.edited_properties(catalog, urn) or None,
    "editableSchemaMetadata": _aspect("editableSchemaMetadata", views.edited_schema),
    "featureTableProperties": _aspect("mlFeatureTableProperties"),
    "glossaryTerms": _aspect("glossaryTerms", views.terms),
    "info": lambda catalog, urn, _: views.info(catalog, urn),
    "ownership": _aspect("ownership", views.ownership),
    "properties": lambda catalog, urn, _: views.properties(catalog, urn),
    "schemaMetadata": _schema,
    "settings": _aspect("structuredPropertySettings"),
    "structuredProperties": _aspect("structuredProperties", views.structured_properties),
    "subjects": _aspect("querySubjects", views.subjects),
    "subType": _aspect("subTypes", lambda x: _first(x.get("typeNames", []))),
    "subTypes": _aspect("subTypes"),
    "tags": _aspect("globalTags"),
    "viewProperties": _aspect("viewProperties", views.view),
    # Incidents.
    "assignees": _aspect("incidentInfo", lambda x: pluck(x, "assignees", "actor")),
    "created": _main("created"),
    "customType": _main("customType"),
    "entity": _aspect("incidentInfo", lambda x: _first(x["entities"])),
    "incidentStatus": _main("status"),
    "incidentType": _main("type"),
    "priority": _aspect("incidentInfo", lambda x: _PRIORITIES.get(x.get("priority", -1))),
    "source": _aspect(
        "incidentInfo",
        lambda x: x.get("source") and x["source"] | {"source": x["source"].get("sourceUrn")},
    ),
    "startedAt": _main("startedAt"),
    "title": _main("title"),
    # Other entities.
    "assertions": _assertions,
    "entities": _members,
    "health": lambda catalog, urn, _: quality.health(catalog, urn),
    "incidents": _incidents,
    "inputOutput": _job_datasets,
    "lineage": _lineage,
    "parentDomains": _ancestors("parentDomain", "domains"),
    "parentNodes": _ancestors("parentNode", "nodes"),
    "relatedDocuments": _documents,
    "relationships": _relationships,
    "runEvents": _run_events,
}
