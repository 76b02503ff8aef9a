"""What each type of entity is called in GraphQL, and where it keeps its name and description."""

import re
from functools import cache

from agent_graph.local_catalog.aspects import Json, key_value
from agent_graph.local_catalog.catalog import LocalCatalog
from guards.core.urns import entity_type, name_of, platform_of

MAIN_ASPECTS = {
    "assertion": "assertionInfo",
    "chart": "chartInfo",
    "corpGroup": "corpGroupInfo",
    "corpuser": "corpUserInfo",
    "dashboard": "dashboardInfo",
    "dataFlow": "dataFlowInfo",
    "dataJob": "dataJobInfo",
    "dataPlatform": "dataPlatformInfo",
    "document": "documentInfo",
    "glossaryNode": "glossaryNodeInfo",
    "glossaryTerm": "glossaryTermInfo",
    "incident": "incidentInfo",
    "ownershipType": "ownershipTypeInfo",
    "structuredProperty": "propertyDefinition",
}
"""Every other type has `<type>Properties`."""

EDITABLE_ASPECTS = {
    "chart": "editableChartProperties",
    "container": "editableContainerProperties",
    "corpGroup": "corpGroupEditableInfo",
    "corpuser": "corpUserEditableInfo",
    "dashboard": "editableDashboardProperties",
    "dataFlow": "editableDataFlowProperties",
    "dataJob": "editableDataJobProperties",
    "dataset": "editableDatasetProperties",
    "mlFeature": "editableMlFeatureProperties",
    "mlFeatureTable": "editableMlFeatureTableProperties",
    "mlModel": "editableMlModelProperties",
    "mlModelGroup": "editableMlModelGroupProperties",
    "mlPrimaryKey": "editableMlPrimaryKeyProperties",
}

_GRAPHQL_TYPES = {
    "corpuser": "CorpUser",
    "dataType": "DataTypeEntity",
    "entityType": "EntityTypeEntity",
    "ownershipType": "OwnershipTypeEntity",
    "query": "QueryEntity",
    "schemaField": "SchemaFieldEntity",
    "structuredProperty": "StructuredPropertyEntity",
}
_ENUM_NAMES = {"corpuser": "CORP_USER", "ownershipType": "CUSTOM_OWNERSHIP_TYPE"}


@cache
def graphql_type(kind: str) -> str:
    regular = f"ML{kind[2:]}" if kind.startswith("ml") else kind[:1].upper() + kind[1:]
    return _GRAPHQL_TYPES.get(kind, regular)


@cache
def enum_name(kind: str) -> str:
    """Return `DATA_JOB` for `dataJob`, and `MLMODEL_GROUP` for `mlModelGroup`."""
    return _ENUM_NAMES.get(kind) or re.sub(r"(?<!^ml)(?=[A-Z])", "_", kind).upper()


def main_aspect(kind: str) -> str:
    return MAIN_ASPECTS.get(kind, f"{kind}Properties")


def main_properties(catalog: LocalCatalog, urn: str) -> Json:
    return catalog.aspect(urn, main_aspect(entity_type(urn)))


def edited_properties(catalog: LocalCatalog, urn: str) -> Json:
    return catalog.aspect(urn, EDITABLE_ASPECTS.get(entity_type(urn), ""))


def display_name(catalog: LocalCatalog, urn: str) -> str:
    about = main_properties(catalog, urn)
    return str(about.get("name") or about.get("displayName") or about.get("title") or name_of(urn))


def description(catalog: LocalCatalog, urn: str) -> str | None:
    about = main_properties(catalog, urn)
    return about.get("description", about.get("definition"))


def platform_urn(catalog: LocalCatalog, urn: str) -> str | None:
    if stated := catalog.aspect(urn, "dataPlatformInstance").get("platform"):
        return str(stated)
    name = "datahub" if entity_type(urn) == "document" else platform_of(urn)
    return f"urn:li:dataPlatform:{name}" if name else None


def environment(catalog: LocalCatalog, urn: str) -> str | None:
    return key_value(urn).get("origin") or main_properties(catalog, urn).get("env")
