"""One turn of the model: a look-up, its steps, or its answer. All come from the declarations."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Final, Literal

from pydantic import BaseModel, ConfigDict

from agent_graph.planner.draft import Json, merged_steps
from agent_graph.planner.intents import Intent
from agent_graph.planner.model.explanation import is_worded_as_verdict
from agent_graph.planner.model.ollama import Ollama
from agent_graph.planner.model.prompts import PLANNING, within_budget

_MOST_STEPS: Final = 6
_MOST_CHARACTERS: Final = 1200
"""Of one look-up's result, or one table's columns, before the prompt must be made to fit."""
_URN: Final = re.compile(r"urn:li:\w+:(?:\((?:[^()]|\([^()]*\))*\)|[\w.@-]+)")


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class ProposedStep(_Strict):
    intent: str
    tables: list[str] = []
    column: str = ""
    value: str = ""


class Turn(_Strict):
    action: Literal["plan", "look_up", "answer", "unclear"]
    steps: list[ProposedStep] = []
    tool: str = ""
    argument: str = ""
    text: str = ""
    sources: list[str] = []


def ask_for_turn(
    ollama: Ollama, known: Json, intents: Sequence[Intent], tools: Mapping[str, str], may_look: bool
) -> Turn:
    """`known` holds the goal and what has been looked up. Raises UnavailableError."""
    able = {each.name: each for each in intents if each.step and each.description}
    instructions = PLANNING % (
        "\n".join(f"- {name}: {each.description}" for name, each in able.items()),
        "\n".join(f"- {name}: {about}" for name, about in tools.items()),
    )
    data, _ = within_budget(instructions, partial(_shortened, known), _MOST_CHARACTERS)
    offered = list(tools) if may_look else []
    schema = _schema(list(able), offered, has_looked=bool(known.get("lookups")))
    return ollama.ask(instructions, data, schema, partial(_validated, able, offered, known))


def steps_of(turn: Turn, intents: Sequence[Intent], goal: str) -> list[Json]:
    if turn.action == "answer":
        fields = {"about": "answer", "text": turn.text, "sources": turn.sources}
        return [{"job": "recall", "datasets": [], **fields}]
    by_name = {intent.name: intent for intent in intents}
    return merged_steps([_step(each, by_name[each.intent], goal) for each in turn.steps])


def _step(proposed: ProposedStep, intent: Intent, goal: str) -> Json:
    step = {**intent.step, "datasets": proposed.tables}
    if intent.has_column and proposed.column:
        step["column"] = proposed.column
    if intent.model_field and proposed.value:
        step[intent.model_field] = proposed.value
    if intent.job in ("model", "incident", "investigation"):  # These keep the user's own words.
        step["description"] = goal
    if "operation" not in step:
        return step
    change = {key: step.pop(key) for key in ("operation", "column", "to") if key in step}
    return step | {"changes": [change | {"dataset": name} for name in proposed.tables]}


def _shortened(known: Json, most: int) -> Json:
    cut = {
        "tables": {name: text[:most] for name, text in known.get("tables", {}).items()},
        "lookups": [each | {"result": each["result"][:most]} for each in known.get("lookups", ())],
    }
    # The goal comes last, where a small model heeds it best.
    fields = cut | {"previous": known.get("previous"), "goal": known["goal"]}
    return {key: value for key, value in fields.items() if value}


def _schema(intents: list[str], tools: list[str], *, has_looked: bool) -> Json:
    """The server holds the reply to it, token by token."""

    def shape(**fields: Any) -> Json:
        closed = {"required": list(fields), "additionalProperties": False}
        return {"type": "object", "properties": fields, **closed}

    def some(item: Json, least: int, most: int) -> Json:
        return {"type": "array", "items": item, "minItems": least, "maxItems": most}

    name, text = {"type": "string", "maxLength": 200}, {"type": "string", "maxLength": 700}
    step = shape(intent={"enum": intents}, tables=some(name, 0, 4), column=name, value=name)
    forms = {"plan": {"steps": some(step, 1, _MOST_STEPS)}, "unclear": {}}
    if tools:
        forms["look_up"] = {"tool": {"enum": tools}, "argument": name}
    if has_looked:
        forms["answer"] = {"text": text, "sources": some(name, 1, 5)}
    return {"anyOf": [shape(action={"enum": [form]}, **rest) for form, rest in forms.items()]}


def _validated(intents: Mapping[str, Intent], tools: list[str], known: Json, content: str) -> Turn:
    """Not every server enforces a schema, so everything is checked again."""
    turn = Turn.model_validate_json(content)
    if turn.action == "look_up" and turn.tool not in tools:
        raise ValueError("that look-up is not on offer")
    if turn.action == "plan" and not 0 < len(turn.steps) <= _MOST_STEPS:
        raise ValueError(f"a plan has one to {_MOST_STEPS} steps")
    for step in turn.steps:
        if step.intent not in intents:
            raise ValueError("it names an intent that is not listed")
        is_new = intents[step.intent].step.get("operation") in ("rename", "retype")
        if is_new and (not step.value or step.value.lower() not in known["goal"].lower()):
            raise ValueError("the new name or type is not the one in the goal")
    if turn.action == "answer":
        seen = {urn for each in known.get("lookups", ()) for urn in _URN.findall(each["result"])}
        if not turn.sources or not seen.issuperset(turn.sources):
            raise ValueError("an answer needs sources, each a URN from the lookups")
        if is_worded_as_verdict(turn.text):
            raise ValueError("an answer must not say whether a change is safe")
    return turn
