"""What a goal probably asks for, by its keywords and its meaning rather than by an example."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import mean
from typing import Final

from agent_graph.planner.examples import Examples
from agent_graph.planner.intents import Intent
from agent_graph.planner.said import Said
from agent_graph.planner.tokens import Token
from agent_graph.planner.vocabulary import PLATFORMS, TABLE_NOUNS

_NEAREST, _CLEAR_LEAD = 3, 1.5
_PER_COSINE: Final = 12
"""Puts likeness of meaning on the scale of keywords."""
_UNRELATED: Final = 0.3
"""The cosine of two short sentences that have nothing to do with each other."""


def likeliest(said: Said, examples: Examples) -> list[tuple[Intent, float]]:
    """Return each intent that the goal could have, with its score, best first."""
    named = {place for each in said.own for place in range(each.start, each.end)}
    unnamed = [
        Token("X", "name") if place in named or token.kind == "name" else token
        for place, token in enumerate(said.tokens)
        if place not in said.mentions.qualifiers and not {place - 1, place} <= named
    ]
    scores = examples.by_keywords(unnamed)
    known = [each for each in examples.all if each.intent in scores]
    sentences = [_sentence(each.tokens) for each in known]
    cosines = said.names.meaning.similarities(_sentence(unnamed), sentences) or ()
    by_intent = defaultdict(list)
    for example, cosine in zip(known, cosines, strict=False):
        by_intent[example.intent].append(cosine)
    for intent, own in by_intent.items():
        scores[intent] += _PER_COSINE * (mean(sorted(own)[-_NEAREST:]) - _UNRELATED)
    if not said.previous or any(each.is_table or each.is_literal for each in said.own):
        scores = {each: score for each, score in scores.items() if not each.is_about_a_result}
    return sorted(scores.items(), key=lambda pair: -pair[1])


def is_disputed(said: Said, examples: Examples) -> bool:
    """Whether the request's words, all taken together, speak clearly for another intent."""
    intent = said.intent
    scores = examples.by_keywords([t for t in said.tokens if t.word not in PLATFORMS | TABLE_NOUNS])
    others = (each for each in scores if each.step != intent.step and not each.is_about_a_result)
    rival = max(scores[each] for each in others if intent.job not in each.restates)
    return not said.repeats and rival > scores[intent] + _CLEAR_LEAD


def _sentence(tokens: Sequence[Token]) -> str:
    words = {"X": "it", "N": "50", "TYPE": "integer"}
    return " ".join(words.get(token.text, token.text.lower()) for token in tokens)
