"""One statement, parsed so that its nodes know their place in the author's text."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from sqlglot import exp

from guards.dbt.template import Mask, masked
from guards.sql.parsing import UnresolvedSqlError, check_length, parse_script
from guards.sql.spelling import in_jinja


class Edit(NamedTuple):
    start: int
    end: int
    text: str


@dataclass(frozen=True, slots=True)
class Source:
    text: str
    dialect: str
    is_template: bool = False

    def escaped(self, sql: str) -> str:
        """Return SQL as it must be written into this text."""
        return in_jinja(sql) if self.is_template else sql

    def keyword(self, word: str) -> str:
        """Follow the author's letter case."""
        return word.upper() if re.search(r"\bSELECT\b", self.text) else word

    def edited(self, edits: Iterable[Edit]) -> str:
        line_end = "\r\n" if "\r\n" in self.text else "\n"
        text = self.text
        for start, end, new in sorted(set(edits), reverse=True):
            text = text[:start] + re.sub(r"\r?\n", line_end, new) + text[end:]
        return text

    def separator(self, position: int) -> str:
        """Return what goes between list items at this place: a new line, if that is the style."""
        before = self.text[self.text.rfind("\n", 0, position) + 1 : position]
        if not before.strip():
            return f",\n{before}"
        return f"\n{before}" if before.strip() == "," else ", "


@dataclass(frozen=True, slots=True)
class Statement:
    source: Source
    mask: Mask
    tree: exp.Expr
    query: exp.Query

    def span(self, first: exp.Expr, last: exp.Expr | None = None) -> tuple[int, int]:
        """Return the place of a name, or of several. A `ref` or `source` is taken whole."""
        last = last or first
        if "start" not in first.meta or "end" not in last.meta:
            raise UnresolvedSqlError("has a name whose place in the text is not known")
        start = first.meta["start"]
        return start, self.mask.calls.get(start, last.meta["end"] + 1)

    def written(self, first: exp.Expr, last: exp.Expr | None = None) -> str:
        start, end = self.span(first, last)
        return self.source.text[start:end]


def parse_statement(source: Source) -> Statement:
    """Raises UnresolvedSqlError for anything but one query, bare or in a CREATE or INSERT."""
    check_length(source.text)
    mask = masked(source.text, source.dialect) if source.is_template else Mask(source.text, {}, {})
    trees = parse_script(mask.sql, source.dialect)
    if len(trees) != 1:
        raise UnresolvedSqlError("is not a single statement")
    return Statement(source, mask, trees[0], _query_in(trees[0]))


def _query_in(statement: exp.Expr) -> exp.Query:
    """Return the query, bare or in a CREATE or INSERT, with the statement's CTEs moved onto it."""
    query = statement.expression if isinstance(statement, exp.Create | exp.Insert) else statement
    if not isinstance(query, exp.Query) or not isinstance(query := query.unnest(), exp.Query):
        raise UnresolvedSqlError("is not a query")
    if statement is not query and (outer := statement.args.get("with_")):
        if query.args.get("with_"):
            raise UnresolvedSqlError("has two WITH clauses for one query")
        query.set("with_", outer.pop())
    return query
