"""Stored text as plain statements: without Jinja, and without a procedure's scaffolding."""

import re
from typing import Final

from sqlglot import exp

from guards.dbt.jinja import has_jinja, without_jinja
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
_SCAFFOLDING: Final = re.compile(
    rf"{_SKIPPED}|;|(?<![\w.@#])(?:case|else|then|if|elsif|elseif|while"
    r"|begin(?:\s+(?:try|catch|tran|transaction|atomic))?|end(?:\s+(?:try|catch|if|while))?)\b"
    r"|[\w@#]+",
    re.IGNORECASE | re.DOTALL,
)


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
        return _flattened("\n" * header[0].count("\n") + body)
    return _flattened(text) if _BLOCK.search(text) else text


def _flattened(script: str) -> str:
    """Every branch counts, and a condition becomes a statement whose reads decide rows."""
    open_cases, statement = 0, ""

    def flatten(found: re.Match[str]) -> str:
        nonlocal open_cases, statement
        text = found[0]
        word = text.split()[0].lower()
        if word == "case" or (word == "end" and open_cases):
            open_cases += 1 if word == "case" else -1
        elif word in ("if", "elsif", "elseif", "while") and not statement:
            statement = "if"
            return "select 1 where"
        elif not open_cases and (
            word in (";", "begin", "end", "else") or (word, statement) == ("then", "if")
        ):
            statement = ""
            return ";" + "\n" * text.count("\n")
        if not statement and word[0].isalpha():
            statement = word
        return text

    return _SCAFFOLDING.sub(flatten, script)
