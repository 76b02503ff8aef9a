"""A goal as its requests: each with its intent and its own words."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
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
_ASKS_ALL_THE_SAME: Final = word_set("i we sure")
"""After a negation: "why can't I drop it", "not sure I can drop it"."""


@dataclass(slots=True)
class Clause:
    start: int
    end: int
    near: Nearness | None = None
    """Its places count from the goal's first token."""
    is_negated: bool = False
    is_restatement: bool = False

    @property
    def intent(self) -> Intent | None:
        return self.near.intent if self.near else None


ByMeaning = Callable[[Sequence[Token]], Nearness | None]


def clauses_of(
    tokens: Sequence[Token], examples: Examples, by_meaning: ByMeaning = lambda _: None
) -> list[Clause]:
    """Return every clause. Those with no intent are background, which may still hold a name."""
    spans = list(_spans(tokens))
    clauses = [_read(tokens, start, end, examples) for start, end in spans]
    places = (place for each in clauses if each.near for place in each.near.places)
    if all(tokens[at].is_grammar for at in places) and not any(c.is_negated for c in clauses):
        respelt = examples.respelt(tokens)
        for clause in clauses:
            second = _read(respelt, clause.start, clause.end, examples)
            if second.near and not all(respelt[at].is_grammar for at in second.near.places):
                clause.near = replace(second.near, is_guess=True)
    if not any(each.near or each.is_negated for each in clauses):
        return [Clause(0, len(tokens), by_meaning(tokens))]
    for place, clause in enumerate(clauses):
        if clause.intent and clause.intent.takes_the_rest:
            is_under_way = {"'m", "am", "'re"} & {
                t.word for t in tokens[clause.start : clause.end][:2]
            }
            if is_under_way and any(each.near for each in clauses[place + 1 :]):
                clause.near = None  # "I'm building a model, warn me if…" asks for no model.
                continue
            clause.end, clauses = len(tokens), clauses[: place + 1]
            break
    _drop_restatements(clauses)
    return _with_lists_joined(tokens, clauses)


def _is_telling(clause: Clause) -> bool:
    """An example of nothing but small words, such as "what is X", gives way to any other."""
    return clause.is_negated or (clause.near is not None and clause.near.score > 1.15)


def _spans(tokens: Sequence[Token]) -> Iterator[tuple[int, int]]:
    """A clause starts with the word that parts it from the one before."""
    starts = [
        place
        for place, token in enumerate(tokens)
        if place and token.word in _BREAKS and tokens[place - 1].word not in (*_BREAKS, "what")
    ]
    yield from zip([0, *starts], [*starts, len(tokens)], strict=True)


def _read(tokens: Sequence[Token], start: int, end: int, examples: Examples) -> Clause:
    own = tokens[start:end]
    found = examples.near(own)
    if start > 1:  # "And X" repeats a request only at the start of a goal.
        found = [each for each in found if each.intent is not AGAIN]
    if any(token.kind == "name" for token in own):
        found = [each for each in found if not each.intent.is_about_a_result] or found
    if not found:
        return Clause(start, end)
    # A request for a change never passes as the question that it is wrapped in.
    wrapped = (each for each in found if each.intent.job in found[0].intent.restates)
    best = next((each for each in wrapped if set(each.places) - set(found[0].places)), found[0])
    best = replace(best, places=tuple(start + place for place in best.places))
    if _is_negated(tokens[start : _first_telling(tokens, best)], best.intent):
        return Clause(start, end, is_negated=True)
    if best.intent.as_question and _is_question(own):
        asked = (
            each.intent for each in examples.all if each.intent.name == best.intent.as_question
        )
        intent = next(asked, None)
        return Clause(start, end, replace(best, intent=intent) if intent else None)
    return Clause(start, end, best)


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
    words = [token.word for token in clause if token.word not in _BREAKS]
    asks = AUXILIARIES | QUESTION_WORDS | {"any", "check", "whether"}
    return bool(words) and (words[0] in asks or clause[0].word == "if")


def _drop_restatements(clauses: Sequence[Clause]) -> None:
    jobs = {each.intent.job for each in clauses if each.intent and _is_telling(each)}
    for clause in clauses:
        intent = clause.intent
        if intent and (jobs.intersection(intent.restates) or (jobs and not _is_telling(clause))):
            clause.near, clause.is_restatement = None, True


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
