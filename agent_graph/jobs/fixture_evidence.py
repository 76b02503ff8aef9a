"""What fixtures are made from: the tables' parents, their readers, and the database."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Final

from agent_graph.adapters.warehouse import STORED_TABLES, ask_warehouse
from agent_graph.datahub.discovery import Discovery
from agent_graph.datahub.reader import Reader
from agent_graph.runtime.context import Context
from guards.builders.fixtures.reading.selection import find_leads, is_worth_reading, search_words
from guards.builders.fixtures.settings import FixtureSettings
from guards.core.snapshot import Asset, Gap, Snapshot

_MOST_WORDS_A_SEARCH: Final = 20


@dataclass
class Warehouse:
    """What the user's database has said so far."""

    context: Context
    tables: dict[str, Any] = field(default_factory=dict)

    def ask(self, urns: Iterable[str]) -> None:
        self.tables |= ask_warehouse(self.context.exchanges, self.context.settings, urns) or {}


def read_consumers(context: Context, urns: Sequence[str]) -> Snapshot:
    """Read what is built on the tables, with its tests and the other dbt models that it joins.

    It is kept apart, so that an approval does not lapse when a far dashboard changes.
    """
    reader = Reader(context.gms)
    below = reader.read_downstream(urns)
    reader.read_upstream(
        u for u in below if reader.assets[u].platform == "dbt" and reader.assets[u].sql
    )
    reader.read_health(urn for urn, asset in reader.assets.items() if asset.sql)
    return reader.snapshot()


def with_consumers(snapshot: Snapshot, consumers: Mapping[str, Asset]) -> Snapshot:
    assets = {**consumers, **snapshot.assets}
    for urn, known in consumers.items():
        own = assets[urn]
        inputs = tuple(sorted({*own.inputs, *known.inputs}))
        assets[urn] = replace(own, inputs=inputs, assertions=own.assertions or known.assertions)
    return replace(snapshot, assets=dict(sorted(assets.items())))


def read_parents(
    reader: Reader,
    context: Context,
    urns: Sequence[str],
    settings: FixtureSettings,
    warehouse: Warehouse,
    consumers: Snapshot,
) -> list[Gap]:
    """Read the datasets' parents, then theirs, with the SQL and the tests that tell of keys."""
    discovery = Discovery(context.tools, context.gms)
    inspected: set[str] = set()
    followed: set[str] = set()
    while True:
        stored = STORED_TABLES.validate_python(warehouse.tables)
        chosen, leads = find_leads(
            with_consumers(reader.snapshot(), consumers.assets), urns, settings, stored
        )
        if fresh := chosen - inspected:
            members = reader.read(fresh)
            inspected |= members
            warehouse.ask(members)
            reader.read_usage(fresh)
            reader.read_neighbours(fresh)
        elif leads := leads - followed:
            followed |= leads
            names = sorted(lead for lead in leads if not lead.startswith("urn:"))
            found = [
                u for u in _search(discovery, names, urns[0]) if is_worth_reading(u, names, chosen)
            ]
            reader.read([*found, *(lead for lead in leads if lead.startswith("urn:li:dataset:"))])
        else:
            return discovery.gaps


def _search(discovery: Discovery, names: Sequence[str], subject: str) -> Iterable[str]:
    words = sorted({word for name in names for word in search_words(name)})
    for start in range(0, len(words), _MOST_WORDS_A_SEARCH):
        batch = words[start : start + _MOST_WORDS_A_SEARCH]
        found = discovery.search(batch)
        if not found.complete:
            message = (
                f"only {len(found.hits)} of {found.total} possible parent tables were seen: "
                "give each key column `references` in the settings"
            )
            discovery.gaps.append(Gap(subject, message))
        yield from (hit.urn for hit in found.hits)
