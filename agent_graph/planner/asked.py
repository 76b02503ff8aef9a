"""Which of a goal's clauses are requests, and how sure it is that they are all that is asked."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import log
from statistics import mean
from typing import Final

from agent_graph.planner.clauses import Clause, clause_of, clauses_of
from agent_graph.planner.intents import AGAIN, BACKGROUND, NO_REQUEST, OFF_TOPIC, REFUSAL, Intent
from agent_graph.planner.meaning import Meaning
from agent_graph.planner.slots import mark_names
from agent_graph.planner.tokens import Token
from agent_graph.planner.vocabulary import QUESTION_WORDS, word_set
from agent_graph.planner.wording import learnt_wording

_ASKING: Final = word_set("is are was were do does did has have who when any")
_SUBJECTS: Final = word_set("i we it they he she that this there nobody my our")
_ALONE, _JOINED = 0.95, 0.5
"""The chance from which a clause is a request: by itself, and where "and" says that it is one."""
_ASIDE: Final = 0.2
"""How often a clause that only looks like a request is one."""
_DOUBTFUL: Final = 0.6
WORTH_OFFERING: Final = 0.2
_PER_COSINE: Final = 20
"""Puts likeness of meaning on the scale of a chance's logarithm."""


@dataclass(frozen=True, slots=True)
class Asked:
    requests: list[Clause]
    whole: Clause
    sureness: float
    asides: Sequence[Clause] = ()
    left: Sequence[Clause] = ()
    """The asides that seem to order or ask something more."""


def asked_in(tokens: list[Token], intents: Sequence[Intent], *, follows: bool) -> Asked:
    """`follows` says whether the conversation has an earlier request."""
    mark_names(tokens)
    possible = [*intents, *NO_REQUEST, *([AGAIN] if follows else [])]
    clauses = clauses_of(tokens, possible, follows=follows)
    whole = _blended(clause_of(tokens, possible, tokens), clauses)
    requests = _requests(clauses, whole) or [whole]
    others = [] if whole in requests else [each for each in clauses if each not in requests]
    asides = [each for each in others if each.intent is not REFUSAL]
    left = [each for each in asides if _is_left(each, clauses, requests)]
    return Asked(requests, whole, _sureness(requests, others, whole), asides, left)


def by_meaning(asked: Asked, meaning: Meaning) -> Asked:
    """The sentence model has a say in which of the likeliest intents is offered, and no more."""
    [request], whole, scores = asked.requests, asked.whole, {}
    sentence = " ".join(token.word or token.shape for token in request.tokens)
    for intent in whole.likeliest(4):
        cosines = meaning.similarities(sentence, [each.lower() for each in intent.examples])
        if cosines is None:
            return asked
        scores[intent] = log(whole.chances[intent]) + _PER_COSINE * mean(sorted(cosines)[-3:])
    best = max(scores, key=scores.__getitem__)
    if best is request.intent or not request.intent.step:
        return asked
    return Asked([Clause(whole.tokens, {best: 1})], whole, WORTH_OFFERING)


def _blended(whole: Clause, clauses: Sequence[Clause]) -> Clause:
    """The whole goal and its likeliest clause have an equal say."""
    has_request = any(each.intent not in NO_REQUEST for each in clauses)
    chances = {
        intent: (chance + max((each.chances.get(intent, 0) for each in clauses), default=0)) / 2
        for intent, chance in whole.chances.items()
        if intent not in (NO_REQUEST if has_request else [BACKGROUND])
    }
    words = [token for token in whole.tokens if not token.is_grammar]
    names = [token for token in words if token.tables or token.shape in ("place", "name", "type")]
    if AGAIN in chances and names and len(words) - len(names) <= 1:  # A bare name repeats.
        chances[AGAIN] = max(chances[AGAIN], whole.chances[AGAIN] + whole.chances[BACKGROUND])
    return Clause(whole.tokens, chances)


def _requests(clauses: Sequence[Clause], whole: Clause) -> list[Clause]:
    joined = {a for a, b in pairwise(clauses) if b.is_added and b.intent not in NO_REQUEST}
    joined |= {each for each in clauses if each.is_added or each.tokens[0].word == "if"}
    kept = [each for each in clauses if each.chance >= (_JOINED if each in joined else _ALONE)]
    main = [each for each in clauses if each.intent.is_like(whole.intent)]
    kept += [each for each in main if any(t.shape == "column" and not t.word for t in each.tokens)]
    if set(main).isdisjoint(kept):
        kept += main[:1]
    requests = [c for c in clauses if c in kept and not _adds_nothing(c.intent, c, kept)]
    # "Only the name changes: a becomes b" is one request, made where the names are.
    naming = [each for each in requests if any(t.tables and t.role != "text" for t in each.tokens)]
    named = {each.intent for each in naming}
    return [each for each in requests if each in naming or each.intent not in named]


def _adds_nothing(intent: Intent, clause: Clause, requests: Sequence[Clause]) -> bool:
    """Whether the clause, read as this intent, only restates or describes one of the requests."""
    if intent in NO_REQUEST:
        return True
    names_a_table = any(token.table for token in clause.tokens)
    for other in (each for each in requests if each is not clause and each.intent.step):
        if intent is AGAIN:
            return True
        if other.intent.takes_the_rest and other.tokens[0].start < clause.tokens[0].start:
            return not clause.is_added or intent.job == "change"
        if {other.intent.job, other.intent.name} & set(intent.restates):
            is_its_own = intent.is_about_a_result or names_a_table
            # A failure that is told of beside its repair is over.
            return not (clause.is_added and is_its_own) or other.intent.job == "recovery"
    return False


def _sureness(requests: Sequence[Clause], others: Sequence[Clause], whole: Clause) -> float:
    if all(each.intent.is_like(whole.intent) for each in requests):
        sureness = min([whole.sureness, *(each.sureness for each in requests[1:])])
    else:
        is_plain = len(requests) > 1 and all(map(_is_plainly_more, requests[1:]))
        sureness = min(each.sureness for each in requests) * (1 if is_plain else _DOUBTFUL)
    for other in others:
        new = (i for i in other.chances if not any(i.is_like(each.intent) for each in requests))
        more = sum(other.chances[each] for each in new if not _adds_nothing(each, other, requests))
        sureness *= 1 - more * (1 if other.is_added else _ASIDE)
    # "Is it tagged?" orders no write, and "are there nulls?" states no failure.
    wondered = {c.intent.job for c in requests if c.tokens and c.tokens[0].word in _ASKING}
    return sureness * (_DOUBTFUL if wondered & {"annotation", "incident"} else 1)


def _is_plainly_more(clause: Clause) -> bool:
    is_a_question = clause.tokens[0].word in QUESTION_WORDS | _ASKING
    return clause.is_added or (is_a_question and clause.chance >= _ALONE)


def _is_left(clause: Clause, clauses: Sequence[Clause], requests: Sequence[Clause]) -> bool:
    """It is joined to a request and has words of its own, but no subject that it tells of."""
    joined = [(a, b) for a, b in pairwise(clauses) if b.is_added]
    is_second = any(a in requests and b is clause for a, b in joined)
    is_first = any(a is clause and b in requests for a, b in joined) and clause.chance < _ALONE
    is_told = clause.tokens[0].tables or any(each.word in _SUBJECTS for each in clause.tokens[:2])
    is_particular = not all(map(learnt_wording().is_common, clause.tokens))
    return clause.intent is OFF_TOPIC or ((is_first or is_second) and is_particular and not is_told)
