"""Search text: plain words, or after `/q` the AND, OR, NOT, brackets and `field:` of Lucene."""

import re
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase

from agent_graph.local_catalog.catalog import LocalCatalog
from agent_graph.local_catalog.search.text import WEIGHTS, Text, texts, words
from guards.core.errors import InputError

_Scorer = Callable[[Text], float]
"""Gives 0 to an entity that does not match."""

_TOKEN = re.compile(r'[()]|urn:li:\S+|(?<!\S)-|\w+:|"[^"]*"|[^\s()"+]+')
_ANY = 0.001
_WHOLE_VALUE_BOOST = 4
_MAX_TOKENS = 200
_MAX_CHARACTERS = 500
_FIELD_NAMES = {name.lower(): (name,) for name in WEIGHTS} | {
    "column": ("fieldPaths",),
    "editeddescription": ("description",),
    "editedfieldglossaryterms": ("fieldGlossaryTerms",),
    "editedfieldtags": ("fieldTags",),
    "fieldpath": ("fieldPaths",),
    "qualifiedname": ("id",),
    "tag": ("tags", "fieldTags"),
    "term": ("glossaryTerms", "fieldGlossaryTerms"),
    "title": ("name",),
}


def ranked(catalog: LocalCatalog, urns: Iterable[str], query: str | None) -> list[str]:
    """Return the entities that match, best first, and otherwise in the order given."""
    if len(query or "") > _MAX_CHARACTERS:
        raise InputError(f"the search has over {_MAX_CHARACTERS} characters: shorten it")
    query = (query or "").strip()
    is_structured = query.startswith("/q ")
    text = query.removeprefix("/q ").strip()
    if text in ("", "*"):
        return list(urns)
    if text.strip('"') in catalog.entities:
        return [urn for urn in urns if urn == text.strip('"')]
    if is_structured:
        score = _Parser(text).parse()
    else:
        score = _all_of([_phrase(each, WEIGHTS) for each in re.findall(r'"[^"]*"|[^\s+]+', text)])
    held = texts(catalog)
    scores = {urn: score(held.get(urn, {})) for urn in urns}
    return sorted((urn for urn, value in scores.items() if value), key=lambda urn: -scores[urn])


def _phrase(phrase: str, fields: Iterable[str]) -> _Scorer:
    """Match the words side by side, so that `order_id` does not find `order` and `id` apart."""
    parts = words(phrase, wildcards=True)
    if not "".join(parts).strip("*?"):
        return lambda _: _ANY
    needle = f" {' '.join(parts)} "
    pieces = [piece for piece in re.split(r"[*?]", needle) if piece]
    weights = {field: WEIGHTS[field] for field in fields}

    def strength(held: str) -> int:
        if not all(piece in held for piece in pieces):
            return 0
        values = held.split("|")
        if len(pieces) > 1:
            return any(fnmatchcase(value, f"*{needle}*") for value in values)
        return _WHOLE_VALUE_BOOST if needle in values else 1

    longest = max(pieces, key=len)

    def score(text: Text) -> float:
        total = 0.0
        for field, held in text.items():
            if longest in held and field in weights:
                total += weights[field] * strength(held)
        return total

    return score


def _all_of(scorers: list[_Scorer]) -> _Scorer:
    def score(text: Text) -> float:
        scores = [scorer(text) for scorer in scorers]
        return sum(scores) if all(scores) else 0

    return score


class _Parser:
    def __init__(self, text: str) -> None:
        self._error = InputError(f"cannot read the search `{text[:200]}`: check its brackets")
        self._tokens: list[str] = _TOKEN.findall(text)[::-1]

    def parse(self) -> _Scorer:
        if len(self._tokens) > _MAX_TOKENS:
            raise InputError(f"the search has over {_MAX_TOKENS} terms: shorten it")
        scorer = self._alternatives(tuple(WEIGHTS))
        if self._tokens:
            raise self._error
        return scorer

    def _take(self, *wanted: str) -> bool:
        return bool(self._tokens and self._tokens[-1] in wanted and self._tokens.pop())

    def _alternatives(self, fields: tuple[str, ...]) -> _Scorer:
        options = [self._conjunction(fields)]
        while self._take("OR", "||"):
            options.append(self._conjunction(fields))
        return lambda text: sum(option(text) for option in options)

    def _conjunction(self, fields: tuple[str, ...]) -> _Scorer:
        terms = [self._term(fields)]
        while self._tokens and self._tokens[-1] not in ("OR", "||", ")"):
            self._take("AND", "&&")
            terms.append(self._term(fields))
        return _all_of(terms)

    def _term(self, fields: tuple[str, ...]) -> _Scorer:
        if self._take("NOT", "-"):
            unwanted = self._term(fields)
            return lambda text: 0 if unwanted(text) else _ANY
        if self._take("("):
            inner = self._alternatives(fields)
            if not self._take(")"):
                raise self._error
            return inner
        if not self._tokens or self._tokens[-1] == ")":
            raise self._error
        token = self._tokens.pop()
        if token.endswith(":"):
            # Like the real index, a field that does not exist matches nothing.
            return self._term(_FIELD_NAMES.get(token[:-1].lower(), ()))
        return _phrase(token.split(":", 3)[-1] if token.startswith("urn:li:") else token, fields)
