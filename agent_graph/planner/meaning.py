"""Which texts are nearest in meaning to a phrase: by a small local model, or else by keywords.

What it finds is offered or shown, and never judged unasked. The model's ranking is recorded, so a
replay needs no model.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from math import fsum, log

from agent_graph.planner.tables import LogicalTable
from agent_graph.planner.vocabulary import GRAMMAR, stem
from guards.core.words import words_of

_ALIKE, _OF_THE_BEST = 0.35, 0.75


@dataclass(frozen=True)
class Meaning:
    similarities: Callable[[str, list[str]], list[float] | None] = lambda *_: None
    """Gives the phrase's cosine with each text, or None if there is no model."""

    def nearest(self, phrase: str, texts: Mapping[str, str], most: int = 3) -> list[str]:
        """Return the keys of the nearest texts, best first. None need be near."""
        scores = self.similarities(phrase, list(texts.values())) if texts else None
        least = 1e-9 if scores is None else _ALIKE
        scores = scores or _by_keywords(phrase, list(texts.values()))
        least = max(least, _OF_THE_BEST * max(scores, default=0))
        ranked = sorted(zip(scores, texts, strict=True), key=lambda pair: -pair[0])
        return [key for score, key in ranked[:most] if score >= least]


def table_text(table: LogicalTable) -> str:
    return _text(table.members[0].name, [*(m.description for m in table.members), *table.columns])


def column_texts(table: LogicalTable) -> dict[str, str]:
    texts = {}
    for name in table.columns:
        columns = filter(None, (member.column(name) for member in table.members))
        about = (part for c in columns for part in (c.description, *(x.name for x in c.labels)))
        texts[name] = _text(name, about)
    return texts


def _text(name: str, about: Iterable[str]) -> str:
    return f"{' '.join(words_of(name))}: {' '.join(dict.fromkeys(about))}"[:300]


def _by_keywords(phrase: str, texts: list[str]) -> list[float]:
    """A word counts for more the rarer it is, and twice in the name before a colon."""
    wanted = _stems(phrase)
    found = [[w for part in (t, t.partition(":")[0]) for w in wanted & _stems(part)] for t in texts]
    holders = Counter(word for words in found for word in set(words))
    return [fsum(log(1 + len(texts) / holders[word]) for word in words) for words in found]


def _stems(text: str) -> set[str]:
    return {stem(word) for word in words_of(text) if word not in GRAMMAR}
