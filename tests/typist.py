"""The jobs' examples as people might type them, for `learn_wording` to learn from.

Each is typed several times: with names that the catalog has or lacks, with words that no example
has, with other words for the same thing, and with an aside beside it.
"""

from collections import Counter
from functools import cache
from itertools import pairwise
from pathlib import Path
from random import Random

import yaml

from agent_graph.jobs import offline_planner
from agent_graph.planner.intents import AGAIN, BACKGROUND, NO_REQUEST, REFUSAL, Intent
from agent_graph.planner.places import KNOWN_PLACES, place_named
from agent_graph.planner.tokens import Token, tidied, tokens_of
from agent_graph.planner.vocabulary import (
    TYPES_IN_ENGLISH,
    stem,
    word_set,
)

VERDICT = Intent("verdict")
"""An aside that only asks for a change's verdict: "is that safe?"."""
INTENTS = (*offline_planner().intents, AGAIN, VERDICT, *NO_REQUEST)
ROUNDS = 5
UNHEARD = "zzz"
SLOT_WORDS = yaml.safe_load(Path(__file__).with_name("slot_words.yaml").read_text("utf-8"))
_TYPES = "bigint, char(9), int, bool, uuid, date, date, text, number, string, double"
_PLAIN_WORDS = "?, ?, !, ! !, ? !, ! ?, *, *, *, *"
_NEAR_TABLES = "LOOSE, LOOSE, LOOSE ?, LOOSE !, ? TABLE, ? !"
# For each slot: its role, and what may fill it. `*` stands for some of the slot's own words, `?`
# for a word that no example has, `!` for one that some example has, and capitals for that shape.
# `LOOSE` is the singular of a table.
SLOTS = {
    "TABLE": ("table", "TABLE, " * 24 + "NAME, " * 3 + f"?, ?, !, *, *, ASSET, {_NEAR_TABLES}"),
    "COLUMN": ("column", "COLUMN, " * 22 + "NAME, " * 3 + f"? COLUMN, LOOSE ?, {_PLAIN_WORDS}"),
    "ASSET": ("table", "ASSET, ASSET, ASSET, TABLE, ?, !, ? !"),
    "NAME": ("value", "NAME, " * 8 + "?, *, *, !, !, !, COLUMN, COLUMN, TABLE"),
    "PERSON": ("value", f"TITLE, TITLE TITLE, ? team, ! team, TABLE team, {_PLAIN_WORDS}"),
    "TAG": ("value", "NAME, ?, !, *, *, *, pii, sensitive, TITLE, TITLE TITLE"),
    "TEXT": ("text", "*, " * 6 + "?, COLUMN, TABLE, LOOSE ?, ! COLUMN, ! LOOSE, ? TABLE, TITLE"),
    "TYPE": ("type", _TYPES),
    "SCHEMA": ("table", "?, ?, !, !, NAME"),
    "OLD": ("text", _TYPES),
    "PLATFORM": ("wording", "PLACE"),
    "N": ("wording", "NUMBER"),
    "PATH": ("wording", "PATH"),
    "SQL": ("wording", "SQL"),
}  # fmt: skip
LONGER = {
    "TABLE": "the TABLE, the TABLE table, PLATFORM TABLE, PLATFORM TABLE, the PLATFORM TABLE table"
    ", TABLE in PLATFORM, TABLE on PLATFORM, the TABLE model, it, that table, TABLE and TABLE",
    "COLUMN": "COLUMN in TABLE, COLUMN on TABLE, COLUMN from TABLE, the COLUMN of TABLE, it"
    ", the COLUMN field on TABLE, the COLUMN column in PLATFORM TABLE, the COLUMN, TABLE COLUMN"
    ", COLUMN in PLATFORM TABLE, COLUMN and COLUMN, PLATFORM COLUMN",
    "ASSET": "the ASSET, the ASSET dashboard, the ASSET chart, the ASSET report in PLATFORM",
    "TYPE": "a TYPE, a TYPE, a TYPE, a real TYPE, a plain TYPE, type TYPE",
}
ONLY_NAMES = "TABLE, COLUMN, COLUMN in TABLE, on TABLE, table TABLE, the COLUMN field, ASSET, NAME"
BEFORE_AN_ASIDE = (",", ",", ".", ".", "?", "-", ":", ", so", "but", "because", "since", "and", "")
BEFORE_A_REQUEST = ("and", "and", "and", ", and", ",", "then", ", then", "and also", "?", ".")
NOT_TO = "do not, never, we will not, no need to, we decided not to, we are not going to"
SYNONYMS = (
    "drop remove delete, column col field attribute, columns cols fields attributes, table dataset"
    ", tables datasets assets models, dashboard report chart, dashboards reports charts, i we"
    ", rows records, show list give, need want, uses reads consumes, use read consume, can could"
    ", using reading consuming, wrong off odd weird broken, fake dummy mock synthetic sample"
    ", which what, anyone anybody someone, safe ok fine, calculated computed derived, in on"
    ", duplicates dupes, nulls blanks, affected impacted hit, tell notify warn"
)
OFTEN_NAMES = word_set("""
    type name owner status description value values source count tag tags tests reports jobs users
    customers events changes issues notes message data schema
    """)
OTHER_WORDS = {word: line.split() for line in SYNONYMS.split(", ") for word in line.split()}


@cache
def pieces_of(example):
    return tokens_of(tidied(example))


