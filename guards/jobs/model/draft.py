"""A draft, read against the catalog: what the rules are given."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Final

from sqlglot import exp

from guards.core.field_paths import overlaps
from guards.core.labels import column_sensitivity
from guards.core.policy import Policy
from guards.core.snapshot import Column
from guards.impact.tables import top_level_names
from guards.jobs.lease.terms import LeaseIndex
from guards.jobs.lease.usage import dialect_for
from guards.sql.parsing import Name, UnresolvedSqlError, name_parts, stored_tables
from guards.sql.reads import SqlReads, read_sql
from guards.sql.relations import KnownTable, Ref
from guards.sql.statement import Source, Statement, parse_statement

_QUOTED: Final = r"""(?:'[\w .$-]*'|"[\w .$-]*")"""
_WORDS: Final = rf"(?:{_QUOTED}|\[\s*(?:{_QUOTED}[\s,]*)*\])"
_SETTING: Final = rf"(?:materialized|tags|unique_key)\s*=\s*{_WORDS}[\s,]*"
# dbt runs whatever else is in a template, and `config` can hold hooks.
_INERT_JINJA: Final = re.compile(
    rf"\{{\{{\s*(?:ref|source)\(\s*{_QUOTED}(?:\s*,\s*{_QUOTED})?\s*\)\s*\}}\}}"
    rf"|(?<!\S)\{{\{{\s*config\(\s*(?:{_SETTING})+\)\s*\}}\}}"
    r"|(?<!\S)\{#(?!-)(?:(?!#\}).)*(?<!-)#\}",
    re.DOTALL,
)


@dataclass(frozen=True, slots=True)
class DraftTrial:
    """What came of running a draft on generated rows."""

    error: str = ""
    rows: int = 0
    columns: int = 0
    tests: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """By column, the dbt tests that follow from the query and that held on those rows."""


@dataclass(frozen=True, slots=True)
class Attempt:
    """One draft, with all that was observed about it."""

    name: str
    sql: str
    tables: tuple[tuple[Name, str], ...]
    """Each name that the catalog has, with its URN."""
    trial: DraftTrial | None = None


class ModelDraft:
    def __init__(self, attempt: Attempt, catalog: LeaseIndex, policy: Policy) -> None:
        self.attempt, self.catalog, self.policy = attempt, catalog, policy
        self.bound = dict(attempt.tables)
        self.source = Source(attempt.sql, dialect_for(self.bound, catalog.tables), True)
        self.statement: Statement | None = None
        self.reads: SqlReads | None = None
        self.problem = ""
        """Why there is no statement, or else why its columns could not be followed."""
        try:
            self.statement = _one_query(self.source)
            if self.bound and not self.unknown_tables:
                self.reads = read_sql(self.statement.mask.sql, self.source.dialect, self.resolve)
        except UnresolvedSqlError as error:
            self.problem = str(error)

    @cached_property
    def unknown_tables(self) -> list[exp.Table]:
        """A function in the place of a table is one too: it can read anything."""
        if self.statement is None:
            return []
        tree = self.statement.tree
        functions = (t for t in tree.find_all(exp.Table) if not isinstance(t.this, exp.Identifier))
        return [*functions, *(t for t in stored_tables(tree) if not self.resolve(name_parts(t)))]

    def resolve(self, parts: Sequence[str]) -> KnownTable | None:
        urn = self.bound.get(tuple(parts))
        names = top_level_names(self.catalog.tables.of(urn)) if urn else []
        return KnownTable(urn, names) if urn and names else None

    def columns(self, ref: Ref) -> list[Column]:
        """The column on each sibling, with whatever is nested in it or around it."""
        members = self.catalog.members(ref[0])
        return [c for member in members for c in member.columns if overlaps(c.name.lower(), ref[1])]

    def sensitive(self, ref: Ref) -> set[str]:
        members, patterns = self.catalog.members(ref[0]), self.policy.sensitive.labels
        return {label.name for label in column_sensitivity(members, ref[1], patterns)[0]}


def _one_query(source: Source) -> Statement:
    if re.search(r"\{[{%#]", _INERT_JINJA.sub(" ", source.text)):
        allowed = "`ref`, `source` and a `config` of materialized, tags or unique_key"
        raise UnresolvedSqlError(f"has Jinja other than {allowed}")
    statement = parse_statement(source)
    writes = (exp.Create, exp.Insert, exp.Update, exp.Delete, exp.Merge, exp.Into, exp.Lock)
    if statement.tree.find(*writes):
        raise UnresolvedSqlError("writes or locks")
    return statement
