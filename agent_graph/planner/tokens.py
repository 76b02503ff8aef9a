"""A goal as words, names, types and marks."""

import re
from dataclasses import dataclass, field
from typing import Final, Literal, cast

from agent_graph.planner.tables import LogicalTable, Qualifiers
from agent_graph.planner.vocabulary import GRAMMAR, TYPE
from guards.core.names import leaf
from guards.core.words import words_of

_TOKEN: Final = re.compile(
    r"""
      [`"']?(?P<urn>urn:li:\w+:(?:\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)|[^\s`"',?]+))[`"']?
    | `{0,3}(?P<sql>(?:select\b(?!\ from\b)|with\ \w+\ as\ ?\()\s*.+?\bfrom\ [^`;]+?)
        (?:[`;?]+|\ (?:<-|--)\ |$)
    | (?P<path>https?://\S+|[\w./-]+\.(?:sql|ya?ml)\b|\b[yw]/[no]\b)
    | `(?P<ticked>[^`]+)`(?!\.[`\w]) | "(?P<quoted>[^"]+)"(?!\.["\w])
    | (?<!\w)'(?P<single>[^']+)'(?!\w)
    | (?P<dotted>(?:[`"][^`"]+[`"]|\w+)(?:\.(?:[`"][^`"]+[`"]|\w+))*\.[`"][^`"]+[`"]
        | [`"][^`"]+[`"](?:\.\w+)+)
    | (?P<ending>n't\b|(?<=\w)'(?:s|m|d|ll|re|ve)\b)
    | (?P<type>(?-x:"""
    + TYPE
    + r"""))
    | (?P<number>\d(?:[\d,_]*\d)?(?:\.\d+)?[km]?(?![\w.:-]\w)(?!\w))
    | (?P<word>\w+?(?=n't\b)|[\w$]+(?:(?:[./:]|-(?!>))[\w$]+)*(?:\.\*)?)
    | (?P<mark>->|=>|\u2192|[,;:?!.&+=]|\s-+\s|\u2014)
    """,
    re.VERBOSE | re.IGNORECASE,
)
_QUOTES: Final = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
_SPELLINGS: Final = {
    r"\bpower bi\b": "powerbi",
    r"\bbig query\b": "bigquery",
    r"\bup to date\b": "up-to-date",
    r"\bsql server\b": "mssql",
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

Shape = Literal[
    "word", "title", "name", "number", "type", "sql", "path", "mark",
    "place", "table", "column", "asset",
]  # fmt: skip
"""A `title` is a capitalised word. A `name` is quoted, or spelt as only a name would be. The last
four are what the catalog has by that name; a `place` is a platform, an environment or a schema."""
Role = Literal["wording", "table", "column", "type", "value", "text"]
"""A `value` is a new name, a tag or a person."""


@dataclass(slots=True, eq=False)
class Token:
    text: str
    shape: Shape
    word: str = ""
    """In lower case. What can only be a name has none."""
    start: int = 0
    role: Role = "wording"
    as_value: float = 0
    """How much it stands as a value would, whatever its role."""
    tables: list[LogicalTable] = field(default_factory=list)
    """Those that it names or, for a column alone, those that have it."""
    table: str = ""
    column: str = ""
    """As typed. `orders.coupon` has both."""
    qualifiers: Qualifiers = field(default_factory=Qualifiers)
    is_used: bool = False

    @property
    def is_unknown(self) -> bool:
        """It could be a name, but the catalog has none such."""
        return self.shape in ("word", "title", "name") and not self.is_grammar

    @property
    def is_exact(self) -> bool:
        """It is a table's name word for word, and no singular of it."""
        return any(words_of(leaf(t.urn)) == words_of(leaf(self.table)) for t in self.tables)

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
    return [_token(match) for match in _TOKEN.finditer(text)]


def _token(match: re.Match[str]) -> Token:
    group = match.lastgroup or "mark"
    text, start = match[group].strip(), match.start()
    word = _SAME_AS.get(text.lower(), text.lower())
    if group in ("number", "sql", "path", "type"):
        return Token(text, cast(Shape, group), word if group == "type" else "", start)
    if group in ("mark", "ending"):
        return Token(text, "word" if word[-1].isalpha() else "mark", word, start)
    if group == "word" and not re.search(r"[_./:$]|[a-z][A-Z][a-z]", text):
        is_a_title = text.istitle() and match.string[:start].rstrip()[-1:] not in ".?!:"
        return Token(text, "title" if is_a_title else "word", word, start)
    return Token(re.sub('[`"]', "", text) if group == "dotted" else text, "name", "", start)
