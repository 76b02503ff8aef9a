"""What the MCP server says about a plan's subject, read for every plan before it is judged."""

from dataclasses import dataclass, field
from functools import partial
from typing import Final

from agent_graph.datahub.discovery import Discovery
from agent_graph.planner.grounding.table_names import leaf
from guards.core.plan import Plan
from guards.core.snapshot import Gap
from guards.core.urns import entity_type
from guards.core.words import counted, listed

# The entity tool reads one URN at a time, so a whole schema is sampled and not read twice.
_MAX_SURVEYED: Final = 5


@dataclass(slots=True)
class Survey:
    counts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def survey(plan: Plan, discovery: Discovery) -> Survey:
    """A failed read, or a schema that the tools and the store disagree on, is left as a gap."""
    found = Survey()
    if not plan.datasets:
        return found
    urn = plan.datasets[0]
    discovery.attempt(urn, partial(discovery.entities, plan.datasets[:_MAX_SURVEYED]))
    if len(plan.datasets) > 1 or entity_type(urn) != "dataset":
        return found
    if (columns := discovery.attempt(urn, partial(discovery.columns, urn))) is not None:
        found.counts.append(counted(len(columns), "column"))
        if plan.column and columns and plan.column not in columns:
            message = f"the stored schema has `{plan.column}`, and the MCP server does not list it"
            discovery.gaps.append(Gap(urn, message))
    if plan.job in ("change", "incident"):
        consumers = discovery.attempt(urn, partial(discovery.neighbours, urn, upstream=False))
        if consumers is not None:
            found.counts.append(counted(consumers.total, "direct consumer"))
        if (queries := discovery.attempt(urn, partial(discovery.query_count, urn))) is not None:
            found.counts.append(counted(queries, "query", "queries"))
    if plan.job in ("change", "incident") or plan.topic == "meaning":
        subject = f"{leaf(urn)} {plan.column or ''}"
        if documents := discovery.attempt(urn, partial(discovery.documents, subject)):
            titles = listed([f'"{document.name or document.urn}"' for document in documents])
            found.notes.append(f"Documents in the catalog that may bear on this: {titles}.")
    return found
