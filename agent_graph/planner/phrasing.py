"""A plan in words, for a person to confirm."""

from typing import Final

from agent_graph.planner.draft import Intent, intent_of
from agent_graph.planner.grounding.tables import label_of
from guards.core.plan import Plan
from guards.core.words import listed

UNRECOGNISED: Final = (
    "I could not tell what to do. I can judge a rename, drop or retype of a column, make test "
    "data, draft a dbt model, verify a lease, contain an incident, check a repair or drift, and "
    "say who owns, reads or feeds a table. What would you like?"
)
_PHRASES: Final[dict[Intent | None, str]] = {
    "rename": "rename {subject} to `{to}`",
    "drop": "drop {subject}",
    "retype": "change the type of {subject} to `{to}`",
    "owner": "say who owns {subject}",
    "upstream": "say what feeds {subject}",
    "downstream": "say what reads {subject}",
    "pii": "find the sensitive data in {subject}",
    "meaning": "say what {subject} means",
    "incidents": "list the open incidents in {subject}",
    "fixtures": "make test data for {subject}",
    "model": "draft a dbt model from {subject}",
    "lease": "verify the leases on {subject}",
    "incident": "contain bad data in {subject}",
    "recovery": "check a repair in {subject}",
    "drift": "check {subject} for drift",
}


def describe(plan: Plan) -> str:
    tables = listed([f"`{label_of(urn)}`" for urn in plan.datasets]) or "the catalog"
    subject = f"`{plan.column}` of {tables}" if plan.column else tables
    return _PHRASES[intent_of(plan)].format(subject=subject, to=plan.to)
