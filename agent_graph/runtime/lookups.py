"""What the model may look up while it plans. Every tool only reads."""

from collections.abc import Callable
from typing import Any, Final

import orjson

from agent_graph.datahub.discovery import ASSETS, Discovery
from agent_graph.planner.draft import UnclearError
from agent_graph.planner.mentions import search_terms
from agent_graph.planner.names import Names
from agent_graph.planner.spelling import stems
from agent_graph.planner.tables import label_of, logical_tables
from agent_graph.planner.tokens import tidied, tokens_of
from agent_graph.runtime.context import Context
from agent_graph.runtime.holds import holds_on
from agent_graph.runtime.recollection import report_of, runs_of
from agent_graph.runtime.request import Request
from guards.core.errors import WarrantError
from guards.core.names import leaf

_MOST_TABLES: Final = 6
_MOST_CHARACTERS: Final = 3000

TOOLS: Final = {
    "search": "find assets by words",
    "entity": "the description, owners and tags of a table",
    "fields": "the columns of a table",
    "upstream": "what feeds a table",
    "downstream": "what reads a table",
    "path": "how one table leads to another; give both, with a comma between",
    "queries": "the queries seen on a table",
    "documents": "find runbooks and definitions by words",
    "runs": "Warrant's latest runs",
    "holds": "the holds in force on a table or, given nothing, on all",
    "explain": "the reasons of a run; give its id",
}


def likely_tables(request: Request, names: Names) -> dict[str, str]:
    words = search_terms(tokens_of(tidied(request.goal or "")))
    typed = {each for word in words for each in stems(word)}
    hits = names.hits(words, any_asset=False)
    urns = sorted((hit.urn for hit in hits), key=lambda urn: not typed >= set(stems(leaf(urn))))
    earlier = request.previous.datasets if request.previous else ()
    tables = logical_tables([*earlier, *urns[: 2 * _MOST_TABLES]], names.discovery)
    # A wide table's list is cut, so the columns that the goal speaks of come first.
    return {
        label_of(table.urn): " ".join(
            sorted(table.columns, key=lambda c: not typed >= set(stems(c)))
        )
        for table in tables[:_MOST_TABLES]
    }


def look_up(tool: str, argument: str, context: Context) -> str:
    """A failure is a result too, so that the model can try otherwise."""
    discovery, read = Discovery(context.tools, context.gms), context.tools.read

    def urn(name: str = argument) -> str:
        return Names(discovery).tables(name.strip(), any_asset=True)[0].urn

    source, _, target = argument.rpartition(", " if argument.startswith("urn:") else ",")
    tools: dict[str, Callable[[], Any]] = {
        "search": lambda: discovery.search(argument.split(), ASSETS, pages=1).hits[:12],
        "entity": lambda: read("get_entities", urns=[urn()]),
        "fields": lambda: read("list_schema_fields", urn=urn(), limit=60),
        "upstream": lambda: discovery.neighbours(urn(), upstream=True).hits,
        "downstream": lambda: discovery.neighbours(urn(), upstream=False).hits,
        "path": lambda: read(
            "get_lineage_paths_between", source_urn=urn(source), target_urn=urn(target)
        ),
        "queries": lambda: read("get_dataset_queries", urn=urn(), count=3),
        "documents": lambda: discovery.documents(argument),
        "runs": lambda: runs_of(context),
        "holds": lambda: [
            (hold.tables, hold.sentence)
            for hold in holds_on(urn() if argument else None, context).holds
        ],
        "explain": lambda: report_of(argument, context).model_dump(
            mode="json", include={"verdict", "message", "findings", "sources"}
        ),
    }
    try:
        return orjson.dumps(tools[tool]()).decode()[:_MOST_CHARACTERS]
    except (UnclearError, WarrantError) as error:
        return f"failed: {error}"
