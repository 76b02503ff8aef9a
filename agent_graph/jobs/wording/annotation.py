"""How people ask for a tag, a description, an owner or a deprecation."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any, Final

from agent_graph.planner.intents import Intent
from agent_graph.planner.said import Said
from agent_graph.planner.tokens import Token
from agent_graph.planner.vocabulary import PLACES, word_set

_OWNING: Final = word_set("owner owners ownership own owns steward responsible charge taking")
_AROUND_A_VALUE: Final = word_set("the a an new tag please pls instead now thanks")
_NOTE_MARKS: Final = word_set(": because since saying note use")


def _after(said: Said, *links: str) -> list[Token]:
    """Return the request's words after the last of these links, up to a table that follows."""
    starts = [at for at in said.places if said.all_tokens[at].word in links]
    rest = said.all_tokens[starts[-1] + 1 : said.clause.end] if starts else []
    return list(takewhile(lambda token: token.word not in PLACES | {"to"}, rest))


def _taken(tokens: Sequence[Token], about: str, question: str, said: Said) -> dict[str, Any]:
    kept = [t for t in tokens if t.kind != "mark" and t.word not in _AROUND_A_VALUE]
    for token in kept:
        token.is_used = True
    return {"to": " ".join(token.text for token in kept) or said.asked(about, question)}


def _tag(said: Said) -> dict[str, Any]:
    before_the_noun = takewhile(lambda t: t.word != "tag", _after(said, "add", "put", "apply"))
    tokens = _after(said, "as", "with") or [*before_the_noun] or _after(said, "tag")
    if not said.has("as", "with", "to", "on"):  # In "tag X Y", the tag is the last word.
        tokens = tokens[-1:] if len(tokens) > 1 else []
    return _taken(tokens, "to tag", "Which tag?", said)


def _owner(said: Said) -> dict[str, Any]:
    own = said.tokens
    owning = next((at for at, token in enumerate(own) if token.word in _OWNING), 0)
    before = [t for t in own[:owning] if t.is_content or t.word in ("data", "platform")]
    tokens = before if any(each.is_content for each in before) else _after(said, "to", "by", "is")
    return _taken(tokens, "person", "Who should own it?", said)


def _rest(said: Said, place: int) -> str:
    """Take the goal from this token on, as it was typed."""
    for token in said.all_tokens[place:]:
        token.is_used = True
    return said.goal[said.all_tokens[place].start :].strip(" \"'`")


def _description(said: Said) -> dict[str, Any]:
    tokens = said.all_tokens
    named = next((at for at in said.places if tokens[at].is_content), said.clause.end)
    for place in range(named + 1, len(tokens) - 1):
        is_quoted = said.goal[tokens[place + 1].start] in "\"'"
        if tokens[place].word in (":", "as", "to", "saying", "say", "be", "is") or is_quoted:
            is_said = tokens[place + 1].word in ("say", "be", "read", ":")
            return {"to": _rest(said, min(place + 1 + is_said, len(tokens) - 1))}
    return {"to": said.asked("text", "What should the description say?")}


def _note(said: Said) -> dict[str, Any]:
    tokens = said.all_tokens
    marks = (at for at in range(said.clause.start, len(tokens) - 1))
    place = next((at for at in marks if tokens[at].word in _NOTE_MARKS), None)
    if place is None:
        return {}
    return {"to": _rest(said, place if tokens[place].word == "use" else place + 1).lstrip(": ")}


def _intent(action: str, description: str, examples: str, values: Any, **more: Any) -> Intent:
    step = {"job": "annotation", "action": action}
    more |= {"values": values, "model_fields": ("to",), "is_an_order": True}
    return Intent(action, description, examples, step, **more)


INTENTS: Final = (
    _intent(
        "tag",
        "tag a table or a column",
        "tag X as X | tag X with X | tag X | add the X tag to X | add a tag X to X"
        " | add tag X to X | put a X tag on X | apply the X tag to X | tag X as pii"
        " | add the pii tag to X | add tag pii to X | put a pii tag on X | stick a X tag on X"
        " | put the X tag on X | X needs the X tag | X should be tagged X | give X the X tag",
        _tag,
        has_column=True,
    ),
    _intent(
        "describe",
        "write the description of a table or a column",
        "add a description to X | set the description of X | update the description of X"
        " | change the description of X | document X as X | document X | give X the description"
        " | description of X should be | add docs to X | update the docs for X"
        " | description of X should say | change X description to | write a description for X"
        " | the description on X should read X | add a comment to X | set docs for X"
        " | put a description on X | set the description for X | set the description on X"
        " | X description should be | fill in the description | X needs a description"
        " | add description X to X | describe X as | description for X should say",
        _description,
        has_column=True,
        takes_the_rest=True,
    ),
    _intent(
        "set_owner",
        "give a table an owner",
        "make X the owner of X | set the owner of X to X | set X as the owner | add X as an owner"
        " | add an owner to X | assign X to X | assign X as owner | change the owner of X to X"
        " | transfer ownership of X to X | X should own X | X should be owned by X"
        " | give ownership of X to X | set owner | hand X over to X | reassign X to X"
        " | add X as owner of X | transfer X to X | X owns X now | X is taking over X"
        " | put X down as owner of X | X now belongs to X | make X responsible for X"
        " | new owner for X is X | list X as the owner of X | X is the new owner of X"
        " | X is the owner now | X should be the owner of X | put X in charge of X"
        " | add X to the owners of X | change ownership of X to X",
        _owner,
    ),
    _intent(
        "deprecate",
        "mark a table or a column as deprecated",
        "deprecate X | mark X as deprecated | X should be deprecated | mark X deprecated"
        " | set X to deprecated | mark X as obsolete | mark X as legacy | X is obsolete"
        " | deprecation notice on X | mark it as end of life | X should be marked deprecated",
        _note,
        has_column=True,
    ),
)
