"""One request of a goal, as an intent reads its values and its names from it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from agent_graph.planner.draft import Json, UnclearError
from agent_graph.planner.intents import Intent
from agent_graph.planner.names import MAX_LISTED, Names
from agent_graph.planner.tables import Tables
from agent_graph.planner.tokens import Role, Token
from agent_graph.planner.vocabulary import PLACES, PRONOUNS, TABLE_NOUNS
from agent_graph.planner.wording import learnt_wording


@dataclass
class Reading:
    """A goal, and what has been found in it. That stays when a question stops the reading."""

    goal: str
    previous: Json
    names: Names
    planner: str = "rules"
    sureness: float = 0
    """That the steps are of the kinds asked for."""
    doubts: list[str] = field(default_factory=list)
    doubts_matter: bool = False
    """A verdict or a write would rest on them, or they may be half of what was asked."""
    left: list[str] = field(default_factory=list)
    subject: Json = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


@dataclass
class Said:
    goal: str
    all_tokens: list[Token]
    tokens: list[Token]
    """The request's own."""
    intent: Intent
    reading: Reading
    repeats: bool = False
    """It asks for the last request again, about something else or with another value."""

    @property
    def names(self) -> Names:
        return self.reading.names

    @property
    def refers_back(self) -> bool:
        return self.repeats or self.has(*PRONOUNS)

    @property
    def places(self) -> list[str]:
        return [t.places[0] for t in self.all_tokens if t.shape == "place" and not t.is_used]

    def has(self, *words: str) -> bool:
        return any(token.word in words and token.role != "value" for token in self.tokens)

    def take(self, tokens: Sequence[Token]) -> str:
        """Use them as a value, so that they name no table and no column."""
        for token in tokens:
            token.role, token.table, token.is_used = "wording", "", True
        return " ".join(token.text for token in tokens)

    def doubt(self, guess: str) -> None:
        """A verdict is then confirmed first, and an answer says what was guessed."""
        self.reading.doubts.append(guess)
        self.reading.doubts_matter |= not self.intent.only_reads

    def asked(self, about: str, message: str, candidates: Sequence[str] = ()) -> str:
        """Return the answer to this question, or raise it if it has none yet."""
        if answer := self.names.answers.get(about):
            return answer
        raise UnclearError(about, message, candidates[:MAX_LISTED])

    def slots(self, *roles: Role) -> list[Token]:
        """The request's own or, if it has none, those of the rest of the goal."""
        found = [token for token in self.all_tokens if token.role in roles and not token.is_used]
        return [token for token in found if token in self.tokens] or found

    def values(self) -> list[Token]:
        """Failing any, the last word that is spelt as a name, or follows "to" or a column."""
        free = [t for t in self.all_tokens if t.is_unknown and t.role != "column" and not t.is_used]
        likely = [t for t in free if not t.word or t.before.column or t.link in ("to", "as")]
        return self.slots("value") or likely[-1:]

    def own_words(self, tokens: Sequence[Token]) -> list[Token]:
        """Those that fill a slot or, failing that, those that few examples have."""
        free = [token for token in tokens if not token.is_used]
        rare = [t for t in free if t.is_unknown and not learnt_wording().is_common(t)]
        return [token for token in free if token.role != "wording"] or rare

    def tables_in(self, tokens: Sequence[Token]) -> list[Token]:
        named = [t for t in tokens if t.table and (t.role != "wording" or t.link in PLACES)]
        return [token for token in named if token.shape != "asset" or self.intent.only_reads]

    def narrowed(self, table: Token) -> Tables:
        """A platform just before a table is its own. One after it, or before a list, is shared."""
        table.is_used, own, before = True, list(table.places), table.before
        while before.shape == "place" or before.word in (*TABLE_NOUNS, "'s"):
            own, before = own + before.places, before.before
        shared = (t for t in self.all_tokens if t.shape == "place" and not t.is_used)
        shared = (t for t in shared if not (t.after.table and t.start > table.start))
        places = own or [t.places[0] for t in shared if t.before.word not in ("to", "into")]
        return self.names.narrowed(table.table, table.tables, places)
