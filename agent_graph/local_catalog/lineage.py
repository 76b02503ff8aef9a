"""Walk lineage as GMS does: breadth first, with one shortest route to each node."""

from dataclasses import dataclass

from agent_graph.local_catalog.catalog import LocalCatalog
from agent_graph.local_catalog.relationships import CONSUMER, SOURCE, Neighbours, lineage_from
from guards.core.errors import InputError
from guards.core.urns import entity_type, split_field_urn


@dataclass(frozen=True, slots=True)
class Walk:
    degrees: dict[str, int]
    """The live assets reached, nearest first."""
    ends: dict[str, list[str]]
    """In a walk from a column, the columns reached in each asset."""
    previous: dict[str, str]
    edges: Neighbours

    def paths(self, asset: str) -> list[list[str]]:
        return [self._path(end) for end in self.ends.get(asset, [asset])]

    def _path(self, node: str) -> list[str]:
        path = [node]
        while before := self.previous[node]:
            via = self.edges[before][node]
            path += [via, before] if via else [before]
            node = before
        return path[::-1]


def neighbours(catalog: LocalCatalog, urn: str, direction: str) -> Neighbours:
    if direction not in ("UPSTREAM", "DOWNSTREAM"):
        raise InputError("`direction` must be UPSTREAM or DOWNSTREAM")
    return lineage_from(catalog, urn, CONSUMER if direction == "UPSTREAM" else SOURCE)


def walk(catalog: LocalCatalog, start: str, direction: str) -> Walk:
    """Removed and missing entities are walked through, but are not among the results."""
    edges = neighbours(catalog, start, direction)
    result = Walk({}, {}, {start: ""}, edges)
    by_column = entity_type(start) == "schemaField"
    frontier, degree = [start], 0
    while frontier:
        reached, degree = [], degree + 1
        for node in frontier:
            for other in edges.get(node, ()):
                if other not in result.previous:
                    result.previous[other] = node
                    reached.append(other)
        frontier = sorted(reached)
        for node in frontier:
            column = split_field_urn(node) if by_column else None
            asset = column[0] if column else node
            if catalog.is_live(asset):
                result.degrees.setdefault(asset, degree)
                if column:
                    result.ends.setdefault(asset, []).append(node)
    return result
