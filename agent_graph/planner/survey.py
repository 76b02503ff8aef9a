"""The catalog's documents that may bear on a step."""

from functools import partial

from agent_graph.datahub.discovery import Discovery
from agent_graph.planner.grounding.table_names import leaf
from guards.core.plan import Plan
from guards.core.words import listed


def documents_note(plan: Plan, discovery: Discovery) -> list[str]:
    if not plan.datasets or not (plan.job in ("change", "incident") or plan.topic == "meaning"):
        return []
    urn = plan.datasets[0]
    subject = f"{leaf(urn)} {plan.column or ''}"
    documents = discovery.attempt(urn, partial(discovery.documents, subject)) or ()
    titles = listed([f'"{document.name or document.urn}"' for document in documents])
    return [f"Documents in the catalog that may bear on this: {titles}."] if titles else []
