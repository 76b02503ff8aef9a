"""Which declared example a clause is nearest to. No catalog is needed for that."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Final

import snowballstemmer
from rapidfuzz import process
from rapidfuzz.distance import OSA

from agent_graph.planner.intents import Intent
from agent_graph.planner.tokens import Token, tidied, tokens_of
from agent_graph.planner.vocabulary import NEGATIONS, PRONOUNS

_SLOTS: Final = {"X": 0.2, "N": 0.5, "TYPE": 1.0, "SQL": 2.0}
_GRAMMAR: Final = 0.3
"""The weight of a word such as `the`, where any other word weighs 1."""
_ENOUGH: Final = 0.74
"""The share of an example's weight that a clause must have, in the example's order."""
_REACH: Final = 9
_SKIPPED, _ADJACENT, _SAME_FORM = 0.12, 0.15, 0.1
_SHORTEST_SLIP: Final = 4


@dataclass(frozen=True, slots=True)
class Example:
    intent: Intent
    tokens: tuple[Token, ...]
    weights: tuple[float, ...]
    stems: frozenset[str]
    """Of the words that a clause cannot lack."""


@dataclass(frozen=True, slots=True)
class Nearness:
    intent: Intent
    score: float
    places: tuple[int, ...]
    """Of the clause's tokens that are the example's own words."""
    is_guess: bool = False
    """It rests on a corrected spelling, or on likeness of meaning."""


class Examples:
    def __init__(self, intents: Iterable[Intent]) -> None:
        self.all = [_example(i, text) for i in intents for text in i.examples.split("|") if text]
        self._words = sorted({t.word for each in self.all for t in each.tokens if t.is_content})

    def near(self, clause: Sequence[Token]) -> list[Nearness]:
        """Return each intent that has an example in the clause, the nearest first."""
        stems = {stem(token.word) for token in clause}
        best: dict[Intent, Nearness] = {}
        for example in (each for each in self.all if each.stems <= stems):
            found = _aligned(example, clause)
            if (
                found
                and found.score > best.get(example.intent, Nearness(found.intent, 0, ())).score
            ):
                best[example.intent] = found
        return sorted(best.values(), key=lambda each: -each.score)

    def respelt(self, clause: Sequence[Token]) -> list[Token]:
        """Put right each word that is one slip of the fingers away from an example's."""
        return [self._respelt(token) for token in clause]

    def _respelt(self, token: Token) -> Token:
        if not token.is_content or len(token.word) < _SHORTEST_SLIP:
            return token
        found = process.extractOne(token.word, self._words, scorer=OSA.distance, score_cutoff=1)
        return Token(found[0], "word", token.start) if found else token


@lru_cache(maxsize=20_000)
def stem(word: str) -> str:
    return str(_stemmer().stemWord(word))


@cache
def _stemmer() -> snowballstemmer.EnglishStemmer:
    return snowballstemmer.EnglishStemmer()


def _example(intent: Intent, text: str) -> Example:
    tokens = tuple(tokens_of(tidied(text)))
    weights = tuple(_SLOTS.get(t.text, _GRAMMAR if _is_light(t) else 1.0) for t in tokens)
    words = (t for t in tokens if t.text not in _SLOTS and not _is_light(t))
    return Example(intent, tokens, weights, frozenset(stem(token.word) for token in words))


def _is_light(token: Token) -> bool:
    return token.is_grammar and token.text != "->"


def _fits(wanted: Token, token: Token) -> bool:
    if wanted.text == "X":
        return token.word in PRONOUNS or (token.kind not in ("mark", "sql") and token.is_content)
    if wanted.text == "N":
        return token.text[0].isdigit()
    if wanted.text in _SLOTS:
        return token.kind == wanted.text.lower()
    if {wanted.word, token.word} == {"is", "'s"}:
        return True
    return bool(token.word) and stem(wanted.word) == stem(token.word)


def _aligned(example: Example, clause: Sequence[Token]) -> Nearness | None:
    """Find the example's words in order, as close together as may be."""
    # By the last place matched: the score, the weight matched, and the places of its own words.
    paths: dict[int, tuple[float, float, tuple[int, ...]]] = {-1: (0, 0, ())}
    for wanted, weight in zip(example.tokens, example.weights, strict=True):
        extended = dict(paths) if weight < 1 else {}
        for place in (at for at, token in enumerate(clause) if _fits(wanted, token)):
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
    if not example.stems:  # With no telling word, it must be there whole.
        enough = [path for path in enough if path[1] >= total - 1e-9]
    if not enough:
        return None
    score, matched, places = max(enough)
    return Nearness(example.intent, score - (total - matched), places)


def _closeness(clause: Sequence[Token], last: int, place: int) -> float:
    if last < 0:
        return 0
    if place == last + 1:
        return _ADJACENT
    between = clause[last + 1 : place]
    return -_SKIPPED * sum(
        t.kind == "word" and (t.is_content or t.word in NEGATIONS) for t in between
    )