class Typist:
    def __init__(self):
        self._random = Random(0)
        self._examples = {intent: list(map(pieces_of, intent.examples)) for intent in INTENTS}
        pieces = [piece for own in self._examples.values() for example in own for piece in example]
        words = [piece for piece in pieces if piece.word and piece.text not in SLOTS]
        self.words = Counter(piece.word for piece in words)
        self.stems = Counter(stem(piece.word) for piece in words)
        plain = {piece for piece in words if not piece.is_grammar}
        nouns = [b.word for a, b in pairwise(pieces) if a.word in ("the", "a") and b in plain]
        self._names = [*nouns, *sorted({piece.word for piece in plain})]

    def clauses(self):
        """Yield tokens, each in its true role, with their intent."""
        for _ in range(600):
            yield self._typed(pieces_of(self.one_of(ONLY_NAMES))), BACKGROUND
        for intent in INTENTS:
            for text, example in zip(intent.examples, self._examples[intent], strict=True):
                self._random.seed(text)  # So that a new example changes no other's forms.
                is_short = len(example) <= 4 and intent is not BACKGROUND  # It has little to go by.
                for _ in range(ROUNDS * (3 if is_short else 1)):
                    yield from self._forms(example, intent)

    def joined(self, first, second):
        return [*first, *pieces_of(self.one_of(BEFORE_A_REQUEST)), *second]

    def happens(self, share):
        return self._random.random() < share

    def one_of(self, choices):
        return self._random.choice(choices.split(", ") if isinstance(choices, str) else choices)

    def _forms(self, example, intent):
        tokens, label = self._typed(example), BACKGROUND if intent is VERDICT else intent
        if self.happens(0.03 if intent.job in ("incident", "investigation") else 0.3):
            tokens += pieces_of("?")
        yield tokens, label
        if intent is not AGAIN and self.happens(0.6):
            yield self._with_an_aside(self._typed(example), intent), label
        is_an_order = example[0].text not in SLOTS and not example[0].is_grammar
        if is_an_order and intent.step and not intent.only_reads and self.happens(0.15):
            yield [*pieces_of(self.one_of(NOT_TO)), *tokens], REFUSAL

    def _with_an_aside(self, tokens, intent):
        kind = VERDICT if intent.job in ("change", "incident") and self.happens(0.5) else BACKGROUND
        aside = self._typed(self.one_of(self._examples[kind]))
        if kind is VERDICT and self.happens(0.25):
            return [*aside, *pieces_of(self.one_of("if, if we, if i, when")), *tokens]
        first, second = (tokens, aside) if kind is VERDICT or self.happens(0.5) else (aside, tokens)
        return [*first, *pieces_of(self.one_of(BEFORE_AN_ASIDE)), *second]

    def _typed(self, example):
        spelt, tokens = [piece.text for piece in example], []
        for before, piece in zip(["", *spelt], example, strict=False):
            may_grow = piece.text in LONGER and before not in ("the", "a", "column", "table")
            share = 0.15 if piece.text == "COLUMN" and "TABLE" in spelt else 0.45
            is_longer = may_grow and self.happens(share)
            for each in pieces_of(self.one_of(LONGER[piece.text])) if is_longer else [piece]:
                tokens += self._filled(each) if each.text in SLOTS else self._worded(each)
            if self.happens(0.015):
                tokens += pieces_of(self.one_of([UNHEARD, self.one_of(self._names)]))
            if self.happens(0.001):
                tokens += pieces_of(self.one_of(sorted(TYPES_IN_ENGLISH)))
        return tokens

    def _worded(self, piece):
        if place_named(piece.word) in KNOWN_PLACES:
            return [Token("", "place")]
        if piece.word in OTHER_WORDS and self.happens(0.3):
            return pieces_of(self.one_of(OTHER_WORDS[piece.word]))
        if piece.shape != "word" or piece.is_grammar:
            return [piece]
        if self.happens(0.2 / (1 + self.stems[stem(piece.word)])):
            return pieces_of(UNHEARD)
        is_a_name_too = self.happens(0.1 if piece.word in OFTEN_NAMES else 0.006)
        return [Token("", self.one_of("table, column"), piece.word) if is_a_name_too else piece]

    def _filled(self, slot):
        role, fillers = SLOTS[slot.text]
        if (chosen := self.one_of(fillers)) == "*":
            pieces = pieces_of(self.one_of(SLOT_WORDS[slot.text]))
            return [p if p.is_grammar else Token("", p.shape, p.word, role=role) for p in pieces]
        return [self._filler(each, role) for each in chosen.split()]

    def _filler(self, filler, role):
        if filler in ("?", "!"):
            word = self.one_of(self._names) if filler == "!" else UNHEARD
            return Token("", "word", word, role=role)
        if not filler.isupper():
            [piece] = pieces_of(filler)
            return Token(filler, piece.shape, piece.word, role=role)
        if filler == "LOOSE":
            return Token("", "table", self.one_of(self._names), role=role, is_loose=True)
        if filler == "TITLE" or (filler in ("TABLE", "COLUMN") and self.happens(0.5)):
            words = sorted(OFTEN_NAMES) if self.happens(0.2) else self._names
            word = self.one_of(words) if self.happens(0.6) else UNHEARD
            return Token("", filler.lower(), word, role=role)
        return Token("", filler.lower(), role=role)
