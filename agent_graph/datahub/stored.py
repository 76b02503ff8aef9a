"""Everything read so far."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from agent_graph.datahub import aspects
from agent_graph.datahub.gms import Entity, aspect_of
from agent_graph.datahub.paging import Row
from agent_graph.datahub.schemas import Schema, schema_of
from guards.core.snapshot import ColumnEdge
from guards.core.urns import entity_type, key_parts


@dataclass
class Stored:
    assets: dict[str, Entity | None] = field(default_factory=dict)
    """None for an asset that could not be read."""
    schemas: dict[str, Schema] = field(default_factory=dict)
    edges: dict[str, dict[str, list[ColumnEdge]]] = field(default_factory=dict)
    """The column edges that each asset stores, by the asset that they land on."""
    details: dict[str, Entity] = field(default_factory=dict)
    inputs: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """Edges from the graph, which also knows kinds of asset that Warrant does not."""
    unlinked_inputs: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """What an asset reads by a column edge or a logged statement, and not by table lineage."""
    writers: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """The logged statements that write each table, and that its lineage does not link."""
    inspected: set[str] = field(default_factory=set)
    """The assets whose columns' own entities were read too."""
    queries: dict[str, list[Row]] = field(default_factory=dict)
    assertions: dict[str, list[Row]] = field(default_factory=dict)
    incidents: dict[str, list[Row]] = field(default_factory=dict)

    def add_assets(self, entities: Mapping[str, Entity]) -> None:
        """Columns and their edges are kept as facts, in a tenth of the memory of their JSON."""
        for urn, entity in entities.items():
            self.schemas[urn], self.edges[urn] = schema_of(entity), {}
            for landing, edge in aspects.column_edges(urn, entity):
                self.edges[urn].setdefault(landing, []).append(edge)
            statements = [{"query": each} for each in sorted(aspects.lineage_query_urns(entity))]
            entity = _with(entity, "upstreamLineage", fineGrainedLineages=statements)
            self.assets[urn] = _with(entity, "schemaMetadata", fields=[])

    def schema(self, urn: str) -> Schema:
        return self.schemas.get(urn, Schema())

    def entity(self, urn: str) -> Entity:
        return self.assets.get(urn) or {}

    def is_live(self, urn: str) -> bool:
        return bool(self.entity(urn)) and not aspects.is_removed(self.entity(urn))

    def live_datasets(self, urns: Iterable[str]) -> list[str]:
        return sorted(urn for urn in urns if entity_type(urn) == "dataset" and self.is_live(urn))

    def detail(self, urn: str, aspect: str) -> dict[str, Any]:
        return aspect_of(self.details.get(urn, {}), aspect)

    def named(self) -> dict[str, str]:
        """Return each owner, domain, tag and term, with an asset that has it."""
        found: dict[str, str] = {}
        for urn in sorted(self.assets):
            of_columns = chain.from_iterable(self.schema(urn).labels.values())
            found |= dict.fromkeys((*aspects.named_urns(self.entity(urn)), *of_columns), urn)
        for urn in sorted(self.details):
            if entity_type(urn) == "schemaField":
                found |= dict.fromkeys(aspects.label_urns(self.details[urn]), key_parts(urn)[0])
        return found

    def with_siblings(self, urn: str) -> set[str]:
        return {urn, *aspects.sibling_urns(self.entity(urn))}

    def reached_from(self, roots: set[str]) -> set[str]:
        """Follow the table lineage and the siblings that were read, downstream."""
        following: defaultdict[str, list[str]] = defaultdict(list)
        for urn in self.assets:
            entity = self.entity(urn)
            for source in (*self.inputs[urn], *aspects.input_urns(entity)):
                following[source].append(urn)
            following[urn] += (*aspects.output_urns(entity), *aspects.sibling_urns(entity))
        reached, pending = set(roots), list(roots)
        while pending:
            fresh = set(following[pending.pop()]) - reached
            reached |= fresh
            pending += fresh
        return reached


def _with(entity: Entity, aspect: str, **fields: Any) -> Entity:
    if not (value := aspect_of(entity, aspect)):
        return entity
    return entity | {aspect: entity[aspect] | {"value": value | fields}}
