"""Which of a goal's words name tables and columns of the catalog."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Final

from agent_graph.planner.names import MAX_CANDIDATES, Names
from agent_graph.planner.spelling import (
    TableNames,
    fitting_columns,
    platform_named,
    split_platform,
)
from agent_graph.planner.tables import LogicalTable, Qualifiers, in_namespace, logical_tables
from agent_graph.planner.tokens import Token
from agent_graph.planner.vocabulary import (
    ASSET_NOUNS,
    COLUMN_NOUNS,
    ENVIRONMENTS,
    PLACES,
    PLATFORMS,
    TABLE_NOUNS,
    singular,
)
from guards.core.names import leaf, segments
from guards.core.urns import entity_type, platform_of, split_field_urn

_LONGEST_NAME: Final = 7


@dataclass(slots=True)
class Mention:
    start: int
    end: int
    text: str
    tables: list[LogicalTable] = field(default_factory=list)
    """Those that it names or, for a column, those that have it."""
    column: str | None = None
    """As typed. Beside `is_table`, it is the last part of `table.column`."""
    is_table: bool = False
    is_literal: bool = False
    qualifiers: Qualifiers = field(default_factory=Qualifiers)


class Mentions:
    """Finds them once, among the tokens that the wording has not used."""

    def __init__(
        self, tokens: Sequence[Token], names: Names, earlier: list[LogicalTable], *, any_asset: bool
    ) -> None:
        self._tokens, self._names = tokens, names
        self._index = TableNames(names.hits(_search_terms(tokens), any_asset=any_asset))
        self._any_asset = any_asset
        self.all: list[Mention] = []
        self.qualifiers: dict[int, Qualifiers] = {}
        """By place: each word that says which platform, environment or schema."""
        tables = [m for span in self._spans() if (m := self._table(*span))]
        named = [table for mention in tables for table in mention.tables]
        columns = [m for span in self._spans() if (m := self._column(*span, named or earlier))]
        self._keep(sorted([*tables, *columns], key=lambda mention: self._rank(mention, tables)))
        if not any(mention.is_table for mention in self.all):
            pool = [*earlier, *self._found_tables()]
            self.all = []
            self._keep([m for span in self._spans() if (m := self._column(*span, pool))])
        self._qualify()

    def is_named(self, place: int) -> bool:
        return place in self.qualifiers or any(m.start <= place < m.end for m in self.all)

    def word(self, place: int) -> str:
        return self._tokens[place].word if 0 <= place < len(self._tokens) else ""

    def is_placed(self, start: int, end: int) -> bool:
        """Whether it stands where a table would: "in the snowflake X", "the X table"."""
        before = start - 1
        while self.word(before) in ("the", "our", "my", "'s") or _qualifier(self.word(before)):
            before -= 1
        is_marked = self.word(end) in TABLE_NOUNS | {"'s"} or self.word(start - 1) == "table"
        return is_marked or self.word(before) in PLACES - {"of"}

    def _spans(self) -> Iterator[tuple[int, int]]:
        """Every stretch that could be one name, longest first. `date of birth` is one."""
        tokens = self._tokens
        for size in range(_LONGEST_NAME, 0, -1):
            for start in range(len(tokens) - size + 1):
                own = tokens[start : start + size]
                if size > 1 and (own[0].is_grammar or own[-1].is_grammar):
                    continue
                if size > 1 and any(token.kind == "name" for token in own):
                    continue
                if not any(t.kind in ("mark", "sql") or t.is_used for t in own):
                    yield start, start + size

    def _text(self, start: int, end: int) -> str:
        return " ".join(token.text for token in self._tokens[start:end] if token.word != "'s")

    def _table(self, start: int, end: int) -> Mention | None:
        text, is_content = (
            self._text(start, end),
            any(t.is_content for t in self._tokens[start:end]),
        )
        if _qualifier(text.lower()) or not (is_content or self.word(end) in TABLE_NOUNS):
            return None
        name, column = split_field_urn(text) or (text, None)
        platform, rest = split_platform(name)
        if entity_type(name):
            tables = self._names.fitting(name, any_asset=self._any_asset)
        else:
            name, column = self._parted(rest)
            urns = self._index.exact(name) or self._index.loose(name)
            tables = logical_tables(self._of_the_kind(urns, end), self._names.discovery)
        if not tables:
            return None
        qualifiers = Qualifiers(platforms=(platform,) if platform else ())
        return Mention(start, end, name, tables, column, True, True, qualifiers)

    def _parted(self, text: str) -> tuple[str, str | None]:
        """`shop.orders.buyer.email` is a table and a nested column."""
        dots = [place for place, letter in enumerate(text) if letter == "."]
        for fits in (self._index.exact, self._index.loose) if not self._index.exact(text) else ():
            for dot in reversed(dots):
                if fits(text[:dot]):
                    return text[:dot], text[dot + 1 :]
        return text, None

    def _of_the_kind(self, urns: Sequence[str], end: int) -> list[str]:
        """A table is meant unless the goal says "dashboard" or the like, or no table fits."""
        kinds = ASSET_NOUNS.get(singular(self.word(end)), ("dataset",))
        return [urn for urn in urns if entity_type(urn) in kinds] or list(urns)

    def _column(self, start: int, end: int, tables: Sequence[LogicalTable]) -> Mention | None:
        text, first = self._text(start, end), self._tokens[start]
        is_marked = COLUMN_NOUNS & {self.word(start - 1), self.word(end)}
        is_object = self._tokens[start - 1].is_used and self.word(end) in PLACES
        if not (is_marked or is_object or any(t.is_content for t in self._tokens[start:end])):
            return None
        literal = first.kind == "name"
        having = [
            t for t in tables if fitting_columns(text, t.columns, leaf(t.urn), literal=literal)
        ]
        return Mention(start, end, text, having, text, is_literal=literal) if having else None

    def _rank(self, mention: Mention, tables: Sequence[Mention]) -> tuple[int, int, int]:
        """The longest name wins. A word that names both is the column of another table named."""
        others = [table for each in tables if each.start != mention.start for table in each.tables]
        is_anothers = "." not in mention.text and any(table in others for table in mention.tables)
        is_column = is_anothers and not self.is_placed(mention.start, mention.end)
        order = 0 if is_column else 2
        return mention.start - mention.end, 1 if mention.is_table else order, mention.start

    def _keep(self, mentions: Sequence[Mention]) -> None:
        for mention in mentions:
            if not any(self.is_named(place) for place in range(mention.start, mention.end)):
                self.all.append(mention)
        self.all.sort(key=lambda mention: mention.start)

    def _found_tables(self) -> list[LogicalTable]:
        """Search also matches columns, so its results show where one lives."""
        urns = [hit.urn for hit in self._index.hits if entity_type(hit.urn) == "dataset"]
        return logical_tables(urns[: 2 * MAX_CANDIDATES], self._names.discovery)

    def _qualify(self) -> None:
        tables = [mention for mention in self.all if mention.is_table]
        urns = [member.urn for each in tables for table in each.tables for member in table.members]
        platforms = {platform_of(urn).lower() for urn in urns}
        for place, token in enumerate(self._tokens):
            word = token.text.lower()
            if self.is_named(place) or not token.is_content:
                continue
            if qualifier := _qualifier(word):
                self.qualifiers[place] = qualifier
            elif word in platforms:
                self.qualifiers[place] = Qualifiers(platforms=(word,))
            elif any(in_namespace(urn, word) for urn in urns):
                self.qualifiers[place] = Qualifiers(namespaces=(word,))
        for mention in tables:
            mention.qualifiers = self._qualifiers_of(mention, tables)

    def _qualifiers_of(self, mention: Mention, tables: Sequence[Mention]) -> Qualifiers:
        """One just before a table is its own. One after it, or before a list, is shared."""
        before = mention.start - 1
        while before in self.qualifiers or self.word(before) in TABLE_NOUNS | {"'s"}:
            before -= 1
        own = [q for place, q in self.qualifiers.items() if before < place < mention.start]
        if not (own or mention.qualifiers):
            anothers = {t.start - 1 for t in tables if t.start > mention.start}
            shared = (place for place in self.qualifiers if place not in anothers)
            own = [self.qualifiers[p] for p in shared if self.word(p - 1) not in ("to", "into")]
        return merged([mention.qualifiers, *own])


def merged(qualifiers: Sequence[Qualifiers]) -> Qualifiers:
    return Qualifiers(
        tuple(name for each in qualifiers for name in each.platforms),
        tuple(name for each in qualifiers for name in each.environments),
        tuple(name for each in qualifiers for name in each.namespaces),
    )


def _qualifier(word: str) -> Qualifiers | None:
    if platform_named(word) in PLATFORMS:
        return Qualifiers(platforms=(platform_named(word),))
    return Qualifiers(environments=(ENVIRONMENTS[word],)) if word in ENVIRONMENTS else None


def _search_terms(tokens: Sequence[Token]) -> list[str]:
    texts = (t.text for t in tokens if t.is_content and t.kind != "sql" and not _qualifier(t.word))
    names = (split_platform(text)[1] for text in texts if not entity_type(text))
    # Any of the last parts may be the table, as in `shop.orders` and `orders.buyer.email`.
    parts = [part.lower() for name in names for part in segments(name)[-3:]]
    return list(dict.fromkeys(form for part in parts for form in (part, singular(part))))
