"""The model's reading of a goal, after a few read-only lookups of its own choosing."""

import re
from functools import partial
from typing import Any, Final, Literal, cast, get_args

from pydantic import BaseModel, ConfigDict

from agent_graph.datahub.discovery import Discovery
from agent_graph.planner.draft import OPERATIONS, Intent, PlanDraft, intent_fields
from agent_graph.planner.model.ollama import Ollama
from agent_graph.planner.model.prompts import PLANNING, within_budget
from agent_graph.planner.model.shortlist import Shortlist
from agent_graph.planner.phrasing import describe
from agent_graph.planner.rules.changes import TYPE
from agent_graph.planner.rules.sentence import Sentence
from agent_graph.planner.vocabulary import FILLERS
from guards.core.plan import Plan

MAX_LOOKUPS: Final = 3
_COLUMNS_A_TABLE: Final = 32
_MAX_TABLES_CHOSEN: Final = 6
_MAX_SEARCH_CHARACTERS: Final = 40
_Lookup = Literal["search", "columns", "lineage"]
_WITH_ANY_TABLES: Final = ("model", "lease", "recovery", "pii", "incidents")
_WITH_ONE_TABLE: Final = ("owner", "drift", "columns", "lineage")
_WITH_ANY_COLUMN: Final = ("incident", "upstream", "downstream", "meaning")


class _Reply(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    action: Literal[Intent, _Lookup, "unclear"]
    tables: list[str] = []
    column: str = ""
    to: str = ""


def propose(draft: PlanDraft, discovery: Discovery, ollama: Ollama) -> Plan | None:
    """Return None if the model finds the goal unclear. Raises UnavailableError if it fails."""
    shortlist = Shortlist(draft, discovery)
    while True:
        data, most = within_budget(PLANNING, partial(_data, draft, shortlist), _COLUMNS_A_TABLE)
        lookups = get_args(_Lookup) if len(shortlist.lookups) < MAX_LOOKUPS else ()
        actions = [*get_args(Intent), "unclear", *lookups]
        validate = partial(_validated, draft, shortlist, actions)
        reply = ollama.ask(PLANNING, data, _schema(draft, shortlist, actions, most), validate)
        if reply.action == "search":
            shortlist.search(reply.to)
        elif reply.action == "columns":
            shortlist.list_columns(reply.tables[0])
        elif reply.action == "lineage":
            shortlist.list_neighbours(reply.tables[0])
        else:
            return None if reply.action == "unclear" else _plan(draft, shortlist, reply)


def _data(draft: PlanDraft, shortlist: Shortlist, most: int) -> dict[str, Any]:
    data = {
        "tables": shortlist.shown(most),
        "lookups": shortlist.lookups,
        "previous": draft.previous and describe(draft.previous),
        "goal": draft.goal,
    }
    return {key: value for key, value in data.items() if value}


def _schema(
    draft: PlanDraft, shortlist: Shortlist, actions: list[str], most: int
) -> dict[str, Any]:
    """One shape for each kind of action. The server holds the reply to it, token by token."""
    labels, targets = list(shortlist.tables), _targets(draft)
    columns = list(dict.fromkeys(c for label in labels for c in shortlist.columns(label, most)))

    def tables(least: int, limit: int) -> dict[str, Any]:
        return {"type": "array", "items": {"enum": labels}, "minItems": least, "maxItems": limit}

    one, column = {"tables": tables(1, 1)}, {"column": {"enum": columns}}
    shapes: dict[tuple[str, ...], dict[str, Any]] = {
        ("unclear",): {},
        ("search",): {"to": {"type": "string", "maxLength": _MAX_SEARCH_CHARACTERS}},
        _WITH_ANY_TABLES: {"tables": tables(0, _MAX_TABLES_CHOSEN)} if labels else {},
    }
    if labels:
        shapes["fixtures",] = {"tables": tables(1, _MAX_TABLES_CHOSEN)}
        shapes[_WITH_ONE_TABLE] = one
        shapes[_WITH_ANY_COLUMN] = one | {"column": {"enum": ["", *columns]}}
    if columns:
        shapes["drop",] = one | column
    if columns and targets:
        shapes["rename", "retype"] = one | column | {"to": {"enum": targets}}
    return {
        "anyOf": [
            {
                "type": "object",
                "properties": {"action": {"enum": allowed}, **fields},
                "required": ["action", *fields],
                "additionalProperties": False,
            }
            for kinds, fields in shapes.items()
            if (allowed := [kind for kind in kinds if kind in actions])
        ]
    }


def _targets(draft: PlanDraft) -> list[str]:
    """A new name or type is the user's to choose, so it comes from their words, as typed."""
    if to := draft.options.get("to"):
        return [to]
    goal = draft.goal or ""
    types = re.findall(rf"(?<!\w){TYPE}", goal, re.IGNORECASE)
    words = [w.text for w in Sentence(goal).words() if w.text and w.text.lower() not in FILLERS]
    carried = [draft.previous.to] if draft.follows and draft.previous and draft.previous.to else []
    return list(dict.fromkeys([*types, *words, *carried]))


def _validated(draft: PlanDraft, shortlist: Shortlist, actions: list[str], content: str) -> _Reply:
    """Not every server enforces a schema, so everything is checked again."""
    reply = _Reply.model_validate_json(content)
    action, tables = reply.action, list(dict.fromkeys(reply.tables))
    if action not in actions:
        raise ValueError("there are no lookups left")
    if not shortlist.tables.keys() >= set(tables):
        raise ValueError("it names a table that is not listed")
    if action in (*OPERATIONS, *_WITH_ONE_TABLE, *_WITH_ANY_COLUMN) and len(tables) != 1:
        raise ValueError("that action takes exactly one table")
    if action == "fixtures" and not tables:
        raise ValueError("that action needs a table")
    column = reply.column if action in (*OPERATIONS, *_WITH_ANY_COLUMN) else ""
    if (column or action in OPERATIONS) and column not in shortlist.tables[tables[0]].columns:
        raise ValueError("that table has no such column")
    if action in ("rename", "retype") and reply.to not in _targets(draft):
        raise ValueError("the new name or type is not the one in the goal")
    return reply.model_copy(update={"tables": tables, "column": column})


def _plan(draft: PlanDraft, shortlist: Shortlist, reply: _Reply) -> Plan:
    intent = cast(Intent, reply.action)
    fields = intent_fields(intent)
    if intent in ("rename", "retype"):
        fields["to"] = reply.to
    elif intent in ("model", "incident"):
        fields["description"] = draft.goal
    elif intent == draft.intent:
        fields |= draft.options
    urns = tuple(shortlist.tables[label].urn for label in reply.tables)
    return Plan(datasets=urns, column=reply.column or None, **fields)
