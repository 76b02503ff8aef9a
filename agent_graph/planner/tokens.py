"""A goal as words, names, types and marks."""

import re
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Final, Literal, cast

from agent_graph.planner.tables import LogicalTable
from agent_graph.planner.vocabulary import GRAMMAR, PLACES, TABLE_NOUNS, TYPE

_TOKEN: Final = re.compile(
    rf"""
      [`"']?(?P<urn>urn:li:\w+:(?:\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)|[^\s`"',?]+))[`"']?
    | `{{0,3}}(?P<sql>(?:select\b(?!\ from\b)|with\ \w+\ as\ ?\()\s*.+?\bfrom\ [^`;]+?)
        (?:[`;?]+|\ (?:<-|--)\ |$)
    | (?P<path>https?://\S+|[\w./-]+\.(?:sql|ya?ml)\b|\b[yw]/[no]\b|\b\d+(?::\d+)+\b)
    | `(?P<ticked>[^`]+)`(?!\.[`\w]) | "(?P<quoted>[^"]+)"(?!\.["\w])
    | (?<!\w)'(?P<single>[^']+)'(?!\w)
    | (?P<dotted>(?:[`"][^`"]+[`"]|\w+)(?:\.(?:[`"][^`"]+[`"]|\w+))*\.[`"][^`"]+[`"]
        | [`"][^`"]+[`"](?:\.\w+)+)
    | (?P<ending>n't\b|(?<=\w)'(?:s|m|d|ll|re|ve)\b)
    | (?P<type>(?-x:{TYPE}))
    | (?P<number>\d(?:[\d,_]*\d)?(?:\.\d+)?[km]?(?![\w.:-]\w)(?!\w))
    | (?P<word>\w+?(?=n't\b)|[\w$]+(?:(?:[./:@]|-(?!>))[\w$]+)*(?:\.\*)?)
    | (?P<mark>->|=>|\u2192|[,;:?!.&+=]|\s-+\s|\u2014)
    """,
    re.VERBOSE | re.IGNORECASE,
)
_QUOTES: Final = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
_SPELLINGS: Final = {
    r"\bpower bi\b": "powerbi",
    r"\bbig query\b": "bigquery",
    r"\bsql server\b": "mssql",
    r"\bup to date\b": "up-to-date",
    r"\b(do|does|did|is|are|has|have|was|ca|wo|should|would)nt\b": r"\1n't",
    r"\b(what|who|where|how|that|there)s\b": r"\1's",
    r"\bs/(\w+)/(\w+)/g?": r"rename \1 to \2",
    r"\b(up|down)[- ]stream": r"\1stream",
}
_SAME_AS: Final = {
    "&": "and", "+": "and", "=>": "->", "\u2192": "->", "\u2014": "-", "--": "-",
    "n't": "not", "cannot": "not", "ca": "can", "wo": "will", "'re": "are", "'m": "am",
    "n": "and", "u": "you", "r": "are", "w": "with", "bout": "about",
}  # fmt: skip
_BEFORE_A_NAME: Final = {"the", "a", "our", "my", "'s", *TABLE_NOUNS}

Shape = Literal[
    "word", "title", "name", "number", "type", "sql", "path", "mark",
    "place", "table", "column", "asset",
]  # fmt: skip
"""A `title` is a capitalised word. A `name` is quoted, or spelt as only a name would be. The last
four are what the catalog has by that name; a `place` is a platform, an environment or a schema."""
Role = Literal["wording", "table", "column", "type", "value", "text"]
"""A `value` is a new name, a tag or a person."""


@dataclass(slots=True, eq=False, repr=False)
class Token:
    text: str
    shape: Shape
    word: str = ""
    """In lower case. What can only be a name has none."""
    start: int = 0
    role: Role = "wording"
    tables: list[LogicalTable] = field(default_factory=list)
    """Those that it names or, for a column alone, those that have it."""
    table: str = ""
    column: str = ""
    """As typed. `orders.coupon` has both."""
    is_loose: bool = False
    """It fits a table only as its singular or plural."""
    places: list[str] = field(default_factory=list)
    is_used: bool = False
    before: "Token" = field(init=False)
    after: "Token" = field(init=False)

    @property
    def link(self) -> str:
        """The `in` of "in the snowflake X"."""
        before = self.before
        while before.word in _BEFORE_A_NAME or before.shape == "place":
            before = before.before
        return before.word

    @property
    def is_placed(self) -> bool:
        """It stands where a table would."""
        return self.link in PLACES or self.after.word in (*TABLE_NOUNS, "'s")

    @property
    def is_unknown(self) -> bool:
        """It could be a name, but the catalog has none such."""
        return self.shape in ("word", "title", "name", "type") and not self.is_grammar

    def fits(self, table: LogicalTable) -> bool:
        """Whether it names the table or, for a column, whether the table has it."""
        return any(table.members[0] in each.members for each in self.tables)

    @property
    def is_grammar(self) -> bool:
        return self.shape == "mark" or self.word in GRAMMAR


def tidied(goal: str) -> str:
    text = " ".join(goal.translate(_QUOTES).split())
    for pattern, spelling in _SPELLINGS.items():
        text = re.sub(pattern, spelling, text, flags=re.IGNORECASE)
    return text


def tokens_of(text: str) -> list[Token]:
    """`text` is tidied."""
    return linked([_token(match) for match in _TOKEN.finditer(text)])


def linked(tokens: list[Token]) -> list[Token]:
    """Give each its neighbours. Beyond either end lie empty marks."""
    edge = Token("", "mark")
    for first, second in pairwise([edge, *tokens, edge, edge]):
        first.after, second.before = second, first
    return tokens


def join_slots(tokens: list[Token]) -> None:
    """Make one name of the words that fill one slot. An order line is no order."""
    for token in tokens[::-1]:
        first = token.before
        is_one_slot = first.role == token.role and token.role in ("table", "column", "value")
        if is_one_slot and first.word and token.word and not (first.tables and token.tables):
            first.text, first.shape = f"{first.text} {token.text}", "word"
            first.tables, first.table, first.column = [], "", ""
            token.role = "wording"
            tokens.remove(token)
    linked(tokens)


def _token(match: re.Match[str]) -> Token:
    group = match.lastgroup or "mark"
    text, start = match[group].strip(), match.start()
    word = _SAME_AS.get(text.lower(), text.lower())
    if group in ("number", "sql", "path", "type"):
        return Token(text, cast(Shape, group), word if group == "type" else "", start)
    if group in ("mark", "ending"):
        return Token(text, "word" if word[-1].isalpha() else "mark", word, start)
    if group == "word" and not re.search(r"[_./:$@]|[a-z][A-Z][a-z]", text):
        is_a_title = text.istitle() and match.string[:start].rstrip()[-1:] not in ".?!:"
        return Token(text, "title" if is_a_title else "word", word, start)
    return Token(re.sub('[`"]', "", text) if group == "dotted" else text, "name", "", start)
