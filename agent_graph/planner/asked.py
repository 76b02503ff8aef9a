"""The requests among a goal's clauses, and how sure it is that they are all that is asked."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from math import log
from statistics import mean
from typing import Final

from agent_graph.planner.intents import AGAIN, BACKGROUND, NO_REQUEST, REFUSAL, Intent
from agent_graph.planner.meaning import Meaning
from agent_graph.planner.tokens import Token
from agent_graph.planner.vocabulary import QUESTION_WORDS, word_set
from agent_graph.planner.wording import learnt_wording

_ADDING: Final = word_set("and also then plus along if")
_JOINERS: Final = _ADDING | word_set(", : - . ? ! ; but so because since")
_SUBJECTS: Final = word_set("i we it they he she that this there nobody my our")
_LISTING: Final = word_set(", and also")
_BEFORE_AN_ITEM: Final = _LISTING | word_set("the a in on of from for")
_NO_RIVAL: Final = 0.7
"""That a request might be no request at all is a smaller doubt than that it might be another."""
_ASKING: Final = word_set("is are was were do does did has have who when any")
_ALONE, _JOINED = 0.95, 0.5
"""The chance from which a clause is a request: by itself, and where "and" says that it is one."""
_ASIDE: Final = 0.2
"""How often a clause that only looks like a request is one."""
_DOUBTFUL, WORTH_OFFERING = 0.6, 0.2
_PER_COSINE: Final = 20
"""Puts likeness of meaning on the scale of a chance's logarithm."""


@dataclass(slots=True, eq=False)
class Clause:
    tokens: list[Token]
    chances: dict[Intent, float]

    @property
    def is_added(self) -> bool:
        """It opens with "and" or the like, as a second request does and an aside does not."""
        before = self.tokens[0].before
        return before.word in _ADDING or (before.is_grammar and before.before.word in _ADDING)

    @property
    def intent(self) -> Intent:
        return max(self.chances, key=self.chances.__getitem__)

    @property
    def chance(self) -> float:
        best = self.intent
        return sum(chance for each, chance in self.chances.items() if each.is_like(best))

    @property
    def sureness(self) -> float:
        """Its intent's chance, given that it probably asks for something."""
        asks = sum(chance for each, chance in self.chances.items() if each is not BACKGROUND)
        return min(1, self.chance / (1 - _NO_RIVAL * max(0, 1 - asks)))

    @property
    def is_left(self) -> bool:
        """It seems to order something more, in words of its own, and to tell of nothing."""
        is_told = self.tokens[0].tables or any(t.word in _SUBJECTS for t in self.tokens[:2])
        is_particular = not all(map(learnt_wording().is_common, self.tokens))
        is_declined = not self.intent.step and self.intent not in (AGAIN, BACKGROUND)
        return is_declined or (self.is_added and is_particular and not is_told)

    def likeliest(self, most: int) -> list[Intent]:
        """Where the words say little, what has many examples is what is often asked."""
        able = [each for each in self.chances if each.step and each.description]
        return sorted(able, key=lambda each: -self.chances[each] * len(each.examples))[:most]


@dataclass(frozen=True, slots=True)
class Asked:
    requests: list[Clause]
    whole: Clause
    sureness: float
    asides: Sequence[Clause] = ()


def asked_in(tokens: list[Token], intents: Sequence[Intent], *, follows: bool) -> Asked:
    """`follows` says whether the conversation has an earlier request."""
    learnt_wording().mark_roles(tokens)
    possible = [*intents, *NO_REQUEST, *([AGAIN] if follows else [])]
    clauses = _clauses_of(tokens, possible, follows=follows)
    whole = _blended(_clause_of(tokens, possible, tokens), clauses)
    if not (requests := _requests(clauses, whole)):
        return Asked([whole], whole, _sureness([whole], [], whole))
    asides = [each for each in clauses if each not in requests and each.intent is not REFUSAL]
    return Asked(requests, whole, _sureness(requests, asides, whole), asides)


