"""The tables that the model may choose among: what discovery returned, and nothing else."""

from collections.abc import Iterable, Sequence
from typing import Any, Final

from agent_graph.datahub.discovery import Discovery
from agent_graph.planner.draft import PlanDraft
from agent_graph.planner.grounding.lookup import Lookup
from agent_graph.planner.grounding.table_names import platform_named, stems
from agent_graph.planner.grounding.tables import LogicalTable, Qualifiers, label_of, logical_tables
from guards.core.urns import key_parts

_TABLES_AT_A_TIME: Final = 6
_DESCRIPTION_CHARACTERS: Final = 120


class Shortlist:
    def __init__(self, draft: PlanDraft, discovery: Discovery) -> None:
        self._discovery = discovery
        self._stems = set(stems(draft.goal or ""))
        self._platforms = Qualifiers(platforms=tuple(platform_named(w.text) for w in draft.words))
        self._in_full: set[str] = set()
        self.tables: dict[str, LogicalTable] = {}
        self.lookups: list[dict[str, Any]] = []
        lookup = Lookup(draft, discovery)
        named = [urn for mention in lookup.mentions() for urn in mention.urns]
        previous = draft.previous.datasets if draft.previous else ()
        self._add([*named, *previous] or [hit.urn for hit in lookup.names.hits], previous)

    def search(self, text: str) -> None:
        hits = self._discovery.search(text.split()[:8], pages=1).hits
        self.lookups.append({"search": text[:80], "found": self._add(hit.urn for hit in hits)})

    def list_columns(self, label: str) -> None:
        count = len(self._discovery.columns(self.tables[label].urn))
        self._in_full.add(label)
        self.lookups.append({"columns": label, "found": count})

    def list_neighbours(self, label: str) -> None:
        step: dict[str, Any] = {"lineage": label}
        for side in ("upstream", "downstream"):
            found = self._discovery.neighbours(self.tables[label].urn, upstream=side == "upstream")
            step[side] = self._add(hit.urn for hit in found.hits)
        self.lookups.append(step)

    def columns(self, label: str, most: int) -> list[str]:
        """Those that share words with the goal come first, so a cut loses the least."""
        columns = self.tables[label].columns
        ranked = sorted(columns, key=lambda name: -len(self._stems.intersection(stems(name))))
        return ranked[: most * 8 if label in self._in_full else most]

    def shown(self, most: int) -> list[dict[str, Any]]:
        return [
            {
                "name": label,
                "about": _description(table)[: _DESCRIPTION_CHARACTERS if most else 0],
                "columns": (columns := self.columns(label, most)),
                "columns_not_listed": len(table.columns) - len(columns),
            }
            for label, table in self.tables.items()
        ]

    def _add(self, urns: Iterable[str], leaders: Sequence[str] = ()) -> list[str]:
        wanted = list(dict.fromkeys(urns))[: 3 * _TABLES_AT_A_TIME]
        tables = [table.led_by(leaders) for table in logical_tables(wanted, self._discovery)]
        return [
            self._label((self._platforms.narrow([table]) or [table])[0])
            for table in tables[:_TABLES_AT_A_TIME]
        ]

    def _label(self, table: LogicalTable) -> str:
        label = label_of(table.urn)
        if self.tables.get(label, table).urn != table.urn:
            label = f"{label} ({key_parts(table.urn)[-1]})"
        self.tables[label] = table
        return label


def _description(table: LogicalTable) -> str:
    return " ".join(next((m.description for m in table.members if m.description), "").split())
