"""Builds a snapshot from stored aspects and uncached lineage, as far as a job asks."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from operator import methodcaller
from typing import Final

from agent_graph.datahub import aspects
from agent_graph.datahub.assembly import assemble, field_spellings, ingestion_times
from agent_graph.datahub.gms import Gms
from agent_graph.datahub.paging import Direction, Pages, Row
from agent_graph.datahub.stored import Stored
from agent_graph.datahub.unlinked import UnlinkedReaders
from guards.core.errors import UnavailableError
from guards.core.snapshot import Asset, Gap, Read, ReadKind, Receipt, Snapshot
from guards.core.urns import entity_type, in_lower_case

_NOT_SEARCHED: Final = ("dataProcessInstance",)
"""In the graph, but not among the types that DataHub searches by default."""
Foresee = Callable[[Pages, Stored, set[str]], None]
"""Told of the assets as soon as they are known, so that it can send the next reads early."""


class Reader:
    def __init__(self, gms: Gms, *, inspects_columns: bool = True) -> None:
        self._inspects_columns = inspects_columns
        self._pages = Pages(gms)
        self._stored = Stored()
        self._reads: list[Read] = []
        self._aspects = aspects.asset_aspects
        self._assets: dict[str, Asset] | None = None

    @property
    def assets(self) -> Mapping[str, Asset]:
        if self._assets is None:
            self._read_names()
            self._assets = assemble(self._stored)
        return self._assets

    def snapshot(self) -> Snapshot:
        return Snapshot(
            assets=self.assets,
            gaps=tuple(sorted(self._pages.gaps)),
            receipts=tuple(self._pages.receipts),
            reads=tuple(dict.fromkeys(self._reads)),
            ingested_at=ingestion_times(self._stored),
        )

    def skip_contents(self) -> None:
        """From now on, leave out the columns and SQL of assets. No verdict may rest on that."""
        self._aspects = aspects.outline_aspects

    def add_gap(self, subject: str, message: str) -> None:
        self._pages.gaps.add(Gap(subject, message))

    def add_failure(self, subject: str, message: str) -> None:
        """For a read that another client made, and that failed."""
        self.add_gap(subject, message)
        self._pages.receipts.append(Receipt(message, "", complete=False))

    def read(self, urns: Iterable[str], foresee: Foresee | None = None) -> set[str]:
        """Read assets in full, and return them with their siblings.

        Raises UnavailableError if these assets cannot be read: there is then nothing to judge.
        """
        wanted = self._noted("assets", urns)
        unread = wanted - self._stored.assets.keys()
        for page in self._pages.entities(unread, self._aspects, _give_up):
            self._stored.add_assets(page)
        found = self._read_assets(wanted)
        if foresee:
            foresee(self._pages, self._stored, found)
        if not self._inspects_columns:
            return found
        # Only here, since a column's own entity costs a row for each column.
        self._read_details(
            {
                spelling: urn
                for urn in sorted(found - self._stored.inspected)
                for column in self._stored.schema(urn).columns
                for spelling in field_spellings(urn, column.path)
            }
        )
        self._stored.inspected |= found
        return found

    def read_health(self, urns: Iterable[str]) -> None:
        """Read the assertions and open incidents of datasets and their siblings."""
        stored = self._stored
        datasets = self._live_datasets(self._noted("health", urns)) - stored.assertions.keys()
        self._pages.expect(lambda pages: pages.dataset_lists("assertions", datasets))
        stored.incidents |= self._pages.dataset_lists("incidents", datasets)
        stored.assertions |= self._with_details(self._pages.dataset_lists("assertions", datasets))

    def read_usage(self, urns: Iterable[str]) -> None:
        """Read their health, and also their observed queries, which cost a request a dataset."""
        wanted = self._noted("usage", urns)
        self.read_health(wanted)
        datasets = self._live_datasets(wanted) - self._stored.queries.keys()
        self._stored.queries |= self._with_details(self._pages.queries(datasets))

    def read_downstream(self, urns: Iterable[str], foresee: Foresee | None = None) -> set[str]:
        """Read everything downstream, through siblings at every hop, and return its URNs."""
        return self._read_downstream(self._noted("downstream", urns), foresee)

    def read_unlinked(self, urns: Iterable[str]) -> None:
        """After `read_downstream`, read what depends on these tables outside table lineage."""
        roots = self._read_assets(self._noted("unlinked", urns))
        UnlinkedReaders(
            self._pages, self._stored, self._read_assets, self._read_details, self._read_downstream
        ).read(roots)

    def read_upstream(self, urns: Iterable[str]) -> set[str]:
        return self._walk(self._noted("upstream", urns), "UPSTREAM")

    def read_neighbours(self, urns: Iterable[str]) -> None:
        """Read one hop each way, of the assets and their siblings."""
        found = self._read_assets(self._noted("neighbours", urns))
        members = set(filter(self._stored.entity, found))
        self._read_assets(self._hop(members, "UPSTREAM") | self._hop(members, "DOWNSTREAM"))

    def report_near_twins(self, candidates: Mapping[str, Iterable[str]]) -> None:
        """Leave a gap where a URN that differs only in case has consumers of its own.

        Beside the given candidates it tries lower case, which is how SQL parsers spell lineage.
        """
        twins = self._twins(candidates)
        for twin, consumers in self._pages.neighbours(twins, "DOWNSTREAM", absent=twins).items():
            if not set(consumers) <= self._stored.assets.keys():
                message = f"`{twin}` differs from it only in letter case, and has other readers"
                self.add_gap(twins[twin], message)

    def _twins(self, candidates: Mapping[str, Iterable[str]]) -> dict[str, str]:
        return {
            twin: urn
            for urn, others in sorted(candidates.items())
            if entity_type(urn) == "dataset"
            for twin in (*others, in_lower_case(urn))
            if twin != urn and twin.lower() == urn.lower()
            if twin not in aspects.sibling_urns(self._stored.entity(urn))
        }

    def _noted(self, what: ReadKind, urns: Iterable[str]) -> set[str]:
        wanted = set(urns)
        self._reads.append(Read(what, tuple(sorted(wanted))))
        return wanted

    def _live_datasets(self, urns: Iterable[str]) -> set[str]:
        return set(self._stored.live_datasets(self._read_assets(urns)))

    def _with_details(self, lists: dict[str, list[Row]]) -> dict[str, list[Row]]:
        self._read_details({row["urn"]: urn for urn in sorted(lists) for row in lists[urn]})
        return lists

    def _read_downstream(self, urns: Iterable[str], foresee: Foresee | None = None) -> set[str]:
        found = self._walk(urns, "DOWNSTREAM")
        entities = {urn: self._stored.entity(urn) for urn in sorted(found)}
        # SQL resolves only against the schemas of all that it joins, affected or not.
        with_sql = filter(aspects.has_sql, entities.values())
        joined = {urn for entity in with_sql for urn in aspects.input_urns(entity)}
        twins = self._twins(dict.fromkeys(found, ()))
        self._pages.expect_entities(joined - self._stored.assets.keys(), self._aspects)
        self._pages.expect(lambda pages: pages.neighbours(twins, "DOWNSTREAM", absent=twins))
        if foresee:
            foresee(self._pages, self._stored, found)
        self._read_details(
            {q: urn for urn, each in entities.items() for q in aspects.lineage_query_urns(each)}
        )
        self._read_assets(joined)
        self.report_near_twins(dict.fromkeys(found, ()))
        return found

    def _walk(self, urns: Iterable[str], direction: Direction) -> set[str]:
        roots = self._read_assets(urns)
        for root in sorted(roots):
            self._pages.expect(methodcaller("closure", root, direction))
        indexed = {root: self._pages.closure(root, direction) for root in sorted(roots)}
        listed = roots.union(*indexed.values())
        self._pages.expect(lambda pages: pages.neighbours(listed, direction, absent=()))
        found: set[str] = set()
        # The index names most assets at once, so this loop runs by the page and not by the hop.
        frontier = self._read_assets(listed)
        self._report_withheld(listed - roots)
        while frontier:
            found |= frontier
            frontier = self._read_assets(self._hop(frontier, direction)) - found
        if direction == "DOWNSTREAM":
            self._report_unindexed(roots, found, listed)
            self._report_unlinked(roots, indexed)
        return found

    def _hop(self, urns: set[str], direction: Direction) -> set[str]:
        missing = {urn for urn in urns if self._stored.assets[urn] == {}}
        neighbours = self._pages.neighbours(urns, direction, absent=missing)
        for urn, others in neighbours.items():
            for other in others:
                source, consumer = (urn, other) if direction == "DOWNSTREAM" else (other, urn)
                self._stored.inputs[consumer].add(source)
        return {other for others in neighbours.values() for other in others}

    def _report_withheld(self, listed: set[str]) -> None:
        """Lineage search lists only what is stored, so an empty read of it is not an absence."""
        for urn in listed:
            if self._stored.assets[urn] == {}:
                self._stored.assets[urn] = None
                self.add_gap(urn, "lineage search lists it, and DataHub gave none of its metadata")

    def _report_unindexed(self, roots: set[str], found: set[str], listed: set[str]) -> None:
        if any(gap.subject in roots for gap in self._pages.gaps):
            return  # A list that was cut short already has its gap.
        for urn in found - listed:
            sources = self._stored.inputs[urn] & listed
            if self._stored.is_live(urn) and sources and entity_type(urn) not in _NOT_SEARCHED:
                message = "the graph lists it as a reader and lineage search does not yet"
                self.add_gap(urn, message)

    def _report_unlinked(self, roots: set[str], indexed: Mapping[str, set[str]]) -> None:
        """What the index lists must be accounted for, even when no edge to it could be read."""
        reached = self._stored.reached_from(roots)
        for root, urns in indexed.items():
            for urn in urns - reached:
                self._stored.inputs[urn].add(root)
                self.add_gap(urn, "it is downstream, but no edge to it could be read")

    def _read_assets(self, urns: Iterable[str]) -> set[str]:
        self._assets = None
        stored = self._stored.assets
        found: set[str] = set()
        pending = set(urns)
        while pending:
            unread = {urn for urn in pending if urn not in stored}
            for page in self._pages.entities(unread, self._aspects, self._mark_unread):
                self._stored.add_assets(page)
            found |= pending
            pending = {
                s for urn in pending for s in aspects.sibling_urns(self._stored.entity(urn))
            } - found
        return found

    def _mark_unread(self, urns: Sequence[str], error: UnavailableError) -> None:
        for urn in urns:
            self._stored.assets[urn] = None
            self.add_gap(urn, f"it could not be read: {error}")

    def _read_details(self, subjects: Mapping[str, str]) -> None:
        """Read the entities that assets point at. `subjects` names the asset behind each."""
        self._assets = None
        unread = subjects.keys() - self._stored.details.keys()
        on_failure = partial(self._mark_incomplete, subjects)
        for page in self._pages.entities(unread, aspects.detail_aspects, on_failure):
            self._stored.details |= page

    def _mark_incomplete(
        self, subjects: Mapping[str, str], urns: Sequence[str], error: UnavailableError
    ) -> None:
        for urn in urns:
            self._stored.details[urn] = {}
            message = f"a {entity_type(urn)} that belongs to it could not be read: {error}"
            self.add_gap(subjects[urn], message)

    def _read_names(self) -> None:
        """A term's URN is often a UUID, so only its name says that it means PII."""
        stored = self._stored
        subjects = stored.named()
        self._read_details(subjects)
        parents = {
            parent: subject
            for urn, subject in subjects.items()
            for parent in aspects.items_of(
                stored.detail(urn, "glossaryRelatedTerms"), "isRelatedTerms"
            )
        }
        self._read_details(parents)


def read_again(gms: Gms, reads: Iterable[Read]) -> Snapshot:
    reader = Reader(gms)
    methods: dict[ReadKind, Callable[[Iterable[str]], object]] = {
        "assets": reader.read,
        "health": reader.read_health,
        "usage": reader.read_usage,
        "downstream": reader.read_downstream,
        "unlinked": reader.read_unlinked,
        "upstream": reader.read_upstream,
        "neighbours": reader.read_neighbours,
    }
    for read in reads:
        methods[read.what](read.urns)
    return reader.snapshot()


def expect_names(pages: Pages, stored: Stored, _: set[str]) -> None:
    """For a caller that will ask for the assets next."""
    pages.expect_entities(stored.named().keys() - stored.details.keys(), aspects.detail_aspects)


def _give_up(urns: Sequence[str], error: UnavailableError) -> None:
    raise error
