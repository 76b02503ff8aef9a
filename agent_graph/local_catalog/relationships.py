"""The edges that aspects imply, indexed from both ends."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from agent_graph.local_catalog.aspects import Json
from agent_graph.local_catalog.catalog import LocalCatalog
from guards.core.errors import InputError
from guards.core.urns import entity_type, field_urn

Neighbours = Mapping[str, Mapping[str, str]]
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


Edge = tuple[str, str, str]
"""A source, its consumer, and the query or job between them."""
SOURCE, CONSUMER = 0, 1


def lineage_from(catalog: LocalCatalog, urn: str, end: int) -> Neighbours:
    """Return the edges by one of their ends: those of columns if the URN is one's, or of assets."""
    if entity_type(urn) == "schemaField":
        return catalog.derived(("column lineage", end), lambda: _ColumnLineage(catalog, end))
    edges = chain.from_iterable(catalog.summary(asset_edges).values())
    return catalog.derived(("asset lineage", end), lambda: _by_end(edges, end))


class _ColumnLineage(Neighbours):
    """There may be millions of edges, so only those of the tables that are asked about are read."""

    def __init__(self, catalog: LocalCatalog, end: int) -> None:
        self._catalog, self._end = catalog, end
        self._holders: defaultdict[str, list[str]] = defaultdict(list)
        for urn, ends in catalog.summary(column_ends).items():
            for head in ends[end]:
                self._holders[head].append(urn)
        self._by_head: dict[str, Neighbours] = {}

    def __getitem__(self, column: str) -> Mapping[str, str]:
        return self._of_head(_head(column))[column]

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(map(self._of_head, self._holders))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def _of_head(self, head: str) -> Neighbours:
        if head not in self._by_head:
            held = (_column_edges(self._catalog, urn) for urn in self._holders.get(head, ()))
            edges = (e for e in chain.from_iterable(held) if _head(e[self._end]) == head)
            self._by_head[head] = _by_end(edges, self._end)
        return self._by_head[head]


def referrers(
    catalog: LocalCatalog, relationship: str, urn: str, *, removed: bool = False
) -> list[str]:
    """Return the live entities that point at the URN, such as the incidents on a dataset."""
    if relationship == "DownstreamOf":
        return sorted(lineage_from(catalog, urn, SOURCE).get(urn, ()))
    index = catalog.derived((relationship, removed), lambda: _index(catalog, relationship, removed))
    return index.get(urn, [])


def pluck(value: Any, *path: str) -> list[Any]:
    """Return all that lies at the path, looking into every list on the way."""
    found = [value]
    for step in path:
        children = [each[step] for each in found if isinstance(each, dict) and step in each]
        found = [x for child in children for x in (child if isinstance(child, list) else [child])]
    return found


def references(catalog: LocalCatalog, urn: str) -> dict[str, list[str]]:
    """Return what the entity points at, by relationship."""
    found, aspects = {}, catalog.entities[urn]
    for relationship, (name, *path) in _REFERENCES.items():
        if name in aspects:
            value = aspects[name].value
            targets = asserted_entities(value) if name == "assertionInfo" else pluck(value, *path)
            found[relationship] = list(dict.fromkeys(targets))
    return {relationship: targets for relationship, targets in found.items() if targets}


def _index(catalog: LocalCatalog, relationship: str, removed: bool) -> dict[str, list[str]]:
    if relationship not in _REFERENCES:
        raise InputError(f"the embedded catalog has no relationship `{relationship}`")
    index: dict[str, list[str]] = {}
    for urn, held in catalog.summary(references).items():
        if relationship in held and (removed or not catalog.is_removed(urn)):
            for target in held[relationship]:
                index.setdefault(target, []).append(urn)
    return {target: sorted(urns) for target, urns in index.items()}


def asserted_entities(info: Json) -> list[str]:
    """Each kind of assertion names its subject inside a record of its own."""
    kinds = [value for name, value in info.items() if name.endswith("Assertion")]
    return [urn for kind in kinds for urn in pluck(kind, "dataset") + pluck(kind, "entity")]


def asset_edges(catalog: LocalCatalog, urn: str) -> list[Edge]:
    edges: list[Edge] = []
    for name, held in catalog.entities[urn].items():
        if name in _UPSTREAM_FIELDS:
            edges += ((end, urn, via) for end, via in _ends(held.value, _UPSTREAM_FIELDS[name]))
        if name in _DOWNSTREAM_FIELDS:
            edges += ((urn, end, via) for end, via in _ends(held.value, _DOWNSTREAM_FIELDS[name]))
    return edges


def column_ends(catalog: LocalCatalog, urn: str) -> list[list[str]]:
    """Return the heads of the sources, and those of the consumers, of the edges that it stores."""
    edges = _column_edges(catalog, urn)
    return [sorted({_head(e[end]) for e in edges}) for end in (SOURCE, CONSUMER)] if edges else []


def _head(column: str) -> str:
    """A column's URN up to its last comma, which the columns of one table mostly share."""
    return column[: column.rfind(",") + 1]


def _by_end(edges: Iterable[Sequence[str]], end: int) -> Neighbours:
    found: defaultdict[str, dict[str, str]] = defaultdict(dict)
    other_end = CONSUMER if end == SOURCE else SOURCE
    for edge in edges:
        found[edge[end]][edge[other_end]] = edge[2]
    return dict(found)


def _ends(value: Json, fields: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    for name in fields:
        for entry in value.get(name, ()):
            if isinstance(entry, str):
                yield entry, ""
            elif urn := entry.get("dataset") or entry.get("destinationUrn") or entry.get("string"):
                yield urn, entry.get("query", "")


def _column_edges(catalog: LocalCatalog, urn: str) -> list[Edge]:
    edges = [
        (source, consumer, edge.get("query", job))
        for name, job in (("upstreamLineage", ""), ("dataJobInputOutput", urn))
        for edge in catalog.aspect(urn, name).get("fineGrainedLineages", ())
        for source in edge.get("upstreams", ())
        for consumer in edge.get("downstreams", ())
    ]
    for entry in catalog.aspect(urn, "inputFields").get("fields", ()):
        for path in pluck(entry, "schemaField", "fieldPath"):
            edges.append((entry["schemaFieldUrn"], field_urn(urn, path), ""))
    return edges
