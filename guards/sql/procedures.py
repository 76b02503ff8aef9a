"""Stored text as plain statements: without Jinja, and without a procedure's scaffolding."""

import re
from dataclasses import dataclass
from typing import Final

from sqlglot import exp

from guards.dbt.jinja import has_jinja, without_jinja
from guards.sql.dialects import facts_of
from guards.sql.parsing import UnresolvedSqlError, check_length

_BRACES_IN_TEXT: Final = re.compile(r"'\{[{%][^'()]*'")
"""`'{{a,b}}'` is an array, and `'{%'` is a pattern."""
_SKIPPED: Final = r"""--[^\n]*|/\*.*?(?:\*/|\Z)|'[^']*'|"[^"]*"|`[^`]*`|\[[^\[\]]*\]"""
_PROCEDURE: Final = re.compile(
    r"(?:\s|--[^\n]*+|/\*.*?\*/)*+(?:create(?:\s+or\s+\w+)?|alter)\s+proc(?:edure)?\b"
    r".*?(?:(?P<quote>\$\w*\$)|(?=\bbegin\b)|\bas\b(?=\s++(?:select|insert|update|delete|merge"
    r"|with|set|declare|truncate|if)\b))",
    re.IGNORECASE | re.DOTALL,
)
_BLOCK: Final = re.compile(r"(?:\A|;|\n)[ \t]*(?:begin|if|while)\s", re.IGNORECASE)
_TOKEN: Final = re.compile(
    rf"{_SKIPPED}|[;()]|begin\s+(?:try|catch|tran|transaction|atomic)\b"
    r"|end[ \t]+(?:try|catch|if|while)\b|return(?:[ \t]+\d+)?\b|[\w.@#]+",
    re.IGNORECASE | re.DOTALL,
)
_TABLE_VARIABLE: Final = re.compile(r"\bdeclare\s+@(\w+)\s+(?:as\s+)?table\b", re.IGNORECASE)
_CONDITIONS: Final = ("if", "elsif", "elseif", "while")
_WRITES: Final = ("insert", "update", "delete", "merge")
_OPENERS: Final = (
    *_WRITES, "select", "set", "declare", "create", "drop", "truncate", "if", "while", "print",
    "commit", "rollback", "exec", "execute",
)  # fmt: skip
_CONTINUED_BY: Final = {
    "with": ("select", *_WRITES),
    "insert": ("select", "exec", "execute"),
    "update": ("set",),
    "create": ("select",),
}
_NEVER_LAST: Final = ("union", "all", "except", "intersect", "for", "then", "table", "view")


def is_template(text: str) -> bool:
    return has_jinja(text) and has_jinja(_BRACES_IN_TEXT.sub("", text))


def plain_sql(text: str, dialect: str) -> str:
    """Raises UnresolvedSqlError."""
    check_length(text)
    if is_template(text):
        rendered = without_jinja(text, lambda _, names: exp.to_identifier(names[-1]).sql(dialect))
        if rendered is None:
            raise UnresolvedSqlError("is a template, and the catalog has no compiled form")
        text = rendered
    if header := _PROCEDURE.match(text):
        body = text[header.end() :]
        if header["quote"]:
            body = body.partition(header["quote"])[0]
        text = "\n" * header[0].count("\n") + body
    needs_semicolons = facts_of(dialect).semicolons_are_optional
    if not (header or needs_semicolons or _BLOCK.search(text)):
        return text
    variables = {name.lower() for name in _TABLE_VARIABLE.findall(text)}
    flattener = _Flattener(needs_semicolons, variables)
    return _TOKEN.sub(flattener.replace, _TABLE_VARIABLE.sub(r"create table #\1", text))


@dataclass(slots=True)
class _Flattener:
    """Every branch counts, and a condition becomes a statement whose reads decide rows."""

    needs_semicolons: bool
    table_variables: set[str]
    depth: int = 0
    """Of brackets and CASE, inside which no statement begins."""
    statement: str = ""
    previous: str = ""

    def replace(self, found: re.Match[str]) -> str:
        text = found[0]
        if text.startswith(("--", "/*")):
            return text
        word = text.split()[0].lower()
        replaced = self._replaced(word, text)
        self.previous = word
        return replaced

    def _replaced(self, word: str, text: str) -> str:
        if word.startswith("@") and word[1:] in self.table_variables:
            return f"#{text[1:]}"
        if word in ("(", "case"):
            self.statement = self.statement or word
            self.depth += 1
        elif word in (")", "end") and self.depth:
            self.depth -= 1
        elif self.depth:
            pass
        elif self._is_boundary(word):
            self.statement = ""
            return ";" + "\n" * text.count("\n")
        elif word in _CONTINUED_BY.get(self.statement, ()):
            self.statement = word
        elif not self.statement or self._opens_another(word):
            separator, self.statement = ";" if self.statement else "", word
            if word in _CONDITIONS:
                return f"{separator}select 1 where"
            return separator + ("select" if word == "print" else text)
        return text

    def _is_boundary(self, word: str) -> bool:
        ends_condition = word == "then" and self.statement in _CONDITIONS
        ends_batch = word in ("go", "return") and self.needs_semicolons
        return word in (";", "begin", "end", "else") or ends_condition or ends_batch

    def _opens_another(self, word: str) -> bool:
        is_inside = self.statement == "merge" or self.previous in _NEVER_LAST
        return self.needs_semicolons and word in _OPENERS and not is_inside
