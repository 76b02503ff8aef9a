"""The one lookup of a name that a person gave: the table or column, or the question to ask."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Final

from agent_graph.datahub.discovery import ASSETS, DATASETS, Discovery, Hit
from agent_graph.planner.draft import UnclearError
from agent_graph.planner.meaning import Meaning, column_texts, table_text
from agent_graph.planner.places import namespace_of, split_platform
from agent_graph.planner.spelling import MAX_NEAR_MATCHES, TableNames, fitting_columns, near_columns
from agent_graph.planner.tables import LogicalTable, Tables, label_of, logical_tables, within
from guards.core.errors import InputError
from guards.core.names import leaf, segments
from guards.core.urns import entity_type, platform_of
from guards.core.words import listed, words_of

MAX_CANDIDATES: Final = 30
MAX_LISTED: Final = 40
_MOST_COPIES: Final = 8
WHICH_ONE: Final = "Which one do you mean?"


@dataclass
class Names:
    discovery: Discovery
    answers: Mapping[str, str] = field(default_factory=dict)
    last_datasets: Sequence[str] = ()
    """The conversation's. Their platform is taken as chosen."""
    meaning: Meaning = field(default_factory=Meaning)

    @cached_property
    def earlier(self) -> Tables:
        tables = logical_tables(self.last_datasets, self.discovery)
        return [table.led_by(self.last_datasets) for table in tables]

    def meant_by(self, name: str, *, any_asset: bool = False) -> Tables:
        """`shop.*` stands for every table of that schema or database."""
        inside = self.namespace(name) if name.endswith(".*") else []
        return inside or [self.one_of(name, self.tables(name, any_asset=any_asset))]

    def tables(self, name: str, *, any_asset: bool = False) -> Tables:
        """Return all that the name fits. Raises if it fits none."""
        tables = self.fitting(name, any_asset=any_asset)
        return tables or [self.unknown(name, (), any_asset=any_asset, is_exact=True)]

    def fitting(self, name: str, *, any_asset: bool = False) -> Tables:
        if entity_type(name):
            return self._by_urn(name, any_asset)
        places, rest = split_platform(name)
        found = self.discovery.search([leaf(rest)], ASSETS if any_asset else DATASETS)
        index = TableNames(found.hits)
        urns = index.exact(name) or index.exact(rest)
        datasets = [urn for urn in urns if entity_type(urn) == "dataset"]
        tables = logical_tables(datasets or urns, self.discovery)
        tables = tables if index.exact(name) else self.narrowed(rest, tables, places)
        if len(tables) == 1 and not found.complete and rest == leaf(rest):
            message = f"Too much matches `{name}` for me to be sure of it. Is it this one?"
            return [self.which(message, tables, name)]
        return tables

    def narrowed(self, name: str, tables: Tables, places: Sequence[str]) -> Tables:
        if (there := within(places, tables)) or not tables:
            return there
        message = f"I found no `{name}` in {' '.join(places)}. Is it one of these?"
        return [self.which(message, tables, name)]

    def one_of(self, name: str, tables: Tables, column: str = "") -> LogicalTable:
        """Those that have the column are offered first. That does not say that they are meant."""
        if len(tables) == 1:
            return tables[0]
        if len(self.last_datasets) == 1:
            same = [t for t in tables if any(m.urn in self.last_datasets for m in t.members)]
            if len(there := within([platform_of(self.last_datasets[0])], same or tables)) == 1:
                return there[0]
        tables = sorted(tables, key=lambda t: not fitting_columns(column, t.columns, leaf(t.urn)))
        return self.which(f"`{name}` fits {len(tables)} tables. {WHICH_ONE}", tables, name)

    def copies(self, name: str, tables: Tables) -> Tables:
        """For a question: where the name fits copies of a table on several platforms, them all."""
        is_chosen = any([table.urn] == list(self.last_datasets) for table in tables)
        platforms = {platform_of(table.urn) for table in tables}
        are_copies = len(platforms) > 1 and len(tables) <= _MOST_COPIES
        return tables if are_copies and not is_chosen else [self.one_of(name, tables)]

    def unknown(
        self, name: str, places: Sequence[str], *, any_asset: bool = False, is_exact: bool = False
    ) -> LogicalTable:
        """Ask what a name that fits no table was meant to be, or return what was answered."""
        near = self.near(name, any_asset=any_asset) or ([] if is_exact else self._alike(name))
        near = within(places, near) or near
        missing = "is not in the catalog" if entity_type(name) else "matches no table that I found"
        if is_exact and not near:
            message = f"`{name}` {missing}: check the name, or give the dataset's URN"
            raise InputError(message, code="unknown_dataset")
        likely = listed(list(dict.fromkeys(f"`{t.title}`" for t in near)))
        ask = f"The nearest: {likely}. Which do you mean?" if near else "What is its name or URN?"
        return self.which(f"`{name}` {missing}. {ask}", near, name)

    def near(self, name: str, *, any_asset: bool = False) -> Tables:
        """Search does not forgive a slip, so look at what starts alike, and then at everything."""
        places, name = split_platform(name)
        kinds, words = ASSETS if any_asset else DATASETS, words_of(leaf(name))
        for terms in (words, [f"{word[:3]}*" for word in words], ()):
            if urns := TableNames(self.discovery.search(terms, kinds, pages=4).hits).near(name):
                break
        tables = logical_tables(urns[: 3 * MAX_NEAR_MATCHES], self.discovery)
        return (within(places, tables) or tables)[:MAX_NEAR_MATCHES]

    def found(self, terms: Sequence[str], kinds: Sequence[str] = DATASETS) -> Tables:
        """The first page of a search."""
        hits = self.discovery.search(terms, kinds, pages=1).hits
        return logical_tables([hit.urn for hit in hits], self.discovery)

    def which(self, message: str, tables: Tables, name: str = "") -> LogicalTable:
        """Return the table that was answered, or else ask. A non-answer leaves the question."""
        about = f"table {name}".strip()
        if answer := self.answers.get(about):
            afresh = Names(self.discovery, {k: v for k, v in self.answers.items() if k != about})
            if found := afresh.fitting(answer, any_asset=True):
                return afresh.one_of(answer, found)
        raise UnclearError(about, message, [table.urn for table in tables][:MAX_CANDIDATES])

    def column(self, table: LogicalTable, name: str, *, literal: bool = True) -> str:
        if not table.columns:
            message = f"`{label_of(table.urn)}` has no schema in the catalog: ingest it, then retry"
            raise InputError(message, code="no_schema")
        about, own = f"column {name}", leaf(table.urn)
        fits = fitting_columns(name, table.columns, own, literal=literal)
        if len(fits) != 1 and about in self.answers:
            fits = fitting_columns(self.answers[about], table.columns, own) or fits
        if len(fits) == 1:
            return fits[0]
        if fits:
            raise UnclearError(about, f"That fits {len(fits)} columns. Which do you mean?", fits)
        near = near_columns(name, table.columns) or self.meaning.nearest(name, column_texts(table))
        nearest = f" The nearest: {listed([f'`{each}`' for each in near])}." if near else ""
        message = f"`{label_of(table.urn)}` has no column `{name}`.{nearest} Which do you mean?"
        raise UnclearError(about, message, near or table.columns[:MAX_LISTED])

    def namespace(self, name: str, places: Sequence[str] = ()) -> Tables:
        """Return the tables of a schema or a database."""
        platforms, name = split_platform(self.answers.get(f"namespace {name}", name))
        name = name.removesuffix(".*")
        found = self.discovery.search(segments(name)[-1:])
        urns = sorted(hit.urn for hit in found.hits if namespace_of(hit.urn, name))
        if urns and not found.complete:
            message = f"more than {len(found.hits)} datasets match `{name}`: name the tables"
            raise InputError(message, code="too_many_datasets")
        tables = within(platforms or places, logical_tables(urns, self.discovery))
        if len(namesakes := sorted({namespace_of(table.urn, name) for table in tables})) > 1:
            raise UnclearError(f"namespace {name}", f"Which `{name}` do you mean?", namesakes)
        return tables

    def hits(self, words: Sequence[str], *, any_asset: bool) -> tuple[Hit, ...]:
        """Search for all the words at once and, if that is cut short, for each by itself."""
        search = partial(self.discovery.search, kinds=ASSETS if any_asset else DATASETS)
        if words and (together := search(words, pages=2)).complete:
            return together.hits
        return tuple(hit for word in words[:12] for hit in search([word]).hits)

    def _alike(self, name: str) -> Tables:
        """By meaning: among the tables that search finds for the words, or lists first."""
        tables = {table.urn: table for table in (*self.found([name]), *self.found(()))}
        texts = {urn: table_text(table) for urn, table in tables.items()}
        return [tables[urn] for urn in self.meaning.nearest(name, texts, MAX_NEAR_MATCHES)]

    def _by_urn(self, urn: str, any_asset: bool) -> Tables:
        if entity_type(urn) != "dataset" and not any_asset:
            raise InputError(f"`{urn}` is not a dataset: name a table", code="unknown_dataset")
        asset = self.discovery.assets([urn])[urn]
        if asset.presence == "removed" and not any_asset:
            message = f"`{label_of(urn)}` is soft-deleted in the catalog: name a live table"
            raise InputError(message, code="removed_dataset")
        tables = [table.led_by([urn]) for table in logical_tables([urn], self.discovery)]
        return [LogicalTable((asset,))] if asset.presence == "removed" else tables
