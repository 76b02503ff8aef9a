"""From a draft to a plan whose every name is in the catalog, or to the question that is left."""

import re
from dataclasses import dataclass
from typing import Any, Final

from agent_graph.datahub.discovery import Discovery
from agent_graph.planner.draft import OPERATIONS, TOPICS, Asking, PlanDraft, UnclearError
from agent_graph.planner.grounding.columns import optional_column, required_column
from agent_graph.planner.grounding.lookup import Lookup
from agent_graph.planner.grounding.many_tables import find_tables, namespace_tables
from agent_graph.planner.grounding.one_table import find_table
from agent_graph.planner.grounding.table_names import leaf
from agent_graph.planner.phrasing import UNRECOGNISED, describe
from agent_graph.planner.rules.incidents import COLUMN, rule_for
from guards.core.errors import InputError
from guards.core.plan import Plan

# The type parser passes over these, and a new constraint must not pass as a mere widening.
_MORE_THAN_A_TYPE: Final = re.compile(r";|--|/\*|\bnot\s+null\s*$", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Unsure:
    draft: PlanDraft
    """Its `asking` says where the answer goes."""
    question: dict[str, Any]


def ground(draft: PlanDraft, discovery: Discovery) -> Plan | Unsure:
    if draft.confirmed:
        return draft.confirmed
    if draft.goal is None and draft.intent is None:
        raise InputError("the plan names no operation or topic: give one")
    try:
        if draft.objection or draft.intent is None:
            raise UnclearError(Asking(slot="goal"), draft.objection or UNRECOGNISED)
        lookup = Lookup(draft, discovery)
        draft = lookup.draft
        return _plan(lookup)
    except UnclearError as error:
        return Unsure(draft.but(asking=error.asking), error.question)


def _plan(lookup: Lookup) -> Plan:
    draft = lookup.draft
    if draft.intent in OPERATIONS:
        return _change(lookup)
    if draft.intent in TOPICS:
        return _question(lookup)
    given_column = any(word.role == "column" for word in draft.words)
    if draft.intent == "incident" and (draft.words or not lookup.strict):
        return _incident(lookup)
    if lookup.strict and given_column:
        table = find_table(lookup)
        return draft.to_plan([table.urn], optional_column(lookup.subject, table, loose_words=True))
    if draft.intent == "drift":
        return draft.to_plan(find_tables(lookup, required=False) or [find_table(lookup).urn])
    return draft.to_plan(find_tables(lookup, required=draft.intent == "fixtures"))


def _change(lookup: Lookup) -> Plan:
    draft, subject, previous = lookup.draft, lookup.subject, lookup.draft.previous
    table = find_table(lookup)
    # "drop the orders table" is about no column, whatever was discussed before.
    whole_table = any(subject.lower(place) == "table" for place in range(len(subject.words)))
    carries = previous and (draft.follows or (subject.refers_back() and not whole_table))
    column = required_column(subject, table, previous.column if previous and carries else None)
    plan = draft.to_plan([table.urn], column)
    if plan.operation != "drop":
        plan = plan.model_copy(update={"to": _target(plan, draft)})
    return _accounted_for(lookup, plan)


def _accounted_for(lookup: Lookup, plan: Plan) -> Plan:
    """A word left over may be the real request, as in "drop the default on status"."""
    draft, subject = lookup.draft, lookup.subject
    stray = [span for span in subject.phrases() if not subject.is_aside(span)]
    if stray or draft.doubtful:
        doubt = f"I could not place `{subject.text(stray[0])}`. " if stray else ""
        message = f"{doubt}Do you mean: {describe(plan)}?"
        raise UnclearError(Asking(slot="confirm", offer=plan), message)
    return plan


def _target(plan: Plan, draft: PlanDraft) -> str:
    previous = draft.previous
    if plan.to and plan.operation == "retype" and _MORE_THAN_A_TYPE.search(plan.to):
        raise InputError(f"`{plan.to}` is more than a type: give the type alone, as `VARCHAR(80)`")
    if plan.to:
        prefix, dot, name = plan.to.rpartition(".")
        qualified = draft.goal and dot and leaf(prefix).lower() == leaf(plan.datasets[0]).lower()
        return name if qualified and plan.operation == "rename" else plan.to
    same_column = previous and (previous.column or "").lower() == (plan.column or "").lower()
    if draft.follows and previous and previous.to and same_column:
        return previous.to
    wanted = "name" if plan.operation == "rename" else "type"
    if draft.goal is None:
        raise InputError(f"the plan gives no new {wanted} for `{plan.column}`: give one")
    raise UnclearError(Asking(slot="to"), f"What should the new {wanted} of `{plan.column}` be?")


def _question(lookup: Lookup) -> Plan:
    draft, subject, previous = lookup.draft, lookup.subject, lookup.draft.previous
    if draft.intent in ("pii", "incidents"):
        if not lookup.mentions() and (urns := namespace_tables(lookup, bare=True)):
            return draft.to_plan(urns)
        named = [p for p in subject.phrases() if not all(map(subject.is_qualifier, p))]
        if not named and not (previous and (subject.refers_back() or draft.follows)):
            return draft.to_plan([])
    names_nothing = all(all(map(subject.is_qualifier, p)) for p in subject.phrases())
    table = find_table(lookup)
    column = optional_column(subject, table, loose_words=draft.intent != "meaning")
    if column is None and names_nothing and previous and previous.column in table.columns:
        column = previous.column
    column = None if draft.intent in ("owner", "incidents") else column
    return _accounted_for(lookup, draft.to_plan([table.urn], column))


def _incident(lookup: Lookup) -> Plan:
    draft, subject, previous = lookup.draft, lookup.subject, lookup.draft.previous
    table = find_table(lookup)
    column = optional_column(subject, table, loose_words=True)
    if column is None and previous and subject.refers_back() and table.urn in previous.datasets:
        column = previous.column
    plan = draft.to_plan([table.urn], column)
    if draft.goal and plan.rule and COLUMN in plan.rule:
        return plan.model_copy(update={"rule": column and rule_for(plan.rule, column)})
    return plan
