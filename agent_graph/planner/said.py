"""One request of a goal, as an intent reads its values and its names from it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Final

from agent_graph.planner.draft import Json, UnclearError
from agent_graph.planner.intents import Intent
from agent_graph.planner.names import MAX_LISTED, Names
from agent_graph.planner.slots import runs_of
from agent_graph.planner.tables import LogicalTable, Qualifiers
from agent_graph.planner.tokens import Token
from agent_graph.planner.vocabulary import PLACES, PRONOUNS, TABLE_NOUNS
from agent_graph.planner.wording import learnt_wording
from guards.core.names import leaf

_BEFORE_A_TABLE: Final = {"the", "our", "my", "'s", *TABLE_NOUNS}
_AFTER_A_TABLE: Final = {"data", "rows", "records", *TABLE_NOUNS}
_APART: Final = ("number", "place")
_BEFORE_A_LABEL: Final = ("tagged", "marked", "labelled", "labeled", "define")


@dataclass
class Said:
    goal: str
    all_tokens: list[Token]
    tokens: list[Token]
    """The request's own."""
    intent: Intent
    names: Names
    previous: Json
    repeats: bool = False
    """It asks for the last request again, about something else or with another value."""
    doubts: list[str] = field(default_factory=list)
    """What was guessed. A verdict is confirmed first, and an answer says so."""
    subject: Json = field(default_factory=dict)

    @property
    def elsewhere(self) -> list[Token]:
        """The goal's other tokens: back from this request, and then on from it."""
        first = self.all_tokens.index(self.tokens[0])
        return [*reversed(self.all_tokens[:first]), *self.all_tokens[first + len(self.tokens) :]]

    @property
    def refers_back(self) -> bool:
        return self.repeats or self.has(*PRONOUNS)

    @property
    def qualifiers(self) -> Qualifiers:
        places = (token for token in self.all_tokens if token.shape == "place")
        return sum((token.qualifiers for token in places if not token.is_used), Qualifiers())

    def has(self, *words: str) -> bool:
        return any(token.word in words for token in self.tokens)

    def beside(self, token: Token, offset: int) -> Token:
        place = self.all_tokens.index(token) + offset
        return self.all_tokens[place] if 0 <= place < len(self.all_tokens) else Token("", "mark")

    def take(self, tokens: Sequence[Token]) -> str:
        """Use them as a value, so that they name no table and no column."""
        for token in tokens:
            token.role, token.is_used = "wording", True
        return " ".join(token.text for token in tokens)

    def asked(self, about: str, message: str, candidates: Sequence[str] = ()) -> str:
        """Return the answer to this question, or raise it if it has none yet."""
        if answer := self.names.answers.get(about):
            return answer
        raise UnclearError(about, message, candidates[:MAX_LISTED])

    def phrases(self, tokens: Sequence[Token], *, is_free: bool = False) -> list[list[Token]]:
        """Each run of the user's own words. In free text, that is any that does not ask."""

        def is_own(token: Token) -> bool:
            if token.role != "wording" or token.shape == "title":
                return not self.intent.asks_with(token.word, 10) and token.word not in TABLE_NOUNS
            if is_free:
                return not self.intent.asks_with(token.word, 4)
            is_a_label = self.beside(token, -1).word in _BEFORE_A_LABEL
            return is_a_label or not learnt_wording().knows(token)

        phrases = []
        for run in runs_of(tokens, lambda t: not (t.is_grammar or t.is_used or t.shape in _APART)):
            own = [place for place, token in enumerate(run) if is_own(token)]
            # A team may have the most ordinary name.
            if self.has("owned") and self.link_of(run[0]) == "by":
                phrases.append(run)
            elif own:
                phrases.append(run[own[0] : own[-1] + 1])
        return phrases

    def meant(self, tokens: Sequence[Token]) -> list[Token]:
        """Those that stand as names, but for the one in "not that, but this"."""
        return [t for t in tokens if t.role != "wording" and self.beside(t, -1).word != "not"]

    def tables_in(self, tokens: Sequence[Token]) -> list[Token]:
        named = [token for token in self.meant(tokens) if token.table]
        return [token for token in named if token.shape != "asset" or self.intent.only_reads]

    def link_of(self, table: Token) -> str:
        """The `in` of "in the snowflake X"."""
        before = self.beside(table, -1)
        while before.word in _BEFORE_A_TABLE or before.shape == "place":
            before = self.beside(before, -1)
        return before.word

    def is_placed(self, token: Token) -> bool:
        """Whether it stands where a table would."""
        return self.link_of(token) in PLACES or self.beside(token, 1).word in (*TABLE_NOUNS, "'s")

    def is_plainly_a_table(self, token: Token) -> bool:
        """In a description, "revenue per customer" is English and "from orders" is a table."""
        is_qualified = bool(token.word) and not self.beside(token, -1).is_grammar
        is_described = token.role == "text" or (self.intent.takes_the_rest and is_qualified)
        return (token.is_exact and not is_described) or self.is_placed(token)

    def narrowed(self, table: Token) -> list[LogicalTable]:
        """A platform just before a table is its own. One after it, or before a list, is shared."""
        table.is_used, after = True, self.beside(table, 1)
        goes_on = after.is_unknown and after.word not in _AFTER_A_TABLE
        if goes_on and table.word and not table.is_exact:
            meant = leaf(table.tables[0].urn)
            self.doubts.append(f"I took `{table.text} {after.text}` for `{meant}`.")
        own, before = table.qualifiers, self.beside(table, -1)
        while before.shape == "place" or before.word in (*TABLE_NOUNS, "'s"):
            own, before = own + before.qualifiers, self.beside(before, -1)
        for token in () if own else self.all_tokens:
            is_anothers = self.beside(token, 1).table and token.start > table.start
            is_target = self.beside(token, -1).word in ("to", "into") or token.is_used
            if token.shape == "place" and not (is_anothers or is_target):
                own += token.qualifiers
        return self.names.narrowed(table.table, table.tables, own)
