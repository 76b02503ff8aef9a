"""Which declared example a clause is nearest to. No catalog is needed for that."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from math import isclose, log
from typing import Final

from rapidfuzz import process
from rapidfuzz.distance import OSA

from agent_graph.planner.intents import Intent
from agent_graph.planner.synonyms import sense, synonyms_of
from agent_graph.planner.tokens import Token, tidied, tokens_of
from agent_graph.planner.vocabulary import NEGATIONS, PRONOUNS, word_set

_SLOTS: Final = {"X": 0.2, "N": 0.5, "TYPE": 1.0, "SQL": 2.0}
_GRAMMAR: Final = 0.3
"""The weight of a word such as `the`, where any other word weighs 1."""
_ENOUGH: Final = 0.74
"""The share of an example's weight that a clause must have, in the example's order."""
_REACH: Final = 9
_SKIPPED, _ADJACENT, _SAME_FORM, _UNEXPECTED, _MISSING = 0.12, 0.15, 0.1, 0.4, 1.5
_SHORTEST_SLIP: Final = 4
_FORMS: Final = "is 's are was were be, do does did, has have, a an, what which, who whom, i we"
_SAME_WORD: Final = [word_set(forms) for forms in _FORMS.split(",")]
_NEEDED: Final = word_set("who whom whose where when why how as from")
"""Small words without which an example would ask for something else."""
_MOST_VAGUE: Final = 4
_MARGIN: Final = 1.0
"""By how much a loose or vague likeness must lead, to come before a whole example."""
_VAGUE: Final = frozenset(map(sense, ("table", "column", "data", "show", "anything")))


@dataclass(frozen=True, slots=True)
class Example:
    intent: Intent
    tokens: tuple[Token, ...]
    weights: tuple[float, ...]
    senses: frozenset[str]
    """Of the words that a clause cannot lack."""


@dataclass(frozen=True, slots=True)
class Nearness:
    intent: Intent
    score: float
    places: tuple[int, ...]
    """Of the clause's tokens that are the example's own words."""
    is_vague: bool = False
    """Its example has only words that fit any request, as in "what is X"."""
    is_loose: bool = False
    """The clause lacks a name or a small word of the example, such as `to` or `has`."""


class Examples:
    def __init__(self, intents: Iterable[Intent]) -> None:
        self.all = [_example(i, text) for i in intents for text in i.examples.split("|") if text]
        words = {token.word for each in self.all for token in each.tokens if token.is_content}
        self._words = sorted({other for word in words for other in synonyms_of(word)})
        self._uses: defaultdict[str, Counter[Intent]] = defaultdict(Counter)
        for each in (each for each in self.all if each.intent.step):
            for word in _senses_of(each.tokens):
                self._uses[word][each.intent] += 1

    def near(self, clause: Sequence[Token]) -> list[Nearness]:
        """Return each intent that has an example in the clause, the nearest first."""
        senses = {sense(token.word) for token in clause}
        found = (_aligned(each, clause) for each in self.all if each.senses <= senses)
        best: dict[Intent, Nearness] = {}
        for each in sorted(filter(None, found), key=_rank):
            nearest = best.setdefault(each.intent, each)
            if not (each.is_loose or each.is_vague):
                best[each.intent] = replace(nearest, is_loose=False, is_vague=False)
        return sorted(best.values(), key=_rank)

    def by_keywords(self, goal: Sequence[Token]) -> dict[Intent, float]:
        """Score each intent by the words of its examples. One that few intents use counts most."""
        scores = {each.intent: 0.0 for each in self.all if each.intent.step}
        for word in sorted(_senses_of(goal) & self._uses.keys()):
            rarity = log(len(scores) / len(self._uses[word]))
            for intent, count in self._uses[word].items():
                scores[intent] += rarity * count / (count + 1)
        return scores

    def knows(self, token: Token) -> bool:
        return token.kind == "word" and sense(token.word) in self._uses

    def respelt(self, clause: Sequence[Token]) -> list[Token]:
        """Put right each word that is one slip of the fingers away from an example's."""
        return [self._respelt(token) for token in clause]

    def _respelt(self, token: Token) -> Token:
        if not token.is_content or len(token.word) < _SHORTEST_SLIP:
            return token
        found = process.extractOne(token.word, self._words, scorer=OSA.distance, score_cutoff=1)
        # Many short words are one letter apart, so there only a swap of two letters counts.
        if found and (len(token.word) > _SHORTEST_SLIP or sorted(found[0]) == sorted(token.word)):
            return Token(found[0], "word", token.start)
        return token


def _senses_of(tokens: Sequence[Token]) -> set[str]:
    is_typed = any(token.kind == "type" or token.text == "TYPE" for token in tokens)
    words = (t.word for t in tokens if t.kind == "word" and t.text not in _SLOTS and not t.is_title)
    return {*map(sense, words), *(["TYPE"] if is_typed else [])}


