"""A migration script's statements, found before its dialect is known.

The dialect comes from the tables that the statements name, so the names are read first, here.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Final, Literal

_PIECE: Final = re.compile(
    r"""(?P<comment>--[^\n]*|/\*.*?(?:\*/|\Z)|^[ \t]*[#\\][^\n]*)
    | (?P<end>;|^[ \t]*go[ \t\r]*$)
    | (?P<text>'(?:[^']|'')*')
    | \$(?P<tag>\w*)\$.*?\$(?P=tag)\$ | "[^"]*" | `[^`]*` | [^-/;'"`$\n]+ | .""",
    re.VERBOSE | re.DOTALL | re.MULTILINE | re.IGNORECASE,
)
_PART: Final = r"""(?:"[^"]+"|`[^`]+`|\[[^\]]+\]|[\w$#-]+)"""
NAME: Final = rf"{_PART}(?:\.{{1,2}}{_PART})*"
_RELATION: Final = r"(?:(?:materialized|foreign|external|dynamic|iceberg) )?(?:table|view)"
_CREATE: Final = (
    r"create (?P<replace>or (?:replace|alter) )?(?:\w+ ){0,3}?(?:table|view) "
    r"(?P<if_absent>if not exists )?"
)
_ABOUT_A_TABLE: Final = re.compile(
    rf"""\b(?:(?P<alter>alter {_RELATION} (?:if exists )?(?:only )?)(?P<altered>{NAME})"""
    rf"""|(?P<drop>drop {_RELATION} (?:if exists )?)(?P<dropped>{NAME}(?: ?, ?{NAME})*)"""
    rf"""|(?P<create>{_CREATE})(?P<created>{NAME})"""
    r"|(?P<other>rename table|sp_rename|(?<!, )(?<!grant )truncate(?! ?\()"
    r"|drop (?:schema|database|owned|type|domain))\b)",
    re.IGNORECASE,
)
_RUNS_TEXT: Final = re.compile(r"(?:do|exec|execute|call|begin|declare|if|prepare)\b", re.I)
_LEAVES_STRUCTURE: Final = re.compile(
    r"(?:begin|start|commit|end|rollback|savepoint|set|reset|use|select|with|insert|update|delete"
    r"|merge|copy|comment|grant|revoke|analy[sz]e|vacuum|lock|unlock|refresh|reindex|pragma|print"
    r"|create|(?:alter|drop) (?:index|sequence|trigger|policy|role|user|type|extension))\b",
    re.IGNORECASE,
)

Kind = Literal["alter", "drop", "create", "replace", "other", "unknown"]


@dataclass(frozen=True, slots=True)
class ScriptStatement:
    kind: Kind
    """`other` changes no column and no table; of `unknown` that cannot be told."""
    line: int
    text: str
    """On one line, without comments."""
    tables: tuple[str, ...] = ()
    """Dotted and without quotes."""


def statements_of(script: str) -> Iterator[ScriptStatement]:
    for line, text, code in _split(script):
        # A block runs the statements in its body, and elsewhere a string is only a string.
        if _RUNS_TEXT.match(text):
            parts = [part.strip() for part in text.split(";")]
            found = [each for part in parts if (each := _classified(line, part, part))]
        else:
            first = _classified(line, text, code)
            found = [first] if first else []
        is_known = _LEAVES_STRUCTURE.match(text)
        yield from found or [ScriptStatement("other" if is_known else "unknown", line, text)]


def unquoted(name: str) -> str:
    return re.sub(r"\.+", ".", re.sub(r"""["`\[\]]""", "", name))


def _split(script: str) -> Iterator[tuple[int, str, str]]:
    """Yield each statement's first line, its text, and its text with the strings blanked."""
    line, first = 1, 0
    pieces: list[re.Match[str]] = []
    for piece in _PIECE.finditer(f"{script}\n;"):
        if piece["end"] and first:
            text = "".join(" " if each["comment"] else each[0] for each in pieces)
            code = "".join(_blanked(each) for each in pieces)
            yield first, " ".join(text.split()), " ".join(code.split())
        if piece["end"]:
            pieces, first = [], 0
        else:
            pieces.append(piece)
            first = first or (line if piece[0].strip() and not piece["comment"] else 0)
        line += piece[0].count("\n")


def _blanked(piece: re.Match[str]) -> str:
    return " " if piece["comment"] or piece["text"] or piece["tag"] is not None else piece[0]


def _classified(line: int, text: str, code: str) -> ScriptStatement | None:
    if (found := _ABOUT_A_TABLE.search(code)) is None:
        return None
    # Two statements with no semicolon between them cannot be told apart.
    if found["other"] or len(_ABOUT_A_TABLE.findall(code)) > 1:
        return ScriptStatement("unknown", line, text)
    text = text[text.find(found[0]) :]
    if found["alter"]:
        return ScriptStatement("alter", line, text, (unquoted(found["altered"]),))
    if found["drop"]:
        names = re.findall(NAME, found["dropped"])
        return ScriptStatement("drop", line, text, tuple(map(unquoted, names)))
    # `IF NOT EXISTS` may leave a table that has readers, so it does not make the table new.
    if found["if_absent"]:
        return ScriptStatement("other", line, text)
    kind: Kind = "replace" if found["replace"] else "create"
    return ScriptStatement(kind, line, text, (unquoted(found["created"]),))
