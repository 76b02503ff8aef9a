"""A rule is a SQL predicate that good rows satisfy. As in a CHECK, a null result is no failure."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Final

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from guards.builders.fixtures.reading.assertions import readings
from guards.core.errors import InputError
from guards.core.field_paths import matching_names
from guards.core.snapshot import Assertion
from guards.sql.parsing import UnresolvedSqlError, parse_sql
from guards.sql.reads import read_sql
from guards.sql.relations import KnownTable
from guards.sql.spelling import sql_name

MAX_RULE_CHARACTERS: Final = 100_000
_MOST_QUOTED: Final = 200
_UNIQUE: Final = re.compile(r"\s*unique\s*\((.+)\)\s*", re.IGNORECASE | re.DOTALL)
_NUMBER: Final = re.compile(r"-?\d+(\.\d+)?")
_FLAG: Final = "warrant_row_is_good"


@dataclass(frozen=True, slots=True)
class RowRule:
    predicate: exp.Expr
    columns: tuple[str, ...]
    """As the table's schema spells them."""

    @property
    def compares_rows(self) -> bool:
        """Duplicates are extra rows, which reach a reader of any column."""
        return self.predicate.find(exp.Window) is not None

    def sql(self, dialect: str) -> str:
        return self.predicate.sql(dialect, comments=False)

    def bad_rows(self, relation: str, dialect: str) -> str:
        """Return a query for the rows that break the rule. `relation` is SQL already."""
        if not self.compares_rows:
            return f"select *\nfrom {relation}\nwhere not ({self.sql(dialect)})\n"
        # A window cannot stand in WHERE, and only some warehouses have QUALIFY.
        flag = f"case when not ({self.sql(dialect)}) then 0 else 1 end as {_FLAG}"
        inner = f"select checked.*, {flag}\n    from {relation} checked"
        return f"select *\nfrom (\n    {inner}\n) flagged\nwhere {_FLAG} = 0\n"


def parse_rule(text: str, dialect: str, names: Sequence[str]) -> RowRule:
    """`names` are the table's columns. `unique(a, b)` is short for a count over those columns."""
    if len(text) > MAX_RULE_CHARACTERS:
        raise InputError(f"the rule is over {MAX_RULE_CHARACTERS:,} characters long: shorten it")
    unique = _UNIQUE.fullmatch(text)
    sql = f"count(*) over (partition by {unique[1]}) = 1" if unique else text
    text = text if len(text) <= _MOST_QUOTED else f"{text[:_MOST_QUOTED]}…"
    try:
        parsed = parse_sql(sql, dialect)
    except SqlglotError:
        parsed = []
    predicate = parsed[0] if len(parsed) == 1 else None
    if not isinstance(predicate, exp.Condition) or predicate.find(exp.Query):
        raise InputError(
            f"the rule `{text}` is no predicate on one row: write it like `amount >= 0`"
        )
    if any(not each.find_ancestor(exp.Window) for each in predicate.find_all(exp.AggFunc)):
        raise InputError(f"the rule `{text}` is about the whole table: add `over ()` to aggregates")
    columns = [_resolved(column, names, text) for column in list(predicate.find_all(exp.Column))]
    with suppress(UnresolvedSqlError):  # Such as the `doc` of `f(doc -> 'a')`.
        reads = read_sql(f"select 1 from t where {sql}", dialect, lambda _: KnownTable("t", names))
        unseen = {name for _, name in reads.columns}.difference(map(str.lower, columns))
        columns += (name for name in names if name.lower() in unseen)
    if not columns:
        raise InputError(f"the rule `{text}` names no column: write it like `amount >= 0`")
    return RowRule(predicate, tuple(sorted(set(columns))))


def _resolved(column: exp.Column, names: Sequence[str], text: str) -> str:
    parts = [part.name for part in column.parts]
    found = matching_names(".".join(parts), names)
    if not found and len(parts) > 1 and (found := matching_names(parts[-1], names)):
        for key in ("table", "db", "catalog"):  # It was the table's name, which the query lacks.
            column.set(key, None)
    if len(found) == 1:
        return found[0]
    if not names:
        return ".".join(parts)
    near = get_close_matches(parts[-1].lower(), names, n=1)
    remedy = f"did you mean `{near[0]}`?" if near else "check it against the table's schema"
    raise InputError(f"the rule `{text}` names `{parts[-1]}`, which the table lacks: {remedy}")


def rule_of(assertion: Assertion, columns: Sequence[str], dialect: str) -> str | None:
    """Return the predicate that an assertion or a dbt test checks, if it is one about rows."""
    names = [sql_name(column, dialect) for column in columns]
    if "expression_is_true" in assertion.name and "expression" in assertion.parameters:
        return " ".join([*names[:1], assertion.parameters["expression"]])
    parts = []
    for kind, values, strict in readings(assertion) if names else ():
        if kind == "unique":
            return f"unique({', '.join(names)})"
        if len(names) == 1:
            parts.append(_predicate(kind, names[0], values, dialect, strict=strict))
    return " and ".join(parts) or None


def tested_columns(assertion: Assertion) -> Sequence[str]:
    listing = assertion.parameters.get("combination_of_columns", "")
    return re.findall(r"""["']([^"']+)["']""", listing) or assertion.columns


def _predicate(kind: str, name: str, values: Sequence[str], dialect: str, *, strict: bool) -> str:
    numeric = all(_NUMBER.fullmatch(value) for value in values) and kind != "pattern"
    literals = [v if numeric else exp.Literal.string(v).sql(dialect) for v in values]
    if kind == "not_null":
        return f"{name} is not null"
    if kind.endswith("_values"):
        return f"{name} {'in' if kind == 'accepted_values' else 'not in'} ({', '.join(literals)})"
    if kind == "pattern":
        column = sqlglot.parse_one(name, read=dialect)
        return exp.RegexpLike(this=column, expression=exp.Literal.string(values[0])).sql(dialect)
    subject = f"length({name})" if kind.endswith("_length") else name
    operator = ">" if kind.startswith("min") else "<"
    return f"{subject} {operator if strict else f'{operator}='} {literals[0]}"
