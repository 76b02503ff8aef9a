"""The requests for a model, a lease, a recovery or a check for drift."""

from typing import Any, Final

from agent_graph.planner.intents import Intent
from agent_graph.planner.said import Said
from agent_graph.planner.subjects import subjects_of, tables_of


def _description(said: Said) -> dict[str, Any]:
    said.take([token for token in said.all_tokens if token.word == "dbt"])
    return {"description": said.goal}


def _asset(said: Said) -> dict[str, Any]:
    tables = tables_of(said, required=False) or subjects_of(said)[0].tables
    return {"datasets": [table.urn for table in tables]}


def _held(said: Said) -> dict[str, Any]:
    tables = tables_of(said, required=False) or said.names.earlier
    return {"datasets": [table.urn for table in tables]}


INTENTS: Final = (
    Intent(
        "model",
        "draft a dbt model",
        {"job": "model"},
        tables="any",
        values=_description,
        model_fields=("description",),
        takes_the_rest=True,
    ),
    Intent(
        "lease",
        "check that the metadata which some code relied on still holds",
        {"job": "lease"},
        tables="any",
    ),
    Intent(
        "recovery",
        "check a repair, and release the hold if it is real",
        {"job": "recovery"},
        tables="any",
        values=_held,
    ),
    Intent(
        "drift",
        "check that a changed service still takes the same path",
        {"job": "drift"},
        values=_asset,
        takes_the_rest=True,
    ),
)
