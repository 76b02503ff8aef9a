"""A goal as words, names, types and marks."""

import re
from dataclasses import dataclass
from typing import Final, Literal

from agent_graph.planner.vocabulary import FILLERS, GRAMMAR, TYPE

_TOKEN: Final = re.compile(
    r"""
      [`"']?(?P<urn>urn:li:\w+:(?:\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)|[^\s`"',?]+))[`"']?
    | `{0,3}(?P<sql>(?:select|with\ \w+\ as\ ?\()\s*.+?\bfrom\ [^`;]+?)(?:[`;?]+|$)
    | `(?P<ticked>[^`]+)`(?!\.[`\w]) | "(?P<quoted>[^"]+)"(?!\.["\w])
    | (?<!\w)'(?P<single>[^']+)'(?!\w)
    | (?P<dotted>(?:[`"][^`"]+[`"]|\w+)(?:\.(?:[`"][^`"]+[`"]|\w+))*\.[`"][^`"]+[`"]
        | [`"][^`"]+[`"](?:\.\w+)+)
    | (?P<ending>n't\b|(?<=\w)'(?:s|m|d|ll|re|ve)\b)
    | (?P<type>(?-x:"""
    + TYPE
    + r"""))
    | (?P<number>\d[\d,_]*\d(?![\w.]\w)(?!\w))
    | (?P<word>\w+?(?=n't\b)|[\w$]+(?:(?:[./:]|-(?!>))[\w$]+)*(?:\.\*)?)
    | (?P<mark>->|=>|\u2192|[,;:?!.&+]|\s-+\s|\u2014)
    """,
    re.VERBOSE | re.IGNORECASE,
)
_QUOTES: Final = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
_SPELLINGS: Final = {
    r"\bpower bi\b": "powerbi",
    r"\bbig query\b": "bigquery",
    r"\bsql server\b": "mssql",
    r"\b(do|does|did|is|are|has|have|was|ca|wo|should|would)nt\b": r"\1n't",
    r"\blately\b": "recently",  # Its stem is `late`.
    r"\bnon[- ]?nullable\b": "non null",
    r"\bs/(\w+)/(\w+)/g?": r"rename \1 to \2",
    r"\b(?:scrap|scratch|forget) that\b(?=[,.;])": "",
    r"\bwon't\b": "will not",
    r"\bcan'?t\b|\bcannot\b": "can not",
    r"\b(what|who|where|how|that|there|she|he)s\b": r"\1's",
    r"\b(?:wtf|what the (?:heck|hell)|what on earth)\b": "what",
    r"\bre-(name|type|validate|check|verify)": r"re\1",
    r"\b(up|down)[- ]stream": r"\1stream",
}
_SAME_AS: Final = {"&": "and", "+": "and", "=>": "->", "\u2192": "->", "n't": "not"}

Kind = Literal["word", "name", "type", "sql", "mark"]


@dataclass(slots=True)
class Token:
    text: str
    kind: Kind
    """A `name` is quoted, or spelt as only a name would be, so it is never a word of English."""
    start: int = 0
    is_used: bool = False
    """It is part of the request's wording, or of a value, and so names nothing."""
    is_title: bool = False
    """It is one of several capitalised words inside a sentence, as in "the Popular Items chart"."""

    @property
    def word(self) -> str:
        return self.text.lower() if self.kind in ("word", "type", "mark") else ""

    @property
    def is_grammar(self) -> bool:
        return self.kind == "mark" or self.word in GRAMMAR

    @property
    def is_content(self) -> bool:
        return self.kind != "mark" and not self.is_used and self.word not in FILLERS


def tidied(goal: str) -> str:
    text = " ".join(goal.translate(_QUOTES).split())
    for pattern, spelling in _SPELLINGS.items():
        text = re.sub(pattern, spelling, text, flags=re.IGNORECASE)
    return text


def tokens_of(text: str) -> list[Token]:
    """`text` is tidied."""
    tokens = [_token(match) for match in _TOKEN.finditer(text)]
    for before, first, second in zip(tokens, tokens[1:], tokens[2:], strict=False):
        is_inside = before.is_title or (before.kind != "mark" and before.text.islower())
        if is_inside and all(re.fullmatch("[A-Z][a-z]+", t.text) for t in (first, second)):
            first.is_title = second.is_title = True
    return tokens


def _token(match: re.Match[str]) -> Token:
    group = match.lastgroup or "mark"
    text, start = match[group].strip(), match.start()
    if group in ("mark", "ending"):
        text = _SAME_AS.get(text.lower(), text)
        return Token(text, "word" if text[-1].isalpha() else "mark", start)
    if group in ("type", "sql"):
        return Token(text, "type" if group == "type" else "sql", start)
    if group in ("word", "number"):
        is_name = group == "word" and re.search(r"[_./:$]|[a-z][A-Z][a-z]", text)
        return Token(text, "name" if is_name else "word", start)
    return Token(re.sub('[`"]', "", text) if group == "dotted" else text, "name", start)
