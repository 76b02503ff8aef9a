"""The writes that can be asked for: a tag, a description, an owner or a deprecation."""

import re
from functools import partial
from typing import Any, Final

from agent_graph.planner.draft import Json
from agent_graph.planner.intents import Intent
from agent_graph.planner.said import Said


def _value(about: str, question: str, said: Said) -> Json:
    """In "from Ann to Bo" it is the last, and in "tier 1" it has a number."""
    values = said.values() or said.own_words([each for each in said.tokens if not each.tables])
    found = [token for token in values if token.link in ("as", "with", "to")][-1:] or values[:1]
    if found and not (found[0] in said.tokens and found[0].role == "value"):
        said.doubt(f"I took `{found[0].text}` for the one meant.")
    found += [token.after for token in found if token.after.shape == "number"]
    return {"to": said.take(found) or said.asked(about, question)}


def _text_after(links: str, said: Said) -> str:
    """What is in quotes or, failing that, the rest of the goal, as it was typed."""
    start = said.tokens[0].start
    named = min((each.start for each in said.tokens if each.tables), default=start)
    quoted = re.compile(r"""(?<!\w)(["'])(\S+ .+?)\1(?!\w)""").search(said.goal, start)
    found = quoted or re.compile(rf"(:|=|\b(?:{links})\b):? *(.+)").search(said.goal, named)
    if not found:
        return ""
    said.take([each for each in said.all_tokens if found.start(2) - 1 <= each.start < found.end()])
    return found[2].strip(" \"'`")


def _description(said: Said) -> Json:
    text = _text_after("(?:to )?(?:say|read|be)|as|to|saying|with|is", said)
    return {"to": text or said.asked("text", "What should the description say?")}


def _note(said: Said) -> Json:
    text = _text_after(r"because|since|saying|note|(?=use\b)", said)
    return {"to": text} if text else {}


def _intent(action: str, description: str, values: Any, **more: Any) -> Intent:
    step = {"job": "annotation", "action": action}
    more = {"has_column": True, "values": values, "model_field": "to", "is_stated": True} | more
    return Intent(action, description, step, **more)


_owner = partial(_value, "person", "Who should own it?")
INTENTS: Final = (
    _intent("tag", "tag a table or a column", partial(_value, "to tag", "Which tag?")),
    _intent("describe", "describe a table or a column", _description, takes_the_rest=True),
    _intent("set_owner", "give a table an owner", _owner, has_column=False),
    _intent("deprecate", "mark a table or a column as deprecated", _note),
)
