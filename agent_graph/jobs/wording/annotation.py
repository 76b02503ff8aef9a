"""The writes that can be asked for: a tag, a description, an owner or a deprecation."""

import re
from functools import partial
from typing import Any, Final

from agent_graph.planner.draft import Json
from agent_graph.planner.intents import Intent
from agent_graph.planner.said import Said
from agent_graph.planner.slots import runs_of
from agent_graph.planner.tokens import Token
from agent_graph.planner.vocabulary import TABLE_NOUNS


def _value(about: str, question: str, said: Said) -> Json:
    """It is what the request says beside its own wording. In "from Ann to Bo", it is the last."""

    def is_free(token: Token) -> bool:
        is_named = token.tables or token.shape == "place" or token.word in TABLE_NOUNS
        is_wording = token.is_grammar or is_named or said.intent.asks_with(token.word, 6)
        return token.role == "value" or not is_wording

    def rank(run: list[Token]) -> tuple[bool, bool, int]:
        is_linked = said.link_of(run[0]) in ("as", "with", "to")
        return any(token.role == "value" for token in run), is_linked, run[0].start

    runs = [[t] for t in said.tokens if t.shape == "name" and t.role == "value"]
    runs = runs or list(runs_of(said.tokens, is_free))
    runs = runs or [[token] for token in said.elsewhere if token.role == "value"][:1]
    return {"to": said.take(max(runs, key=rank)) if runs else said.asked(about, question)}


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
    more = {"has_column": True, "values": values, "model_fields": ("to",)} | more
    return Intent(action, description, step, **more)


_owner = partial(_value, "person", "Who should own it?")
INTENTS: Final = (
    _intent("tag", "tag a table or a column", partial(_value, "to tag", "Which tag?")),
    _intent("describe", "describe a table or a column", _description, takes_the_rest=True),
    _intent("set_owner", "give a table an owner", _owner, has_column=False),
    _intent("deprecate", "mark a table or a column as deprecated", _note),
)
