"""How people ask for a model, a lease, a recovery or a check for drift."""

from typing import Any, Final

from agent_graph.planner.intents import Intent
from agent_graph.planner.said import Said


def _description(said: Said) -> dict[str, Any]:
    said.take("dbt")
    return {"description": said.goal}


def _asset(said: Said) -> dict[str, Any]:
    for token in said.all_tokens:  # The job reads its addresses and its file from the goal.
        token.is_used |= "/" in token.text or token.text.endswith((".yml", ".yaml"))
    tables = said.tables(required=False) or [said.table()]
    return {"datasets": [table.urn for table in tables]}


INTENTS: Final = (
    Intent(
        "model",
        "draft a dbt model",
        "write a dbt model that X | draft a model | build a model that | create a model"
        " | generate a model | I need a model | new dbt model | scaffold a model | write sql for X"
        " | write me a query for X | give me a query that | write a query | make a dbt model"
        " | sql to calculate X | draft a query | create a query | I need sql for X"
        " | I need a query | I need a mart of X | a dbt model for X | a dbt model of X"
        " | a dbt model that X | a model joining X | a dbt model joining X | new model"
        " | make me a view of X | build me a model | a staging model for X | write a model"
        " | build a dbt model",
        {"job": "model"},
        tables="any",
        values=_description,
        model_fields=("description",),
        takes_the_rest=True,
    ),
    Intent(
        "lease",
        "check that the metadata which some code relied on still holds",
        "are my leases still valid | lease | does the metadata still hold"
        " | has the metadata changed | my assumptions still hold | stale metadata"
        " | still good to merge | still ok to merge | alert me | keep an eye on X | warn me"
        " | watch X for changes | pin the schema of X | let me know when X changes"
        " | tell me when X changes",
        {"job": "lease"},
        tables="any",
    ),
    Intent(
        "recovery",
        "check a repair, and release the hold if it is real",
        "is this repair real | verify the fix | check my repair | did the fix work"
        " | validate the backfill | the backfill is done | recover X | recovery | lift the hold"
        " | lift the quarantine | X is fixed | we fixed X | X is good again"
        " | X is no longer negative | X is no longer null | take X off hold | release X"
        " | the bad rows are gone | we reloaded X | all clear on X | X is sorted"
        " | we fixed the bad rows in X | X is back to normal | close the incident"
        " | resume the pipelines | the nulls are gone | take the hold off X | X is clean now"
        " | X is clean again | backfill finished | fix is deployed | fix is in"
        " | unblock downstream | remove the hold | clear the hold | X has been fixed"
        " | out of quarantine | X is healthy again | end the quarantine | X has been reloaded"
        " | incident on X is resolved",
        {"job": "recovery"},
        tables="any",
    ),
    Intent(
        "drift",
        "check that a changed service still takes the same path",
        "check X for drift | drift | X takes the same path | X takes a different route"
        " | X behaves the same | X behaves differently | compare X with the baseline"
        " | compare the changed X | the changed X with the baseline | baseline"
        " | api regression | the api returns N | since the deploy the api"
        " | after the deploy the service",
        {"job": "drift"},
        values=_asset,
        takes_the_rest=True,
    ),
)