def by_meaning(asked: Asked, meaning: Meaning) -> Asked:
    """The sentence model has a say in which of the likeliest intents is offered, and no more."""
    [request], whole = asked.requests, asked.whole
    sentence = " ".join(token.word or token.shape for token in request.tokens)

    def score(intent: Intent) -> float:
        cosines = meaning.similarities(sentence, [each.lower() for each in intent.examples]) or [0]
        return log(whole.chances[intent]) + _PER_COSINE * mean(sorted(cosines)[-3:])

    if not request.intent.step or (best := max(whole.likeliest(4), key=score)) is request.intent:
        return asked
    return Asked([Clause(whole.tokens, {best: 1})], whole, WORTH_OFFERING)


def _clauses_of(tokens: list[Token], possible: Sequence[Intent], *, follows: bool) -> list[Clause]:
    clauses: list[Clause] = []
    for part in (list(run) for joins, run in groupby(tokens, _is_a_joiner) if not joins):
        part += [part[-1].after] if part[-1].after.word == "?" else []  # A question keeps its mark.
        is_first = all(each.intent.job in ("", "question") for each in clauses)
        opening = part if follows else tokens
        clauses.append(_clause_of(part, possible, opening if is_first else []))
    return clauses


def _clause_of(tokens: list[Token], possible: Sequence[Intent], opening: list[Token]) -> Clause:
    """A goal whose `opening` names a table is about that table, and not about the last result."""
    if any(token.tables and token.role in ("table", "column") for token in opening):
        possible = [each for each in possible if not each.is_about_a_result]
    if any(token.role == "table" and token.table and not token.is_loose for token in tokens):
        possible = [each for each in possible if each.name != "term"]  # A table is no term.
    odds = learnt_wording().odds(tokens)
    total = sum(odds[each.name] for each in possible)
    return Clause(tokens, {each: odds[each.name] / total for each in possible})


def _is_a_joiner(token: Token) -> bool:
    """Between two names of a kind, or after a table, "and" makes a list and parts nothing."""
    first, second = token.before, token.after
    while first.word in _LISTING:
        first = first.before
    while second.word in _BEFORE_AN_ITEM or second.shape == "place":
        second = second.after
    is_in_a_list = second.role != "wording" and first.role in (second.role, "table")
    if token.word in _LISTING:
        return not is_in_a_list
    return token.word in _JOINERS and (token.word != "if" or token.after.word in ("we", "i"))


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
    pairs = [(a, b) for a, b in pairwise(clauses) if b.is_added and b.intent not in NO_REQUEST]
    kept = [c for c in clauses if c.chance >= (_JOINED if any(c in p for p in pairs) else _ALONE)]
    main = [each for each in clauses if each.intent.is_like(whole.intent)]
    kept += main[:1] if set(main).isdisjoint(kept) else []
    return [c for c in clauses if c in kept and not _adds_nothing(c.intent, c, kept)]


def _adds_nothing(intent: Intent, clause: Clause, requests: Sequence[Clause]) -> bool:
    """Whether the clause, read as this intent, only restates or describes one of the requests."""
    others = [each for each in requests if each is not clause and each.intent.step]
    before = (each for each in others if each.tokens[0].start < clause.tokens[0].start)
    if any(each.intent.takes_the_rest for each in before):
        return intent in NO_REQUEST or not clause.is_added or intent.tables == "none"
    restates = any({each.intent.job, each.intent.name} & set(intent.restates) for each in others)
    has_its_own = intent.is_about_a_result or any(token.table for token in clause.tokens)
    is_more = clause.is_added and intent.only_reads and has_its_own
    return intent in NO_REQUEST or (intent is AGAIN and bool(others)) or (restates and not is_more)


def _sureness(requests: Sequence[Clause], asides: Sequence[Clause], whole: Clause) -> float:
    if all(each.intent.is_like(whole.intent) for each in requests):
        sureness = min([whole.sureness, *(each.sureness for each in requests[1:])])
    else:
        later = [c.is_added or c.tokens[0].word in QUESTION_WORDS | _ASKING for c in requests[1:]]
        sureness = min(c.sureness for c in requests) * (1 if later and all(later) else _DOUBTFUL)
    for aside in asides:
        new = (i for i in aside.chances if not any(i.is_like(each.intent) for each in requests))
        more = sum(aside.chances[each] for each in new if not _adds_nothing(each, aside, requests))
        sureness *= 1 - more * (1 if aside.is_added else _ASIDE)
    is_wondered = any(c.intent.is_stated and c.tokens[0].word in _ASKING for c in requests)
    return sureness * (_DOUBTFUL if is_wondered else 1)
