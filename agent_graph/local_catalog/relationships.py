"""The edges that aspects imply, indexed from both ends."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from agent_graph.local_catalog.aspects import Json
from agent_graph.local_catalog.catalog import LocalCatalog
from guards.core.urns import entity_type, field_urn

Neighbours = dict[str, dict[str, str]]
"""For each URN, those one hop away, each with the query or job on that edge, or ""."""

# The fields that DataHub's model marks `isLineage`. Siblings are not among them.
_UPSTREAM_FIELDS: Mapping[str, tuple[str, ...]] = {
    "chartInfo": ("inputs", "inputEdges"),
    "dashboardInfo": ("charts", "chartEdges", "datasets", "datasetEdges", "dashboards"),
    "dataJobInputOutput": (
        "inputDatasets",
        "inputDatasetEdges",
        "inputDatajobs",
        "inputDatajobEdges",
    ),
    "dataProcessInstanceInput": ("inputEdges",),
    "mlFeatureProperties": ("sources",),
    "mlModelGroupProperties": ("trainingJobs",),
    "mlModelProperties": ("mlFeatures", "trainingJobs"),
    "mlPrimaryKeyProperties": ("sources",),
    "upstreamLineage": ("upstreams",),
}
_DOWNSTREAM_FIELDS: Mapping[str, tuple[str, ...]] = {
    "dataJobInputOutput": ("outputDatasets", "outputDatasetEdges"),
    "dataProcessInstanceOutput": ("outputEdges",),
    "mlModelGroupProperties": ("downstreamJobs",),
    "mlModelProperties": ("groups", "downstreamJobs"),
}
# Each relationship is an aspect, then the path in it to the URNs that it points at.
_REFERENCES: Mapping[str, tuple[str, ...]] = {
    "Asserts": ("assertionInfo",),
    "AssociatedWith": ("domains", "domains"),
    "Consumes": ("dataJobInputOutput", "inputDatasetFields"),
    "DataProductContains": ("dataProductProperties", "assets", "destinationUrn"),
    "ForeignKeyToDataset": ("schemaMetadata", "foreignKeys", "foreignDataset"),
    "IncidentOn": ("incidentInfo", "entities"),
    "IsMemberOfGroup": ("groupMembership", "groups"),
    "IsMemberOfNativeGroup": ("nativeGroupMembership", "nativeGroups"),
    "IsPartOf": ("domainProperties", "parentDomain"),
    "QuerySubject": ("querySubjects", "subjects", "entity"),
    "RelatedAsset": ("documentInfo", "relatedAssets", "asset"),
    "consumesField": ("inputFields", "fields", "schemaFieldUrn"),
}


@dataclass(slots=True)
class LineageGraph:
    upstream: Neighbours = field(default_factory=dict)
    downstream: Neighbours = field(default_factory=dict)

    def add(self, source: str, consumer: str, via: str = "") -> None:
        self.upstream.setdefault(consumer, {})[source] = via
        self.downstream.setdefault(source, {})[consumer] = via


def lineage_graph(catalog: LocalCatalog, urn: str) -> LineageGraph:
    """Return the graph that the URN is part of: that of columns, or that of assets."""
    if entity_type(urn) == "schemaField":
        return catalog.derived("column lineage", lambda: _column_graph(catalog))
    return catalog.derived("asset lineage", lambda: _asset_graph(catalog))


def referrers(
    catalog: LocalCatalog, relationship: str, urn: str, *, removed: bool = False
) -> list[str]:
    """Return the live entities that point at the URN, such as the incidents on a dataset."""
    if relationship == "DownstreamOf":
        return sorted(lineage_graph(catalog, urn).downstream.get(urn, ()))
    index = catalog.derived((relationship, removed), lambda: _index(catalog, relationship, removed))
    return index.get(urn, [])


def pluck(value: Any, *path: str) -> list[Any]:
    """Return all that lies at the path, looking into every list on the way."""
    found = [value]
    for step in path:
        children = [each[step] for each in found if isinstance(each, dict) and step in each]
        found = [x for child in children for x in (child if isinstance(child, list) else [child])]
    return found


def _index(catalog: LocalCatalog, relationship: str, removed: bool) -> dict[str, list[str]]:
    name, *path = _REFERENCES[relationship]
    index: dict[str, list[str]] = {}
    for urn, aspects in catalog.entities.items():
        if name in aspects and (removed or not catalog.is_removed(urn)):
            value = aspects[name].value
            targets = asserted_entities(value) if name == "assertionInfo" else pluck(value, *path)
            for target in set(targets):
                index.setdefault(target, []).append(urn)
    return {target: sorted(urns) for target, urns in index.items()}


def asserted_entities(info: Json) -> list[str]:
    """Each kind of assertion names its subject inside a record of its own."""
    kinds = [value for name, value in info.items() if name.endswith("Assertion")]
    return [urn for kind in kinds for urn in pluck(kind, "dataset") + pluck(kind, "entity")]


def _asset_graph(catalog: LocalCatalog) -> LineageGraph:
    graph = LineageGraph()
    for urn, aspects in catalog.entities.items():
        for name in aspects.keys() & _UPSTREAM_FIELDS.keys():
            for source, via in _ends(aspects[name].value, _UPSTREAM_FIELDS[name]):
                graph.add(source, urn, via)
        for name in aspects.keys() & _DOWNSTREAM_FIELDS.keys():
            for consumer, via in _ends(aspects[name].value, _DOWNSTREAM_FIELDS[name]):
                graph.add(urn, consumer, via)
    return graph


def _ends(value: Json, fields: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    for name in fields:
        for entry in value.get(name, ()):
            if isinstance(entry, str):
                yield entry, ""
            elif urn := entry.get("dataset") or entry.get("destinationUrn") or entry.get("string"):
                yield urn, entry.get("query", "")


def _column_graph(catalog: LocalCatalog) -> LineageGraph:
    graph = LineageGraph()
    for urn in catalog.entities:
        for name, job in (("upstreamLineage", ""), ("dataJobInputOutput", urn)):
            for edge in catalog.aspect(urn, name).get("fineGrainedLineages", ()):
                for source in edge.get("upstreams", ()):
                    for consumer in edge.get("downstreams", ()):
                        graph.add(source, consumer, edge.get("query", job))
        for entry in catalog.aspect(urn, "inputFields").get("fields", ()):
            for path in pluck(entry, "schemaField", "fieldPath"):
                graph.add(entry["schemaFieldUrn"], field_urn(urn, path))
    return graph