def _rank(near: Nearness) -> tuple[float, bool]:
    margin = _MARGIN if near.is_vague or near.is_loose else 0
    return margin - near.score, not near.intent.is_about_a_result


def _example(intent: Intent, text: str) -> Example:
    tokens = tuple(tokens_of(tidied(text)))
    weights = tuple(_SLOTS.get(t.text, _GRAMMAR if _is_light(t) else 1.0) for t in tokens)
    words = (t for t in tokens if t.text not in _SLOTS and not _is_light(t))
    return Example(intent, tokens, weights, frozenset(sense(token.word) for token in words))


def _is_light(token: Token) -> bool:
    return token.is_grammar and token.text not in ("->", "off")


def _is_needed(token: Token) -> bool:
    is_slight = token.text in ("X", "N") or _is_light(token)
    return token.word in _NEEDED or not is_slight


def _fits(wanted: Token, token: Token) -> bool:
    if wanted.text == "X":
        return token.word in PRONOUNS or (token.kind not in ("mark", "sql") and token.is_content)
    if wanted.text == "N":
        return token.text[0].isdigit()
    if wanted.text in _SLOTS:
        return token.kind == wanted.text.lower()
    if any({wanted.word, token.word} <= forms for forms in _SAME_WORD):
        return True
    return bool(token.word) and not token.is_title and sense(wanted.word) == sense(token.word)


def _places_of(example: Sequence[Token], index: int, clause: Sequence[Token]) -> list[int]:
    wanted = example[index]
    places = [at for at, token in enumerate(clause) if _fits(wanted, token)]
    if index and example[index - 1].text == "X" and wanted.word.endswith("ed"):
        # "Revenue dropped in orders" tells what happened, and "to drop" does not.
        return [at for at in places if clause[at].word.endswith("ed")]
    return places


def _aligned(example: Example, clause: Sequence[Token]) -> Nearness | None:
    """Find the example's words in order, as close together as may be."""
    # By the last place matched: the score, the weight matched, and the places of its own words.
    paths: dict[int, tuple[float, float, tuple[int, ...]]] = {-1: (0, 0, ())}
    for index, (wanted, weight) in enumerate(zip(example.tokens, example.weights, strict=True)):
        extended = {} if _is_needed(wanted) else dict(paths)
        for place in _places_of(example.tokens, index, clause):
            for last, (score, matched, places) in paths.items():
                if last >= place or (last >= 0 and place - last > _REACH):
                    continue
                score += weight + _closeness(clause, last, place)
                if wanted.text not in _SLOTS:
                    score += _SAME_FORM if wanted.word == clause[place].word else 0
                    places = (*places, place)
                if place not in extended or score > extended[place][0]:
                    extended[place] = (score, matched + weight, places)
        paths = extended
    total = sum(example.weights)
    enough = [path for path in paths.values() if path[1] >= _ENOUGH * total]
    if example.senses <= _VAGUE:  # With no telling word, it must be there whole.
        enough = [path for path in enough if isclose(path[1], total)]
    if not enough:
        return None
    return _nearness(example, clause, *max(enough))


def _nearness(
    example: Example, clause: Sequence[Token], score: float, matched: float, places: tuple[int, ...]
) -> Nearness | None:
    total = sum(example.weights)
    if places and example.tokens[-1].text not in _SLOTS and _has_object(clause, places[-1]):
        score -= _UNEXPECTED  # "Which charts depend on X" is not "what does X depend on".
    is_typed = any(token.text in ("TYPE", "SQL") for token in example.tokens)
    is_vague = example.senses <= _VAGUE and len(places) < _MOST_VAGUE and not is_typed
    articles = (t for t in example.tokens if t.word == "the")  # People leave it out.
    excused = sum(_GRAMMAR for t in articles if not any(_fits(t, clause[at]) for at in places))
    is_change = "operation" in example.intent.step and example.tokens[-1].text == "X"
    if is_change and len(clause) - 1 in places:  # "Ok to drop?" has named its subject already.
        excused += _SLOTS["X"]
    is_loose = not isclose(matched + excused, total)
    score -= _MISSING * (total - matched)
    near = Nearness(example.intent, score, places, is_vague=is_vague, is_loose=is_loose)
    return near if score > 0 else None


def _has_object(clause: Sequence[Token], verb: int) -> bool:
    following = (token for token in clause[verb + 1 :] if token.word not in ("the", "our"))
    return any(token.is_content or token.word in PRONOUNS for token in islice(following, 1))


def _closeness(clause: Sequence[Token], last: int, place: int) -> float:
    if last < 0:
        return 0
    if place == last + 1:
        return _ADJACENT
    between = clause[last + 1 : place]
    return -_SKIPPED * sum(
        t.kind == "word" and (t.is_content or t.word in NEGATIONS) for t in between
    )
