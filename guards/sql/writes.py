"""The tables that a logged statement writes."""

import re
from collections.abc import Iterator
from typing import Final

from sqlglot import exp

from guards.sql.parsing import Name, UnresolvedSqlError, is_named, name_parts, shared_parse
from guards.sql.procedures import plain_sql
from guards.sql.scripts import NAME, unquoted

_WRITES: Final = (exp.Insert, exp.Update, exp.Delete, exp.Merge, exp.Create, exp.Into)
_MAY_WRITE: Final = re.compile(r"\b(?:insert|update|delete|merge|create|into)\b", re.IGNORECASE)
_AFTER_A_VERB: Final = re.compile(
    rf"\b(?:into|update|delete\s+from|delete|insert|merge|overwrite|table|view)\s+(?=({NAME}))",
    re.IGNORECASE,
)


def written_tables(text: str, dialect: str) -> set[Name]:
    """Of a text that cannot be followed, return every name that stands where a target could."""
    if not _MAY_WRITE.search(text):  # Most logged statements only read, and need no parse.
        return set()
    try:
        statements = shared_parse(plain_sql(text, dialect), dialect)
    except UnresolvedSqlError:
        return _possible_targets(text)
    if any(statement.find(exp.Command) for statement in statements):
        return _possible_targets(text)
    writes = (write for statement in statements for write in statement.find_all(*_WRITES))
    return {name_parts(table) for write in writes for table in _targets(write)}


def _targets(write: exp.Expr) -> Iterator[exp.Table]:
    """T-SQL and MySQL may give the target as an alias from the FROM clause."""
    for target in write.args.get("tables") or [write.this]:
        table = target.this if isinstance(target, exp.Schema) else target
        if isinstance(table, exp.Table) and is_named(table):
            aliases = {t.alias.lower(): t for t in write.find_all(exp.Table) if is_named(t)}
            yield table if table.db else aliases.get(table.name.lower(), table)


def _possible_targets(text: str) -> set[Name]:
    return {tuple(unquoted(name).lower().split(".")) for name in _AFTER_A_VERB.findall(text)}
