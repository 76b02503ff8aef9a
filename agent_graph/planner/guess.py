"""The likeliest intents of a goal that has no example in it, by its keywords and its meaning."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import mean
from typing import Final

from agent_graph.planner.examples import Examples
from agent_graph.planner.intents import Intent
from agent_graph.planner.meaning import Meaning
from agent_graph.planner.tokens import Token

_NEAREST: Final = 3
_PER_COSINE: Final = 12
"""Puts likeness of meaning on the scale of keywords."""
_UNRELATED: Final = 0.3
"""The cosine of two short sentences that have nothing to do with each other."""


def likeliest(
    unnamed: Sequence[Token], examples: Examples, meaning: Meaning
) -> list[tuple[Intent, float]]:
    """Return every intent with its score, best first. The goal's names are given as `X`."""
    scores = examples.by_keywords(unnamed)
    known = [each for each in examples.all if each.intent in scores]
    cosines = meaning.similarities(_sentence(unnamed), [_sentence(each.tokens) for each in known])
    by_intent = defaultdict(list)
    for example, cosine in zip(known, cosines or (), strict=False):
        by_intent[example.intent].append(cosine)
    for intent, own in by_intent.items():
        scores[intent] += _PER_COSINE * (mean(sorted(own)[-_NEAREST:]) - _UNRELATED)
    return sorted(scores.items(), key=lambda pair: -pair[1])


def _sentence(tokens: Sequence[Token]) -> str:
    words = {"X": "it", "N": "50", "TYPE": "integer"}
    return " ".join(words.get(token.text, token.text.lower()) for token in tokens)
