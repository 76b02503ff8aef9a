"""Readers that table lineage leaves out.

DataHub keeps one statement for each upstream of a table, so it links no other that writes it. And
some connectors record a column's lineage without the table's.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Final

from agent_graph.datahub import aspects
from agent_graph.datahub.assembly import field_spellings
from agent_graph.datahub.paging import Pages
from agent_graph.datahub.stored import Stored
from guards.core.snapshot import Gap
from guards.core.urns import dataset_key, dataset_urn, platform_of, split_field_urn
from guards.impact.tables import by_own_name, name_fits
from guards.sql.dialects import dialect_of
from guards.sql.parsing import Name
from guards.sql.writes import written_tables

_READS_A_COLUMN: Final = ("DownstreamOf", "Consumes", "consumesField")
_HAS_EDGE_FROM: Final = {"field": "fineGrainedUpstreams", "condition": "START_WITH"}
_IS_ABOUT: Final = {"field": "entities", "condition": "EQUAL"}

Link = tuple[str, str]
"""A reader, and the table that it reads."""


@dataclass(frozen=True)
class UnlinkedReaders:
    pages: Pages
    stored: Stored
    read_assets: Callable[[Iterable[str]], set[str]]
    read_details: Callable[[Mapping[str, str]], None]
    read_downstream: Callable[[Iterable[str]], set[str]]

    def read(self, roots: set[str]) -> None:
        """Each reader that is found has a downstream of its own, which is searched in turn."""
        children = _children(self.pages, self.stored, roots)
        self.read_assets(urn for found in children.values() for urn in found)
        radius = fresh = self.stored.reached_from(roots)
        links = {
            link for link in _graph_edges(self.pages, self.stored, roots) if link[0] not in radius
        }
        while fresh:
            links |= {*self._indexed_edges(fresh, radius), *self._statements(fresh, radius, roots)}
            self.read_assets(reader for reader, _ in links)
            # A graph edge can outlive its asset, and a statement can write a temporary table.
            links = {link for link in links if self.stored.assets[link[0]] != {}}
            for reader, table in links:
                self.stored.unlinked_inputs[reader].add(table)
            readers = {reader for reader, _ in links} - radius
            fresh = self.read_downstream(readers) - radius if readers else set()
            radius, links = radius | fresh, set()

    def _indexed_edges(self, urns: set[str], radius: set[str]) -> Iterator[Link]:
        readers = _indexed_readers(self.pages, self.stored, urns) - radius
        self.read_assets(readers)
        for reader in readers:
            if self.stored.is_live(reader):
                edges = chain.from_iterable(self.stored.edges[reader].values())
                yield from ((reader, edge.source) for edge in edges if edge.source in radius)
            elif not self.stored.entity(reader):
                message = f"`{reader}` has column lineage from it, and could not be read"
                self.pages.gaps.add(Gap(self.stored.live_datasets(urns)[0], message))

    def _statements(self, urns: set[str], radius: set[str], roots: set[str]) -> Iterator[Link]:
        stored = self.stored
        linked = {q for urn in radius for q in aspects.lineage_query_urns(stored.entity(urn))}
        queries = _logged_statements(self.pages, stored, urns) - linked
        self.read_details(dict.fromkeys(queries, min(roots)))
        by_name = by_own_name(radius)
        writes = [(q, table) for q in queries for table in self._written_by(q, by_name)]
        subjects = {q: aspects.subject_urns(stored.details[q]) for q, _ in writes}
        self.read_assets({table for _, table in writes}.union(*subjects.values()))
        for query, table in writes:
            others = subjects[query] - stored.with_siblings(table)
            moves_own_values = not others and table not in roots
            if moves_own_values or others & radius:
                stored.writers[table].add(query)
                yield from ((table, source) for source in others & radius)

    def _written_by(self, query: str, by_name: Mapping[str, list[str]]) -> Iterator[str]:
        """Some URNs are guesses, since DataHub leaves a DELETE's target out of its subjects."""
        subjects = sorted(aspects.subject_urns(self.stored.details[query]))
        text = aspects.sql_of(self.stored.detail(query, "queryProperties").get("statement"))
        if not subjects or aspects.is_removed(self.stored.details[query]):
            return
        platforms = list(map(platform_of, subjects))
        for name in written_tables(text, dialect_of(*platforms)):
            nearby = [urn for urn in by_name.get(name[-1], ()) if platform_of(urn) in platforms]
            yield from (
                [urn for urn in subjects if name_fits(urn, name)]
                or [urn for urn in nearby if name_fits(urn, name)]
                or {urn for subject in subjects for urn in _beside(subject, name)}
            )


def expect_of_roots(pages: Pages, stored: Stored, roots: set[str]) -> None:
    pages.expect(lambda early: _children(early, stored, roots))
    pages.expect(lambda early: _graph_edges(early, stored, roots))


def expect_of_radius(pages: Pages, stored: Stored, radius: set[str]) -> None:
    pages.expect(lambda early: _indexed_readers(early, stored, radius))
    pages.expect(lambda early: _logged_statements(early, stored, radius))


def _children(pages: Pages, stored: Stored, urns: set[str]) -> dict[str, set[str]]:
    tables = {urn: urn for urn in stored.live_datasets(urns)}
    return pages.referrers("incoming foreign keys", tables, ["ForeignKeyToDataset"])


def _graph_edges(pages: Pages, stored: Stored, urns: set[str]) -> list[Link]:
    """The graph knows readers of every kind, but takes a lookup for each column."""
    columns = {
        spelling: table
        for table in stored.live_datasets(urns)
        for column in stored.schema(table).columns
        for spelling in field_spellings(table, column.path)
    }
    return [
        ((split_field_urn(urn) or [urn])[0], columns[column])
        for column, found in pages.referrers("column lineage", columns, _READS_A_COLUMN).items()
        for urn in found
    ]


def _indexed_readers(pages: Pages, stored: Stored, urns: set[str]) -> set[str]:
    """The index knows only datasets' edges, but takes one search for many tables."""
    prefixes = {f"urn:li:schemaField:({table},": table for table in stored.live_datasets(urns)}
    return pages.search("column lineage", "DATASET", _HAS_EDGE_FROM, prefixes)


def _logged_statements(pages: Pages, stored: Stored, urns: set[str]) -> set[str]:
    tables = {urn: urn for urn in stored.live_datasets(urns)}
    return pages.search("logged statements", "QUERY", _IS_ABOUT, tables)


def _beside(subject: str, name: Name) -> set[str]:
    """What the name means in the subject's database and schema, in either letter case."""
    platform, own, environment = dataset_key(subject)
    prefix = own.split(".")[: -len(name)]
    spellings = (name, [part.upper() for part in name]) if own != own.lower() else (name,)
    return {dataset_urn(platform, ".".join((*prefix, *each)), environment) for each in spellings}
