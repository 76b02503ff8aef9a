"""How near some words are to each intent's examples, and which of them stand where slots do.

Each word, and each pair of words, counts for the intents whose examples use it. `make wording`
learns how much from the examples, and keeps that in `weights.json.zst`.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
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
_NAMES: Final = ("NAME", "TITLE", "TABLE", "COLUMN", "ASSET", "LOOSE")
_UNTELLING: Final = ("the", "a", "an", "please", "pls", ",", ".", "!")
_NO_SLOT: Final = ("place", "number", "sql", "path")
_AFTER_AN_ITEM: Final = (",", ".", "?", "to", "from", "in", "on")
_NO_FRAME: Final = {"the", "a", "UNKNOWN", "PLACE"}
_REACH, _FRAMING, _TELLING = 5, 60, 100
_SHARPNESS: Final = 0.06
"""Turns weights, which are in hundredths, into odds."""
_UNLIKE: Final = -25
"""A clause that scores less for every intent is like no example, and asks for nothing."""

Features = dict[str, float]
Counts = dict[str, int]
"""By stem: how many examples have it."""
Weights = dict[str, dict[str, int]]
"""By feature, then by intent or role."""


@dataclass(frozen=True)
class Wording:
    intents: Weights
    roles: Weights
    counts: Counts
    words: list[str]
    """Those that a misspelt word may be taken for, commonest first."""
    examples: str
    """The digest of the examples that it was learnt from."""

    def odds(self, tokens: Sequence[Token]) -> dict[str, float]:
        """Return each intent's odds of being what the tokens ask for."""
        scores = _scores(self.intents, intent_features(tokens, self.counts))
        scores["background"] = max(scores["background"], _UNLIKE)
        return {name: exp(_SHARPNESS * score) for name, score in scores.items()}

    def mark_roles(self, tokens: Sequence[Token], intent: str = "") -> None:
        for token, features in zip(tokens, role_features(tokens, self.counts, intent), strict=True):
            scores = _scores(self.roles, features)
            token.role = max(self._possible_roles(token), key=scores.__getitem__)

    def _possible_roles(self, token: Token) -> tuple[Role, ...]:
        before = token.before  # In "not that column, but this one", the first is not meant.
        if token.is_grammar or before.word == "not" or token.shape in _NO_SLOT:
            return ("wording",)
        is_listed = before.word == "and" and before.before.role != "wording"
        is_an_item = is_listed and (not token.after.text or token.after.word in _AFTER_AN_ITEM)
        is_english = token.shape in ("word", "title") or self.is_common(token)
        roles: tuple[Role, ...] = ("table", "column", "value", "text")
        if re.fullmatch(TYPE, token.word):
            roles, is_english = (*roles, "type"), token.word in TYPES_IN_ENGLISH
        is_free = is_english and (self.is_common(token, 40) or not is_an_item)
        return (*roles, "wording") if is_free else roles

    def nearly(self, token: Token) -> str | None:
        """The common word, if any, that an unknown one is a slip of the fingers away from."""
        if token.shape != "word" or len(token.word) < 4 or self.is_common(token, 1):
            return None
        found = process.extractOne(token.word, self.words, scorer=OSA.distance, score_cutoff=1)
        # Many short words are one letter apart, so there only a swap of two letters counts.
        is_slip = found and (len(token.word) > 4 or sorted(found[0]) == sorted(token.word))
        return found[0] if found and is_slip else None

    def speaks_for(self, token: Token, intent: str) -> bool:
        return self.intents.get(stem(token.word), {}).get(intent, 0) > _TELLING

    def is_common(self, token: Token, least: int = 20) -> bool:
        return token.is_grammar or self.counts.get(stem(token.word), 0) >= least


@cache
def learnt_wording() -> Wording:
    return Wording(**orjson.loads(zstandard.decompress(WEIGHTS.read_bytes())))


def intent_features(tokens: Sequence[Token], known: Counts) -> Features:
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


def role_features(tokens: Sequence[Token], counts: Counts, intent: str) -> Iterator[Features]:
    """For each token: its shape and word, the words before it (`<`) and after it (`>`), the nearest
    common ones (`[`, `]`), and the kinds of name further off. The roles before it must be set."""
    symbols = ["^", "^", *(_symbol(each, counts, is_slot=True) for each in tokens), "$", "$"]
    rare = {each for each in symbols if counts.get(each, _FRAMING) < _FRAMING} | _NO_FRAME
    for place, token in enumerate(tokens):
        far_before, before, own, after, far_after = symbols[place : place + 5]
        earlier = [each for each in symbols[: place + 2] if each not in rare]
        later = [each for each in symbols[place + 3 :] if each not in rare]
        word = _symbol(token, counts, is_slot=False)
        shape = "rare" if own in rare else token.shape if token.word else f"only {token.shape}"
        roles = [each.role for each in tokens[:place]]
        near = [f"<{before}", f">{after}", f"[{earlier[-1]}", f"]{later[0]}", f"<{roles[-1:]}"]
        far = [f"<{far_before} {before}", f">{after} {far_after}", f"<{roles[-2:-1]} {before}"]
        far += [f"[{earlier[-2:]}", f"]{later[:2]}", *(f"({role}" for role in set(roles))]
        far += [f"){each}" for each in set(later) if each.isupper()]
        features = {"=", f"={word}", f"{shape}={word}", f"{before}_{after}", f"{near[2:4]}"}
        features.update(f"{kind}{each}" for kind in ("", own, shape) for each in ("", *near, *far))
        features.update(f"{intent}:{each}" for each in (own, shape, word, *near) if intent)
        yield dict.fromkeys(features, 0.2)


def _symbol(token: Token, known: Counts, *, is_slot: bool) -> str:
    """A word's stem or, for what fills a slot, its shape."""
    is_english = token.shape in ("word", "mark") or not (is_slot or token.shape == "place")
    if not (token.word and is_english):
        return "LOOSE" if token.is_loose else token.shape.upper()
    return stem(token.word) if stem(token.word) in known else "UNKNOWN"


def _scores(weights: Weights, features: Features) -> dict[str, float]:
    scores: dict[str, float] = defaultdict(float)
    for feature, value in sorted(features.items()):
        for label, weight in weights.get(feature, {}).items():
            scores[label] += value * weight
    return scores
