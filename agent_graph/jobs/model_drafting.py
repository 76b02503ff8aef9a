"""Asking the model for a draft. It sees the catalog as data, and decides nothing."""

from collections.abc import Sequence
from typing import Any, Final

from pydantic import BaseModel

from agent_graph.datahub.discovery import Discovery
from agent_graph.planner.model.ollama import Ollama
from agent_graph.planner.model.prompts import DRAFTING, within_budget
from agent_graph.planner.spelling import stems
from agent_graph.planner.tables import LogicalTable, logical_tables
from guards.core.errors import InputError
from guards.core.names import leaf
from guards.core.snapshot import Column
from guards.core.urns import name_of
from guards.core.words import words_of
from guards.sql.column_types import dialect_of

REPLY_TOKENS: Final = 1500
_MOST_TABLES: Final = 8
_MOST_COLUMNS: Final = 256
_MOST_PROSE: Final = 80


class Reply(BaseModel):
    name: str
    sql: str


def offered_tables(
    description: str, given: Sequence[str], discovery: Discovery
) -> list[LogicalTable]:
    """The tables that were named or, failing that, those whose names are most like the words."""
    if given:
        return [table.led_by(given) for table in logical_tables(given, discovery)]
    wanted = set(stems(description))

    def distance(urn: str) -> tuple[int, int, str]:
        own = set(stems(leaf(urn)))
        return -len(own & wanted), len(own - wanted), urn

    hits = discovery.search(words_of(description), pages=2).hits
    nearest = sorted((hit.urn for hit in hits), key=distance)[: 6 * _MOST_TABLES]
    tables = [
        table
        for table in logical_tables(nearest, discovery)
        if table.columns and all(member.deprecation is None for member in table.members)
    ]
    # One query runs in one warehouse, and a dbt model in one that dbt already knows, if any fits.
    in_dbt = [table for table in tables if any(m.platform == "dbt" for m in table.members)]
    best = next((table for table in (*in_dbt, *tables) if _dialect(table)), None)
    if best is None and not in_dbt:
        message = "no table in the catalog fits the description: name one with --dataset"
        raise InputError(message, code="unknown_dataset")
    warehouse = _dialect(best) if best else ""
    return [table for table in tables if _dialect(table) == warehouse][:_MOST_TABLES]


def ask_for_draft(
    ollama: Ollama,
    description: str,
    tables: Sequence[LogicalTable],
    rejected: dict[str, Any] | None,
) -> Reply:
    wanted = set(stems(description))

    def shown(table: LogicalTable, most: int) -> dict[str, Any]:
        columns = next((member.columns for member in table.members if member.columns), ())
        # When a schema must be cut, the keys and what the description speaks of stay.
        kept = sorted(columns, key=lambda c: not c.is_key and wanted.isdisjoint(stems(c.name)))
        name = ".".join(name_of(table.urn).split(".")[-3:])
        return {"name": name, "columns": [_described(column) for column in kept[:most]]}

    def prompt(most: int) -> dict[str, Any]:
        asked = {"description": description, "dialect": _dialect(tables[0]) or "ANSI"}
        catalog = {"tables": [shown(table, most) for table in tables]}
        return asked | catalog | ({"rejected": rejected} if rejected else {})

    data, _ = within_budget(DRAFTING, prompt, _MOST_COLUMNS)
    return ollama.ask(DRAFTING, data, Reply.model_json_schema(), Reply.model_validate_json)


def _dialect(table: LogicalTable) -> str:
    return dialect_of(*(member.platform for member in table.members))


def _described(column: Column) -> str:
    about = " ".join(column.description.split())[:_MOST_PROSE]
    return f"{column.name} {column.native_type}{f' -- {about}' if about else ''}"
