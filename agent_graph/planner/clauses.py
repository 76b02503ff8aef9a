"""A goal as its requests: each with its intent and its own words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Final

from agent_graph.planner.examples import Examples, Nearness
from agent_graph.planner.intents import AGAIN, Intent
from agent_graph.planner.tokens import Token
from agent_graph.planner.vocabulary import (
    AUXILIARIES,
    NEGATIONS,
    PRONOUNS,
    QUESTION_WORDS,
    word_set,
)

_LISTING: Final = word_set("and , plus")
_BREAKS: Final = _LISTING | word_set("? ! . ; : - \u2014 but then if because since so before")
_STARTS_A_CLAUSE: Final = (
    AUXILIARIES | QUESTION_WORDS | PRONOUNS | word_set("i we you any please pls just no not tell")
)
_SAID_OF_A_PLAN: Final = word_set(
    "think want need plan going decided even ever actually make create"
)
_ASKS_FOR_A_FACT: Final = word_set("who when why is are was has does did")
_DEGREES: Final = word_set("low high many much few late slow big small")
_MOST_BRIEF: Final = 3
_OPENS_A_REPEAT: Final = _BREAKS | word_set("""
    what how about same thing for with do the now try i meant mean in on to ok okay also actually
    no sorry please again question check that it make one column table field
    """)
_ASKS_ALL_THE_SAME: Final = word_set("i we sure")
"""After a negation: "why can't I drop it", "not sure I can drop it"."""


@dataclass(slots=True)
class Clause:
    start: int
    end: int
    near: Nearness | None = None
    """Its places count from the goal's first token."""
    is_negated: bool = False
    is_respelt: bool = False
    is_restatement: bool = False

    @property
    def intent(self) -> Intent | None:
        return self.near.intent if self.near else None

    @property
    def is_plain(self) -> bool:
        """It has all of an example that tells one request from another, or says what not to do."""
        near = self.near
        return self.is_negated or (near is not None and not (near.is_vague or near.is_loose))


def clauses_of(tokens: Sequence[Token], examples: Examples) -> list[Clause]:
    """Return every clause. Those with no intent are background, which may still hold a name."""
    clauses = _read_all(tokens, examples)
    if not any(each.is_plain for each in clauses):
        respelt = _read_all(examples.respelt(tokens), examples)
        if any(each.is_plain for each in respelt):
            clauses = [replace(each, is_respelt=True) for each in respelt]
    for place, clause in enumerate(clauses):
        if clause.intent and clause.intent.takes_the_rest:
            opening = {token.word for token in tokens[clause.start : clause.end][:2]}
            is_under_way = opening & {"'m", "am", "'re"}
            if is_under_way and any(each.near for each in clauses[place + 1 :]):
                clause.near = None  # "I'm building a model, warn me if…" asks for no model.
                continue
            clause.end, clauses = len(tokens), clauses[: place + 1]
            break
    _drop_restatements(tokens, clauses)
    return _with_lists_joined(tokens, clauses)


def is_request(clause: Sequence[Token]) -> bool:
    """It orders or asks something, and is no mere background."""
    words = [token for token in clause if token.kind != "mark"]
    content = sum(token.is_content for token in words)
    if len(words) < _MOST_BRIEF or not content:
        return False
    if content < 2 and not {"it", "that", "one"}.isdisjoint(token.word for token in words):
        return False  # "How bad would that be?" asks for the verdict itself.
    is_order = words[0].word in ("and", "then") and words[1].is_content
    is_asked = not QUESTION_WORDS.isdisjoint(token.word for token in words[:2])
    return is_asked or (is_order and not words[1].word.endswith("ly"))


def _read_all(tokens: Sequence[Token], examples: Examples) -> list[Clause]:
    """A clause starts with the word that parts it from the one before."""
    starts = [place for place in range(1, len(tokens)) if _is_break(tokens, place)]
    clauses: list[Clause] = []
    for start, end in pairwise([0, *starts, len(tokens)]):
        has_subject = any(c.intent and c.intent.has_column and c.intent.only_reads for c in clauses)
        clauses.append(_read(tokens, start, end, examples, has_subject))
    return clauses


def _is_break(tokens: Sequence[Token], place: int) -> bool:
    word, following = tokens[place].word, {token.word for token in tokens[place + 1 : place + 2]}
    if word == "so" and following & _DEGREES:
        return False
    return word in _BREAKS and tokens[place - 1].word not in (*_BREAKS, "what")


