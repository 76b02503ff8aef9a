"""How near some words are to each intent's examples, and which of them stand where slots do.

Each word, and each pair of words, counts for the intents whose examples use it. `make wording`
learns how much from the examples alone, and keeps that in `weights.json.zst`.
"""

import re
from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise, zip_longest
from math import exp, hypot
from pathlib import Path
from typing import Final

import orjson
import zstandard
from rapidfuzz import process
from rapidfuzz.distance import OSA

from agent_graph.planner.tokens import Role, Token
from agent_graph.planner.vocabulary import TYPE, TYPES_IN_ENGLISH, stem

WEIGHTS: Final = Path(__file__).with_name("weights.json.zst")
_NAMES: Final = ("NAME", "TITLE", "TABLE", "COLUMN", "ASSET")
_UNTELLING: Final = ("the", "a", "an", "please", "pls", ",", ".", "!")
_REACH: Final = 5
_SHARPNESS: Final = 0.06
"""Turns weights, which are in hundredths, into odds."""
_UNLIKE: Final = -25
"""A clause that scores less for every intent is like no example, and asks for nothing."""

Features = dict[str, float]
Weights = dict[str, dict[str, int]]
"""By feature, then by intent or role."""


@dataclass(frozen=True)
class Wording:
    intents: Weights
    roles: Weights
    counts: dict[str, int]
    """By stem: how many examples have it."""
    words: list[str]
    """Those that a misspelt word may be taken for, commonest first."""
    examples: str
    """The digest of the examples that it was learnt from."""

    def chances(self, tokens: Sequence[Token]) -> dict[str, float]:
        """Return each intent's chance of being what the tokens ask for."""
        scores = _scores(self.intents, intent_features(tokens, self.counts))
        scores["background"] = max(scores["background"], _UNLIKE)
        odds = {name: exp(_SHARPNESS * score) for name, score in scores.items()}
        total = sum(odds.values())
        return {name: each / total for name, each in odds.items()}

    def mark_roles(self, tokens: Sequence[Token], intent: str = "") -> None:
        for token, features in zip(tokens, role_features(tokens, self.counts, intent), strict=True):
            scores = _scores(self.roles, features)
            token.role = max(self._possible_roles(token), key=scores.__getitem__)
            token.as_value = scores["value"]

    def _possible_roles(self, token: Token) -> tuple[Role, ...]:
        if token.is_grammar or token.shape in ("place", "number", "sql", "path"):
            return ("wording",)
        is_english = token.shape in ("word", "title") or self.is_common(token)
        roles: tuple[Role, ...] = ("table", "column", "value", "text")
        if re.fullmatch(TYPE, token.word):
            roles, is_english = (*roles, "type"), token.word in TYPES_IN_ENGLISH
        return (*roles, "wording") if is_english else roles

    def nearly(self, token: Token) -> str | None:
        """The common word, if any, that an unknown one is a slip of the fingers away from."""
        if token.shape != "word" or len(token.word) < 4 or self.knows(token):
            return None
        found = process.extractOne(token.word, self.words, scorer=OSA.distance, score_cutoff=1)
        # Many short words are one letter apart, so there only a swap of two letters counts.
        is_slip = found and (len(token.word) > 4 or sorted(found[0]) == sorted(token.word))
        return found[0] if found and is_slip else None

    def knows(self, token: Token) -> bool:
        return stem(token.word) in self.counts

    def speaks_for(self, token: Token, intent: str) -> bool:
        return self.intents.get(stem(token.word), {}).get(intent, 0) > 0

    def is_common(self, token: Token, least: int = 20) -> bool:
        return token.is_grammar or self.counts.get(stem(token.word), 0) >= least


@cache
def learnt_wording() -> Wording:
    return Wording(**orjson.loads(zstandard.decompress(WEIGHTS.read_bytes())))


def intent_features(tokens: Sequence[Token], known: Container[str]) -> Features:
    """Each stem, each word as spelt (`=drops`), neighbours (`a b`), and words nearby (`a~b`)."""
    telling = [
        token
        for token, after in zip_longest(tokens, tokens[1:])
        if token.word not in _UNTELLING and not (token.shape == "place" and after and after.tables)
    ]
    symbols = [_symbol(each, known, is_slot=each.role != "wording") for each in telling]
    spelt = (t.word for t, symbol in zip(telling, symbols, strict=True) if symbol.islower())
    general = ["NAME" if symbol in _NAMES else symbol for symbol in symbols]
    features = dict.fromkeys(symbols, 2.0) | {f"={word}": 1.0 for word in ("", *spelt)}
    for sequence in (symbols, general):
        features |= {f"{first} {second}": 1 for first, second in pairwise(["^", *sequence, "$"])}
    for place, first in enumerate(general):
        features |= {f"{first}~{later}": 0.6 for later in general[place + 1 :][:_REACH]}
    length = hypot(*features.values())
    return {name: value / length for name, value in features.items()}


def role_features(tokens: Sequence[Token], known: Container[str], intent: str) -> list[Features]:
    """For each token: its shape and word, and the two words before it (`<`) and after it (`>`)."""
    symbols = ["^", "^", *(_symbol(each, known, is_slot=True) for each in tokens), "$", "$"]
    rows = []
    for place, token in enumerate(tokens):
        far_before, before, own, after, far_after = symbols[place : place + 5]
        word = _symbol(token, known, is_slot=False)
        shape = token.shape if token.word else f"only {token.shape}"
        around = [f"<{before}", f">{after}", f"<{far_before} {before}", f">{after} {far_after}"]
        features = {"=", shape, f"={word}", f"{shape}={word}", f"{before}_{after}", *around}
        features |= {f"<<{far_before}", f">>{far_after}"}
        features.update(f"{own}{each}" for each in around)
        if intent:
            features.update(f"{intent}:{each}" for each in (own, *around[:2]))
        rows.append(dict.fromkeys(features, 0.25))
    return rows


def _symbol(token: Token, known: Container[str], *, is_slot: bool) -> str:
    """A word's stem or, for what fills a slot, its shape."""
    is_english = token.shape in ("word", "mark") or not (is_slot or token.shape == "place")
    if not (token.word and is_english):
        return token.shape.upper()
    return stem(token.word) if stem(token.word) in known else "UNKNOWN"


def _scores(weights: Weights, features: Features) -> dict[str, float]:
    scores: dict[str, float] = defaultdict(float)
    for feature, value in sorted(features.items()):
        for label, weight in weights.get(feature, {}).items():
            scores[label] += value * weight
    return scores
