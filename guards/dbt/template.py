"""dbt source without dbt: masked, to find positions in it, or rendered, to run it."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final

from sqlglot import exp

from guards.dbt.jinja import has_jinja, without_jinja

CALL_MARKS: Final = ("_ref", "_source")
"""`ref('a')` is read as the table `_ref.a`, which no CTE called `a` can be taken for."""

_STRING: Final = r'"(?:\\.|[^"\\])*+"'
_IN_TAG: Final = rf"""(?:{_STRING}|'(?:\\.|[^'\\])*+'|[^'"])*?"""
_BLOCK: Final = r"\{%-?\s*+(?:set\s++\w++\s*+-?%\}|macro\b|call\b)"
_CONFIG: Final = r"\{\{-?\s*+config\s*+\("
# What never closes is matched to the end as `open`, so that the rest is searched only once.
_PIECE: Final = re.compile(
    r"\{#.*?#\}"
    r"|\{%-?\s*+(set\s++\w++\s*+-?%\}.*?endset|macro\b.*?endmacro|call\b.*?endcall)\s*+-?%\}"
    rf"|(?!{_BLOCK})\{{%.*?%\}}"
    rf"|{_CONFIG}{_IN_TAG}\)\s*+-?\}}\}}"
    rf"|(?!{_CONFIG})\{{\{{{_IN_TAG}\}}\}}"
    r"|(?P<open>\{[{%#].*)",
    re.DOTALL,
)
_SILENT: Final = re.compile(r"\{#|\{\{-?\s*config\s*\(")
_LITERAL: Final = re.compile(
    rf'\{{\{{ ({_STRING})(?: if target\.type != "duckdb" else {_STRING})? \}}\}}'
)
_UNTIL_TAG: Final = r"(?:(?!\{%).)*"
_INCREMENTAL: Final = re.compile(
    rf"\{{%-?\s*if\s+is_incremental\(\)\s*-?%\}}{_UNTIL_TAG}"
    rf"(?:\{{%-?\s*else\s*-?%\}}({_UNTIL_TAG}))?\{{%-?\s*endif\s*-?%\}}",
    re.DOTALL,
)


@dataclass(frozen=True, slots=True)
class Mask:
    sql: str
    """As long as the template, so that a position in one is the same place in the other."""
    calls: dict[int, int]
    """Where each `ref` or `source` starts, and where it ends."""
    opaque: dict[int, str]
    """The Jinja that only dbt could follow, by where it starts."""


def masked(template: str, dialect: str) -> Mask:
    calls: dict[int, int] = {}
    opaque: dict[int, str] = {}

    def blank(piece: re.Match[str]) -> str:
        text = piece[0]
        if piece["open"]:
            if has_jinja(text):
                opaque[piece.start()] = text
            return text
        if _SILENT.match(text):
            return " " * len(text)
        table = _table(text, dialect)
        if table and len(table) <= len(text):
            calls[piece.start()] = piece.end()
            return table.ljust(len(text))
        opaque[piece.start()] = text
        # An expression becomes a name, since it may stand for a value or be part of an alias.
        return ("_" if text.startswith("{{") else " ") * len(text)

    return Mask(_PIECE.sub(blank, template), calls, opaque)


def rendered(template: str, dialect: str) -> str | None:
    """Return the SQL of a full refresh in the warehouse, or None if only dbt can render it."""
    unknown: list[str] = []

    def render(piece: re.Match[str]) -> str:
        if piece["open"]:
            unknown.extend(filter(has_jinja, [piece[0]]))
            return piece[0]
        if _SILENT.match(piece[0]):
            return ""
        if literal := _LITERAL.fullmatch(piece[0]):
            try:
                return str(json.loads(literal[1]))
            except ValueError:
                pass
        elif table := _table(piece[0], dialect):
            return table
        unknown.append(piece[0])
        return ""

    sql = _PIECE.sub(render, _INCREMENTAL.sub(lambda block: block[1] or "", template))
    return None if unknown else sql


def after_config(template: str) -> int:
    """Return where the SQL may begin, below the model's `config` and its Jinja comments."""
    end = 0
    for piece in _PIECE.finditer(template):
        if piece["open"] or template[end : piece.start()].strip() or not _SILENT.match(piece[0]):
            break
        end = piece.end()
    return len(template) - len(template[end:].lstrip())


def _table(piece: str, dialect: str) -> str | None:
    def relation(call: str, arguments: Sequence[str]) -> str:
        names = arguments[-1:] if call == "ref" else arguments
        return ".".join(exp.to_identifier(name).sql(dialect) for name in (f"_{call}", *names))

    return without_jinja(piece, relation)