def _read(
    tokens: Sequence[Token], start: int, end: int, examples: Examples, has_subject: bool
) -> Clause:
    own = tokens[start:end]
    found = examples.near(own)
    # "And X" repeats a request only at the start of a goal, and with little else beside it.
    if start > 1 or not _is_brief(own):
        found = [each for each in found if each.intent is not AGAIN]
    if _asks_for_a_fact(own):
        found = [each for each in found if not each.intent.is_an_order]
    others = [each for each in found if not each.intent.is_about_a_result]
    is_as_near = has_subject and others and set(others[0].places) >= set(found[0].places)
    if is_as_near or any(token.kind == "name" for token in own):
        found = others or found
    if not found:
        return Clause(start, end)
    # A request for a change never passes as the question that it is wrapped in.
    wrapped = (e for e in found if e.intent.job in found[0].intent.restates and not e.is_loose)
    best = next((each for each in wrapped if set(each.places) - set(found[0].places)), found[0])
    best = replace(best, places=tuple(start + place for place in best.places))
    if _is_negated(tokens[start : _first_telling(tokens, best)], best.intent):
        return Clause(start, end, is_negated=True)
    asks_why = best.intent.only_reads and {"why", "what"} & {token.word for token in own}
    if best.intent.as_question and _is_question(own) and not asks_why:
        intent = next(e.intent for e in examples.all if e.intent.name == best.intent.as_question)
        return Clause(start, end, replace(best, intent=intent))
    return Clause(start, end, best)


def _is_brief(clause: Sequence[Token]) -> bool:
    content = [place for place, token in enumerate(clause) if token.is_content]
    opening = {token.word for token in clause[: min(content, default=0)]}
    is_one_name = not content or content[-1] - content[0] < len(content)
    is_opened = opening <= _OPENS_A_REPEAT if opening else is_one_name
    return len(content) <= _MOST_BRIEF and is_opened


def _first_telling(tokens: Sequence[Token], near: Nearness) -> int:
    return next((place for place in near.places if not tokens[place].is_grammar), 0)


def _is_negated(before: Sequence[Token], intent: Intent) -> bool:
    if intent.only_reads:
        return False
    for place, token in reversed(list(enumerate(before))):
        if token.word in NEGATIONS or token.word in ("no", "than"):
            following = before[place + 1].word if place + 1 < len(before) else ""
            return following not in _ASKS_ALL_THE_SAME
        if not (token.is_grammar or token.word in _SAID_OF_A_PLAN):
            return False
    return False


def _is_question(clause: Sequence[Token]) -> bool:
    asks = AUXILIARIES | QUESTION_WORDS | {"any", "check", "whether"}
    return _first_word(clause) in asks or clause[0].word == "if"


def _asks_for_a_fact(clause: Sequence[Token]) -> bool:
    """As in "what is documented?", but not "what must stop?"."""
    words = [token.word for token in clause if token.word not in _BREAKS]
    is_what_is = words[:1] in (["what"], ["which"]) and not {"is", "'s", "are"}.isdisjoint(
        words[:3]
    )
    return is_what_is or _first_word(clause) in _ASKS_FOR_A_FACT


def _first_word(clause: Sequence[Token]) -> str:
    return next((token.word for token in clause if token.word not in _BREAKS), "")


def _drop_restatements(tokens: Sequence[Token], clauses: Sequence[Clause]) -> None:
    """Beside a plain request, a clause that only resembles one is background."""
    asked = [each.intent for each in clauses if each.intent and each.is_plain]
    jobs = {name for intent in asked for name in (intent.job, intent.name)}
    for clause in clauses:
        if not (jobs and clause.near):
            continue
        first = _first_word(tokens[clause.start : clause.end])
        is_background = clause.near.is_vague and first not in ("list", "show")
        if is_background or jobs.intersection(clause.near.intent.restates):
            clause.near, clause.is_restatement = None, True
        elif clause.near.is_loose and first not in QUESTION_WORDS:
            clause.near = None


def _with_lists_joined(tokens: Sequence[Token], clauses: Sequence[Clause]) -> list[Clause]:
    """In "drop a, b and c from t", the commas and the `and` part no requests."""
    joined: list[Clause] = []
    for clause in clauses:
        words = [token.word for token in tokens[clause.start : clause.end]]
        first = next((word for word in words if word not in _LISTING), ".")
        is_item = words[0] in _LISTING and first not in _STARTS_A_CLAUSE | _BREAKS
        is_item = is_item and not {"a", "an", "me", "them"} & set(words[2:3])  # "and bake a cake"
        if joined and joined[-1].near and is_item and not (clause.near or clause.is_negated):
            joined[-1].end = clause.end
        else:
            joined.append(clause)
    return joined
