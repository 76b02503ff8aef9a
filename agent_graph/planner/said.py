"""One request of a goal, as an intent reads its values and its names from it."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, Final

from agent_graph.planner.clauses import Clause
from agent_graph.planner.draft import UnclearError
from agent_graph.planner.intents import Intent
from agent_graph.planner.mentions import Mention, Mentions, merged
from agent_graph.planner.names import MAX_LISTED, Names
from agent_graph.planner.spelling import columns_containing, is_slip, near_columns
from agent_graph.planner.synonyms import sense
from agent_graph.planner.tables import LogicalTable, Qualifiers, logical_tables
from agent_graph.planner.tokens import Token
from agent_graph.planner.vocabulary import COLUMN_NOUNS, PRONOUNS
from guards.core.names import leaf

_NAMESPACE_NOUNS: Final = ("schema", "database", "db", "tables")

Phrase = tuple[int, int]


class Said:
    def __init__(
        self,
        goal: str,
        tokens: Sequence[Token],
        clause: Clause,
        intent: Intent,
        names: Names,
        previous: dict[str, Any],
    ) -> None:
        self.goal, self.all_tokens, self.clause = goal, tokens, clause
        self.intent, self.names, self.previous = intent, names, previous
        self.places = range(clause.start, clause.end)
        self.repeats = clause.intent is not intent
        """It asks for the last request again, about something else or with another value."""
        self._wording = {sense(word) for word in intent.examples.lower().split()} - {"x", "n"}
        self.doubts: list[str] = []
        """What was guessed. A verdict is confirmed first, and an answer says so."""
        self.subject: dict[str, Any] = {}

    @property
    def tokens(self) -> Sequence[Token]:
        return self.all_tokens[self.clause.start : self.clause.end]

    def has(self, *words: str) -> bool:
        return any(token.word in words for token in self.tokens)

    def take(self, *words: str) -> bool:
        """Use up these words, and say whether any was there."""
        found = [token for token in self.tokens if token.word in words]
        for token in found:
            token.is_used = True
        return bool(found)

    def asked(self, about: str, message: str, candidates: Sequence[str] = ()) -> str:
        """Return the answer to this question, or raise it if it has none yet."""
        if answer := self.names.answers.get(about):
            return answer
        raise UnclearError(about, message, candidates[:MAX_LISTED])

    @cached_property
    def mentions(self) -> Mentions:
        """Of the whole goal. Ask for it only once the values have taken their words."""
        any_asset = self.intent.only_reads
        return Mentions(self.all_tokens, self.names, self._earlier, any_asset=any_asset)

    @property
    def own(self) -> list[Mention]:
        return [mention for mention in self.mentions.all if mention.start in self.places]

    @property
    def qualifiers(self) -> Qualifiers:
        return merged(list(self.mentions.qualifiers.values()))

    def leftovers(self) -> Iterator[Phrase]:
        """Yield each run of this request's words that nothing accounts for."""
        start = None
        for place in (*self.places, self.clause.end):
            is_left = place in self.places and self.all_tokens[place].is_content
            is_left = is_left and not self.mentions.is_named(place)
            is_left = is_left and sense(self.all_tokens[place].word) not in self._wording
            if is_left and start is None:
                start = place
            elif not is_left and start is not None:
                yield start, place
                start = None

    def text(self, phrase: Phrase) -> str:
        return " ".join(token.text for token in self.all_tokens[slice(*phrase)])

    def table(self, column: Mention | None = None) -> LogicalTable:
        """The one table that the request is about or, given a column, the one that it is of."""
        name, tables = self._candidates(column)
        table = self.names.one_of(name, tables)
        self.subject = {"datasets": [table.urn]}
        return table

    def copies(self) -> list[LogicalTable]:
        return self.names.copies(*self._candidates(None))

    def each_with_copies(self) -> list[LogicalTable]:
        """Every table that the request names, in order, after the last one if it says "it"."""
        own = [each for each in self.own if each.is_table]
        mentions = own if len(own) > 1 else [each for each in self.mentions.all if each.is_table]
        named = [table for each in mentions for table in self._narrowed(each)]
        return [*self._earlier, *named] if len(mentions) < 2 and self.refers_back() else named

    def tables(self, *, required: bool) -> list[LogicalTable]:
        """With `required`, every name must be a table; without, other words are description."""
        mentions = [each for each in self.own if each.is_table]
        if not required:
            mentions = [m for m in mentions if self._is_plainly_a_table(m)]
        tables = [self.named(mention) for mention in mentions]
        for phrase in self.leftovers():
            text, before = self.text(phrase), self.mentions.word(phrase[0] - 1)
            is_marked = text.endswith(".*") or self.mentions.word(phrase[1]) in _NAMESPACE_NOUNS
            is_placed = self.mentions.is_placed(*phrase)
            if (is_marked or (is_placed and not tables)) and (
                inside := self.names.namespace(text, self.qualifiers)
            ):
                tables += inside
            elif required and (
                (before in ("and", ",") and self._follows_a_table(phrase))
                or (is_placed and not mentions)
            ):
                tables.append(self.names.unknown(text, self.qualifiers))
        if not tables and not self.intent.only_reads:
            elsewhere = (m for m in self.mentions.all if m.is_table and m.start not in self.places)
            tables = [self.named(each) for each in elsewhere]
        if not tables and (required or self.refers_back()):
            tables = self._earlier
        if required and not tables:
            tables = [self.names.which("For which tables?")]
        return list({table.urn: table for table in tables}.values())

    def named(self, mention: Mention) -> LogicalTable:
        return self.names.one_of(mention.text, self._narrowed(mention))

    def columns(self) -> list[Mention]:
        """Those that the request names or, if it names nothing, those that "it" stands for."""
        own = [each for each in self.own if each.column]
        elsewhere = [each for each in self.mentions.all if each.column]
        refers_back = self.repeats or (elsewhere and self.has("it"))
        if own or (self.own and not refers_back) or self.has("table"):
            return own
        if elsewhere or (any(each.is_table for each in self.mentions.all) and not self.repeats):
            return elsewhere
        if not (carried := self.previous.get("column")) or any(self.strays()):
            return []
        return [Mention(0, 0, name, [], name, is_literal=True) for name in carried.split(", ")]

    def column(self, table: LogicalTable) -> str | None:
        """The one column, if any, that a question or an incident is about."""
        for mention in self.columns():
            if mention.start == mention.end and not any(
                map(table.columns.__contains__, [mention.text])
            ):
                continue
            return self.column_of(table, mention)
        for phrase in self.leftovers():
            text, is_marked = self.text(phrase), self.is_a_column(phrase)
            likely = columns_containing(text, table.columns)
            if len(likely) == 1 and not is_marked:
                self.doubts += (
                    [f"I took `{text}` for `{likely[0]}`."] if self.intent.only_reads else []
                )
                return likely[0]
            if is_marked or likely or near_columns(text, table.columns):
                return self.names.column(table, text, literal=False)
        return None

    def column_of(self, table: LogicalTable, mention: Mention) -> str:
        name = self.names.column(table, mention.column or "", literal=mention.is_literal)
        self.subject = {"datasets": [table.urn], "column": name}
        return name

    def is_a_column(self, phrase: Phrase) -> bool:
        beside = {self.mentions.word(phrase[0] - 1), self.mentions.word(phrase[1])}
        return self.all_tokens[phrase[0]].kind == "name" or bool(beside & COLUMN_NOUNS)

    def strays(self) -> Iterator[Phrase]:
        """Yield the leftovers that stand where a name would, and so may be the real subject."""
        mentions, first = self.mentions, next((m.start for m in self.own), self.clause.end)
        wording = self.clause.near.places if self.clause.near else ()
        telling = [place for place in wording if not self.all_tokens[place].is_grammar]
        for start, end in self.leftovers():
            touches = any(m.start == end or (m.end == start and not m.is_table) for m in self.own)
            is_object = min(telling, default=self.clause.start) < start < first
            is_item = mentions.word(start - 1) in ("and", ",") and start > first
            is_only = not self.own and (
                mentions.is_placed(start, end) or start < max(telling, default=0)
            )
            if touches or is_object or is_item or is_only or self.is_a_column((start, end)):
                yield start, end

    @cached_property
    def _earlier(self) -> list[LogicalTable]:
        urns = self.previous.get("datasets", ())
        return [table.led_by(urns) for table in logical_tables(urns, self.names.discovery)]

    def refers_back(self) -> bool:
        return self.repeats or self.has(*PRONOUNS)

    def _is_plainly_a_table(self, mention: Mention) -> bool:
        """In a description, "revenue per customer" is English and "from orders" is a table."""
        is_exact = any(leaf(t.urn).lower() == leaf(mention.text).lower() for t in mention.tables)
        before = self.all_tokens[mention.start - 1]
        is_described = before.is_content and not self.mentions.is_named(mention.start - 1)
        is_described = is_described and self.all_tokens[mention.start].kind == "word"
        return (is_exact and not is_described) or self.mentions.is_placed(
            mention.start, mention.end
        )

    def _follows_a_table(self, phrase: Phrase) -> bool:
        return any(each.is_table and each.end == phrase[0] - 1 for each in self.own)

    def _narrowed(self, mention: Mention, column: Mention | None = None) -> list[LogicalTable]:
        """Those that have the column come first. That alone does not say which is meant."""
        tables = self.names.narrowed(mention.text, mention.tables, mention.qualifiers)
        columns = [column] if column else self.columns()
        having = {table.urn for each in columns for table in each.tables}
        if self.intent.only_reads and (narrower := [t for t in tables if t.urn in having]):
            return narrower
        return sorted(tables, key=lambda table: table.urn not in having)

    def _candidates(self, column: Mention | None) -> tuple[str, list[LogicalTable]]:
        if column and column.is_table:
            return column.text, self._narrowed(column)
        near = column.start if column else self.clause.start
        named = [each for each in self.own if each.is_table]
        unknown = [p for p in self.leftovers() if self.mentions.is_placed(*p)]
        is_misplaced = unknown and self.mentions.word(unknown[0][0] - 1) in ("from", "in")
        is_settled = any(self.mentions.is_placed(m.start, m.end) or m.column for m in named)
        if unknown and not is_settled and (is_misplaced or not named):
            return self._misspelt(unknown[0])
        named = named or [each for each in self.mentions.all if each.is_table]
        if named:
            best = min(
                named,
                key=lambda m: (
                    not self.mentions.is_placed(m.start, m.end),
                    m.start < near,
                    abs(m.start - near),
                ),
            )
            return best.text, self._narrowed(best, column)
        return self._unnamed(column or next(iter(self.columns()), None))

    def _unnamed(self, column: Mention | None) -> tuple[str, list[LogicalTable]]:
        having = column.tables if column else []
        earlier = [t for t in self._earlier if not having or t in having]
        strays = [] if column and having else list(self.strays())
        misspelt = any(near_columns(self.text(p), t.columns) for p in strays for t in earlier)
        if earlier and (misspelt or not strays):
            return "it", self._on_the_platform_named(earlier)
        if column and having:
            having = self.qualifiers.narrow(having) or having
            # Only an answer rests on where a column happens to be. A verdict is confirmed first.
            if self.intent.only_reads:
                return column.text, having
            return "", [self.names.which(f"Which table's `{column.text}` do you mean?", having)]
        phrases = strays or list(self.leftovers())
        if phrases:
            return self._misspelt(phrases[0])
        return "", [self.names.which("Which table is this about?")]

    def _on_the_platform_named(self, earlier: list[LogicalTable]) -> list[LogicalTable]:
        """Follow "the postgres one" from a table to its namesake."""
        if not self.qualifiers:
            return earlier
        name = leaf(earlier[0].urn)
        return self.names.narrowed(name, self.names.fitting(name), self.qualifiers)

    def _misspelt(self, phrase: Phrase) -> tuple[str, list[LogicalTable]]:
        """The phrase names no table. An answer goes by the one likely spelling, and says so."""
        text, reads = self.text(phrase), self.intent.only_reads
        near = self.names.near(text, any_asset=reads) if reads else []
        slips = [table for table in near if is_slip(text, leaf(table.urn))]
        if slips and len({leaf(table.urn).lower() for table in slips}) == 1:
            self.doubts.append(f"I took `{text}` for `{leaf(slips[0].urn)}`.")
            self._use(phrase)
            return text, self.qualifiers.narrow(slips) or slips
        table = self.names.unknown(text, self.qualifiers, any_asset=reads)
        # What named no table may be a column of the one that was then chosen.
        if is_slip(text, leaf(table.urn)) or not near_columns(text, table.columns):
            self._use(phrase)
        return text, [table]

    def _use(self, phrase: Phrase) -> None:
        for token in self.all_tokens[slice(*phrase)]:
            token.is_used = True
