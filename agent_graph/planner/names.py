"""The one lookup of a name that a person gave: the table or column, or the question to ask."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Final

from agent_graph.datahub.discovery import ASSETS, DATASETS, Discovery, Hit
from agent_graph.planner.draft import UnclearError
from agent_graph.planner.meaning import Meaning, column_texts, table_text
from agent_graph.planner.spelling import (
    MAX_NEAR_MATCHES,
    TableNames,
    fitting_columns,
    near_columns,
    split_platform,
)
from agent_graph.planner.tables import (
    LogicalTable,
    Qualifiers,
    in_namespace,
    label_of,
    logical_tables,
)
from guards.core.errors import InputError
from guards.core.names import leaf, segments
from guards.core.urns import entity_type, name_of, platform_of
from guards.core.words import listed, words_of

MAX_CANDIDATES: Final = 30
MAX_LISTED: Final = 40
_MOST_COPIES: Final = 8
_MOST_SHOWN: Final = 3
_ANYWHERE: Final = Qualifiers()


@dataclass
class Names:
    discovery: Discovery
    answers: Mapping[str, str] = field(default_factory=dict)
    last_datasets: Sequence[str] = ()
    """The conversation's. Their platform is taken as chosen."""
    meaning: Meaning = field(default_factory=Meaning)

    @cached_property
    def earlier(self) -> list[LogicalTable]:
        tables = logical_tables(self.last_datasets, self.discovery)
        return [table.led_by(self.last_datasets) for table in tables]

    def table(self, name: str, column: str = "", *, any_asset: bool = False) -> LogicalTable:
        """For a name given letter for letter. Those that have the column are offered first."""
        tables = self.tables(name, any_asset=any_asset)
        return self.one_of(name, sorted(tables, key=lambda t: not t.members[0].column(column)))

    def meant_by(self, name: str, *, any_asset: bool = False) -> list[LogicalTable]:
        """`shop.*` stands for every table of that schema or database."""
        inside = self.namespace(name) if name.endswith(".*") else []
        return inside or [self.table(name, any_asset=any_asset)]

    def tables(self, name: str, *, any_asset: bool = False) -> list[LogicalTable]:
        """Return all that the name fits. Raises if it fits none."""
        if tables := self.fitting(name, any_asset=any_asset):
            return tables
        return [self.unknown(name, any_asset=any_asset, is_exact=True)]

    def fitting(self, name: str, *, any_asset: bool = False) -> list[LogicalTable]:
        if entity_type(name):
            return self._by_urn(name, any_asset)
        platform, rest = split_platform(name)
        found = self.discovery.search([leaf(rest)], ASSETS if any_asset else DATASETS)
        index = TableNames(found.hits)
        urns = index.exact(name) or index.exact(rest)
        datasets = [urn for urn in urns if entity_type(urn) == "dataset"]
        tables = logical_tables(datasets or urns, self.discovery)
        if platform and not index.exact(name):
            tables = self.narrowed(rest, tables, Qualifiers(platforms=(platform,)))
        if len(tables) == 1 and not found.complete and rest == leaf(rest):
            message = f"Too much matches `{name}` for me to be sure of it. Is it this one?"
            return [self._answered(name, message, tables)]
        return tables

    def narrowed(
        self, name: str, tables: Sequence[LogicalTable], qualifiers: Qualifiers
    ) -> list[LogicalTable]:
        narrowed = qualifiers.narrow(tables)
        if narrowed or not tables:
            return narrowed
        message = f"I found no `{name}` in {qualifiers}. Is it one of these?"
        return [self._answered(name, message, tables)]

    def one_of(self, name: str, tables: Sequence[LogicalTable]) -> LogicalTable:
        if len(tables) == 1:
            return tables[0]
        if len(self.last_datasets) == 1:
            same = [t for t in tables if any(m.urn in self.last_datasets for m in t.members)]
            chosen = Qualifiers(platforms=(platform_of(self.last_datasets[0]),))
            if len(there := chosen.narrow(same or tables)) == 1:
                return there[0]
        message = f"`{name}` fits {len(tables)} tables. Which one do you mean?"
        return self._answered(name, message, tables)

    def copies(self, name: str, tables: Sequence[LogicalTable]) -> list[LogicalTable]:
        """For a question: where the name fits copies of a table on several platforms, them all."""
        is_chosen = any([table.urn] == list(self.last_datasets) for table in tables)
        platforms = {platform_of(table.urn) for table in tables}
        if len(platforms) > 1 and len(tables) <= _MOST_COPIES and not is_chosen:
            return list(tables)
        return [self.one_of(name, tables)]

    def unknown(
        self,
        name: str,
        qualifiers: Qualifiers = _ANYWHERE,
        *,
        any_asset: bool = False,
        is_exact: bool = False,
    ) -> LogicalTable:
        """Ask what a name that fits no table was meant to be, or return what was answered."""
        near = self.near(name, any_asset=any_asset) or ([] if is_exact else self._alike(name))
        near = qualifiers.narrow(near) or near
        missing = "is not in the catalog" if entity_type(name) else "matches no table that I found"
        if is_exact and not near:
            message = f"`{name}` {missing}: check the name, or give the dataset's URN"
            raise InputError(message, code="unknown_dataset")
        likely = listed(list(dict.fromkeys(f"`{t.members[0].name or leaf(t.urn)}`" for t in near)))
        ask = f"The nearest: {likely}. Which do you mean?" if near else "What is its name or URN?"
        return self._answered(name, f"`{name}` {missing}. {ask}", near)

    def near(self, name: str, *, any_asset: bool = False) -> list[LogicalTable]:
        """Search does not forgive a slip, so look at what starts alike, and then at everything."""
        platform, name = split_platform(name)
        kinds, words = ASSETS if any_asset else DATASETS, words_of(leaf(name))
        for terms in (words, [f"{word[:3]}*" for word in words], ()):
            if urns := TableNames(self.discovery.search(terms, kinds, pages=4).hits).near(name):
                break
        tables = logical_tables(urns[: 3 * MAX_NEAR_MATCHES], self.discovery)
        there = Qualifiers(platforms=(platform,) if platform else ()).narrow(tables)
        return (there or tables)[:MAX_NEAR_MATCHES]

    def showing(self, words: str, kind: str) -> list[LogicalTable]:
        """The dashboards or charts whose name or description has the words. With none, ask."""
        for kinds in ([kind], ["dashboard", "chart"]):
            hits = self.discovery.search([words], kinds, pages=1).hits
            if 0 < len(hits) <= _MOST_SHOWN:
                return logical_tables([hit.urn for hit in hits], self.discovery)
        hits = hits or self.discovery.search((), [kind], pages=1).hits
        offered = logical_tables([hit.urn for hit in hits], self.discovery)
        return [self.which(f"Which {kind} do you mean?", offered)]

    def which(self, message: str, tables: Sequence[LogicalTable] = ()) -> LogicalTable:
        """For a goal that names no table at all."""
        return self._answered("", message, tables)

    def column(self, table: LogicalTable, name: str, *, literal: bool = True) -> str:
        if not table.columns:
            message = f"`{label_of(table.urn)}` has no schema in the catalog: ingest it, then retry"
            raise InputError(message, code="no_schema")
        about, own = f"column {name}", leaf(table.urn)
        fits = fitting_columns(name, table.columns, own, literal=literal)
        if len(fits) != 1 and about in self.answers:
            answered = fitting_columns(self.answers[about], table.columns, own)
            fits = answered if len(answered) == 1 else fits
        if len(fits) == 1:
            return fits[0]
        if fits:
            raise UnclearError(about, f"That fits {len(fits)} columns. Which do you mean?", fits)
        near = self.columns_like(name, table)
        nearest = f" The nearest: {listed([f'`{each}`' for each in near])}." if near else ""
        message = f"`{label_of(table.urn)}` has no column `{name}`.{nearest} Which do you mean?"
        raise UnclearError(about, message, near or table.columns[:MAX_LISTED])

    def columns_like(self, name: str, table: LogicalTable) -> list[str]:
        """By spelling or, failing that, by meaning."""
        return near_columns(name, table.columns) or self.meaning.nearest(name, column_texts(table))

    def namespace(self, name: str, qualifiers: Qualifiers = _ANYWHERE) -> list[LogicalTable]:
        """Return the tables of a schema or a database."""
        platform, name = split_platform(self.answers.get(f"namespace {name}", name))
        name = name.removesuffix(".*")
        found = self.discovery.search(segments(name)[-1:])
        urns = sorted(hit.urn for hit in found.hits if in_namespace(hit.urn, name))
        if urns and not found.complete:
            message = (
                f"more than {len(found.hits)} datasets match `{name}`: name the tables instead"
            )
            raise InputError(message, code="too_many_datasets")
        qualifiers = replace(qualifiers, platforms=(platform,)) if platform else qualifiers
        places: dict[str, list[LogicalTable]] = {}
        for table in qualifiers.narrow(logical_tables(urns, self.discovery)):
            places.setdefault(_place_of(table.urn, name), []).append(table)
        if len(places) > 1:
            raise UnclearError(f"namespace {name}", f"Which `{name}` do you mean?", sorted(places))
        return next(iter(places.values()), [])

    def hits(self, words: Sequence[str], *, any_asset: bool) -> tuple[Hit, ...]:
        """Search for all the words at once and, if that is cut short, for each by itself."""
        search = partial(self.discovery.search, kinds=ASSETS if any_asset else DATASETS)
        if words and (together := search(words, pages=2)).complete:
            return together.hits
        return tuple(hit for word in words[:12] for hit in search([word]).hits)

    def _alike(self, name: str) -> list[LogicalTable]:
        """By meaning: among the tables that search finds for the words, or lists first."""
        hits = [hit for terms in ([name], ()) for hit in self.discovery.search(terms, pages=1).hits]
        tables = logical_tables(list(dict.fromkeys(hit.urn for hit in hits)), self.discovery)
        texts = {table.urn: table_text(table) for table in tables}
        nearest = self.meaning.nearest(name, texts, MAX_NEAR_MATCHES)
        return [table for urn in nearest for table in tables if table.urn == urn]

    def _answered(self, name: str, message: str, tables: Sequence[LogicalTable]) -> LogicalTable:
        """An answer that names no table leaves the question as it was."""
        about = f"table {name}".strip()
        if answer := self.answers.get(about):
            others = {key: value for key, value in self.answers.items() if key != about}
            afresh = Names(self.discovery, others)
            if found := afresh.fitting(answer, any_asset=True):
                return afresh.one_of(answer, found)
        raise UnclearError(about, message, [table.urn for table in tables][:MAX_CANDIDATES])

    def _by_urn(self, urn: str, any_asset: bool) -> list[LogicalTable]:
        if entity_type(urn) != "dataset" and not any_asset:
            raise InputError(f"`{urn}` is not a dataset: name a table", code="unknown_dataset")
        asset = self.discovery.assets([urn])[urn]
        if asset.presence == "removed" and not any_asset:
            message = f"`{label_of(urn)}` is soft-deleted in the catalog: name a live table"
            raise InputError(message, code="removed_dataset")
        if asset.presence == "removed":
            return [LogicalTable((asset,))]
        return [table.led_by([urn]) for table in logical_tables([urn], self.discovery)]


def _place_of(urn: str, name: str) -> str:
    """Up to the name itself, so that a database is one place with all of its schemas."""
    parts = segments(name_of(urn))
    depths = (n for n in range(1, len(parts)) if in_namespace(".".join([*parts[:n], "x"]), name))
    return f"{platform_of(urn)}:{'.'.join(parts[: next(depths, len(parts) - 1)])}.*"
