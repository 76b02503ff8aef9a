"""The model's words for a verdict that is already fixed. They are shown only if they hold up."""

import re
from functools import partial
from typing import Any, Final

from pydantic import BaseModel, ConfigDict

from agent_graph.planner.model.ollama import Ollama
from agent_graph.planner.model.prompts import EXPLAINING, within_budget
from agent_graph.planner.vocabulary import GRAMMAR, word_set
from guards.core.case import Judgement
from guards.core.errors import UnavailableError
from guards.core.verdict import Outcome

_MAX_CHARACTERS: Final = 600
_MAX_LISTED: Final = 8
_KINDS: Final = r"(?:table|view|dataset|dashboard|chart|report|model|job|pipeline|column)"
_DESCRIPTIVE: Final = GRAMMAR | word_set("""
    downstream upstream several many few exposed unknown clear dependent critical sensitive new
    source target dbt sql multiple dropped renamed important two three no not other each every both
    same existing current old affected impacted unused data whole entire only more
    """)
_ALLOWS: Final = (
    r"safe(?:ly)?|go ahead|low[ _-]risk|harmless|approved?|allowed|permitted|proceed|fine|okay"
    r"|pass(?:es|ed)?|no (?:impact|risk|problems?|consumers)|nothing (?:will |would )?breaks?"
    r"|can (?:be )?(?:drop|renam|remov|chang|delet)\w*"
)
_REFUSES: Final = (
    r"block(?:s|ed)?|unsafe|rejected|refused|high[ _-]risk|dangerous|(?:will|would) break"
    r"|(?:needs?|requires?) (?:a )?review"
)
_NEGATED: Final = r"(?:\bnot|n't|\bcannot|\bnever|\bno|\bnothing|\bbefore)(?: \w+){0,3} $"


class _Reply(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    outcome: Outcome
    explanation: str


def explain(request: str, judgement: Judgement, ollama: Ollama) -> str:
    """Raises UnavailableError, with the reason, if there is no text fit to show."""
    facts, _ = within_budget(EXPLAINING, partial(_facts, request, judgement), _MAX_LISTED)
    schema = _Reply.model_json_schema()
    schema["properties"]["explanation"]["maxLength"] = _MAX_CHARACTERS
    reply = ollama.ask(EXPLAINING, facts, schema, _Reply.model_validate_json)
    text, outcome = " ".join(reply.explanation.split()), judgement.verdict.outcome
    if not text.endswith((".", "!")) or len(text) > _MAX_CHARACTERS:
        raise UnavailableError("it was empty or unfinished", code="model_failed")
    if reply.outcome != outcome or contradicts(text, outcome):
        raise UnavailableError("it contradicted the verdict", code="model_failed")
    if names_outside(text, facts):
        raise UnavailableError("it named something outside the evidence", code="model_failed")
    return text


def is_worded_as_verdict(text: str) -> bool:
    return bool(re.search(rf"\b(?:{_ALLOWS}|{_REFUSES})\b", text.lower()))


def contradicts(text: str, outcome: Outcome) -> bool:
    """Errs toward yes: dropping a sound explanation costs nothing."""
    text = text.lower()

    def says(pattern: str, *, negated: bool) -> bool:
        found = re.finditer(rf"\b(?:{pattern})\b", text)
        return any(bool(re.search(_NEGATED, text[: m.start()])) == negated for m in found)

    if outcome == "pass":
        return says(_REFUSES, negated=False) or says(_ALLOWS, negated=True)
    blocks = outcome == "review" and says("blocked|rejected|refused", negated=False)
    return blocks or says(_ALLOWS, negated=False) or says(_REFUSES, negated=True)


def names_outside(text: str, facts: str) -> list[str]:
    """Return what reads as a name or a figure, and is not in the facts."""
    patterns = (
        r"[`\"]([^`\"]+)[`\"]",
        r"(\w+(?:[._:/-]\w+)*[._:/]\w+|\w*\d\w*)",
        r"(?<![.!?] )(?<!^)\b([A-Z]\w+)",
        rf"(\w+) {_KINDS}s?\b",
        rf"\b{_KINDS} (?:called|named) (\w+)",
    )
    names = (name for pattern in patterns for name in re.findall(pattern, text))
    return [
        name
        for name in names
        if name.lower() not in _DESCRIPTIVE
        and not re.search(rf"(?<!\w){re.escape(name)}(?!\w)", facts, re.IGNORECASE)
    ]


def _facts(request: str, judgement: Judgement, most: int) -> dict[str, Any]:
    findings = [finding for finding in judgement.verdict.findings if not finding.waiver]
    exposed = [entry.name for entry in judgement.impact if entry.exposure == "exposed"]
    return {
        "request": request,
        "outcome": judgement.verdict.outcome,
        "summary": judgement.message,
        "reasons": [finding.message for finding in findings[:most]],
        "exposed": list(dict.fromkeys(exposed))[:most],
        "next_step": judgement.next_step,
    }
