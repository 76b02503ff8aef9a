"""Where a goal's wording is unsure, its meaning."""

from math import log
from statistics import mean
from typing import Final

from agent_graph.planner.asked import Asked
from agent_graph.planner.clauses import Clause
from agent_graph.planner.meaning import Meaning

WORTH_OFFERING: Final = 0.2
_PER_COSINE: Final = 20
"""Puts likeness of meaning on the scale of a chance's logarithm."""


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
