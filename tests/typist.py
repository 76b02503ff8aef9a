"""The jobs' examples as people might type them, for `learn_wording` to learn from.

Each is typed several times: with names that the catalog has or lacks, with words that no example
has, with other words for the same thing, and with an aside beside it.
"""

from collections import Counter
from functools import cache
from itertools import pairwise
from random import Random

from agent_graph.jobs import offline_planner
from agent_graph.planner.intents import AGAIN, BACKGROUND, NO_REQUEST, REFUSAL, Intent
from agent_graph.planner.tokens import Token, tidied, tokens_of
from agent_graph.planner.vocabulary import ENVIRONMENTS, PLATFORMS, TYPES_IN_ENGLISH, stem

VERDICT = Intent("verdict")
"""An aside that only asks for a change's verdict: "is that safe?"."""
INTENTS = (*offline_planner().intents, AGAIN, VERDICT, *NO_REQUEST)
ROUNDS = 5
UNHEARD = "zzz"
# For each slot: its role, and what may fill it. `?` is a word that no example has, `!` one that
# some example has, and a word in capitals is a token of that shape.
SLOTS = {
    "TABLE": ("table", "TABLE, " * 20 + "NAME, NAME, ?, ?, ? ?, !, ASSET"),
    "COLUMN": ("column", "COLUMN, " * 20 + "NAME, NAME, ?, ? ?, ? !, ! ?, ! !, !"),
    "ASSET": ("table", "ASSET, ASSET, ASSET, TABLE, ?, !, ? !"),
    "NAME": ("value", "NAME, " * 8 + "?, ?, !, !, COLUMN, TABLE"),
    "PERSON": ("value", "?, ?, !, TITLE, TITLE TITLE, TITLE TITLE, ? ?, ? team, ! ! team, ! !"),
    "TAG": ("value", "NAME, ?, !, pii, pii, TITLE, TITLE TITLE, ? !"),
    "TEXT": ("text", "?, !, ? ?, ? !, ! ?, COLUMN, TABLE, TABLE ?, ! COLUMN, ? per ?, ? of ! ?"),
    "TYPE": ("type", "bigint, char(9), int, bool, uuid, date, date, text, number, string, double"),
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
    "TYPE": "a TYPE",
}
ONLY_NAMES = "TABLE, COLUMN, COLUMN in TABLE, on TABLE, table TABLE, the COLUMN field, ASSET, NAME"
BEFORE_AN_ASIDE = (",", ",", ".", ".", "?", "-", ":", ", so", "but", "because", "since", "and", "")
NOT_TO = "do not, never, we will not, no need to, we decided not to, we are not going to"
SYNONYMS = (
    "drop remove delete, column col field attribute, columns cols fields attributes, table dataset"
    ", tables datasets assets models, dashboard report chart, dashboards reports charts, i we"
    ", rows records, show list give, need want, uses reads consumes, use read consume, can could"
    ", using reading consuming, wrong off odd weird broken, fake dummy mock synthetic sample"
    ", which what, anyone anybody someone, safe ok fine, calculated computed derived, in on"
    ", duplicates dupes, nulls blanks, affected impacted hit, tell notify warn"
)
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
            yield self._typed(pieces_of(self._one_of(ONLY_NAMES))), BACKGROUND
        for intent in INTENTS:
            for text, example in zip(intent.examples, self._examples[intent], strict=True):
                self._random.seed(text)  # So that a new example changes no other's forms.
                is_short = len(example) <= 4 and intent is not BACKGROUND  # It has little to go by.
                for _ in range(ROUNDS * (3 if is_short else 1)):
                    yield from self._forms(example, intent)

    def happens(self, share):
        return self._random.random() < share

    def _one_of(self, choices):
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
            yield [*pieces_of(self._one_of(NOT_TO)), *tokens], REFUSAL

    def _with_an_aside(self, tokens, intent):
        kind = VERDICT if intent.job in ("change", "incident") and self.happens(0.5) else BACKGROUND
        aside = self._typed(self._one_of(self._examples[kind]))
        if kind is VERDICT and self.happens(0.25):
            return [*aside, *pieces_of(self._one_of("if, if we, if i, when")), *tokens]
        first, second = (tokens, aside) if kind is VERDICT or self.happens(0.5) else (aside, tokens)
        return [*first, *pieces_of(self._one_of(BEFORE_AN_ASIDE)), *second]

    def _typed(self, example):
        spelt, tokens = [piece.text for piece in example], []
        for before, piece in zip(["", *spelt], example, strict=False):
            may_grow = piece.text in LONGER and before not in ("the", "a", "column", "table")
            share = 0.15 if piece.text == "COLUMN" and "TABLE" in spelt else 0.45
            is_longer = may_grow and self.happens(share)
            for each in pieces_of(self._one_of(LONGER[piece.text])) if is_longer else [piece]:
                tokens += self._filled(each) if each.text in SLOTS else self._worded(each)
            if self.happens(0.015):
                tokens += pieces_of(self._one_of([UNHEARD, self._one_of(self._names)]))
            if self.happens(0.001):
                tokens += pieces_of(self._one_of(sorted(TYPES_IN_ENGLISH)))
        return tokens

    def _worded(self, piece):
        if piece.word in PLATFORMS or piece.word in ENVIRONMENTS:
            return [Token("", "place")]
        if piece.word in OTHER_WORDS and self.happens(0.3):
            return pieces_of(self._one_of(OTHER_WORDS[piece.word]))
        if piece.shape != "word" or piece.is_grammar:
            return [piece]
        if self.happens(0.2 / (1 + self.stems[stem(piece.word)])):
            return pieces_of(UNHEARD)
        is_a_name_too = self.happens(0.006)
        return [Token("", self._one_of("table, column"), piece.word) if is_a_name_too else piece]

    def _filled(self, slot):
        role, fillers = SLOTS[slot.text]
        return [self._filler(each, role) for each in self._one_of(fillers).split()]

    def _filler(self, filler, role):
        if filler in ("?", "!"):
            word = self._one_of(self._names) if filler == "!" else UNHEARD
            return Token("", "word", word, role=role)
        if not filler.isupper():
            [piece] = pieces_of(filler)
            return Token(filler, piece.shape, piece.word, role=role)
        if filler == "TITLE" or (filler in ("TABLE", "COLUMN") and self.happens(0.5)):
            word = self._one_of(self._names) if self.happens(0.6) else UNHEARD
            return Token("", filler.lower(), word, role=role)
        return Token("", filler.lower(), role=role)
