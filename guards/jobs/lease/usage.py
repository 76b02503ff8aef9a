"""Which tables a SQL file names, and which of their columns it relies on."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Final

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.scope import traverse_scope

from guards.core.urns import platform_of
from guards.dbt.template import CALL_MARKS, masked
from guards.impact.sql_reads import KnownTable, UnresolvedSqlError, read_sql
from guards.impact.tables import Tables, top_level_names
from guards.sql.column_types import dialect_of
from guards.sql.statement import check_length, parse_script

Name = tuple[str, ...]
"""A table as SQL names it, in lower case. `ref('a')` is `("_ref", "a")`."""

# The dialect is the tables' own, so their names must be found before it is known.
_DIALECTS: Final = ("", "snowflake", "bigquery", "postgres", "databricks", "tsql", "duckdb")
_HIDES_NO_COLUMN: Final = re.compile(r"\W*(if\s+is_incremental\(\)|else|endif|this)\W*")
_CALL: Final = re.compile(r"""\b(ref|source)\s*\((\s*(?:'[^']*'|"[^"]*")[^(){}~]*)\)""")
_NEWCOMER: Final = "warrant_newcomer_"


@dataclass(frozen=True, slots=True)
class Use:
    columns: tuple[str, ...] | None = None
    """In lower case. None stands for all of them."""
    star: bool = False
    """A column that is added to the table would reach the result."""


def table_names(text: str) -> list[Name]:
    """Raises UnresolvedSqlError if no dialect can read the text and it has no `ref` or `source`."""
    check_length(text)
    # Taken apart from the SQL: a macro may be handed a table, and a loop may not parse.
    mask = masked(text, "")
    pieces = [*mask.opaque.values(), *(text[start:end] for start, end in mask.calls.items())]
    calls = {_called(*call) for piece in pieces for call in _CALL.findall(piece)}
    for dialect in _DIALECTS:
        with suppress(UnresolvedSqlError):
            statements = _statements(text, dialect)
            made = {name_of_table(t) for s in statements if (t := _created(s))}
            named = {name_of_table(table) for s in statements for table in stored_tables(s)}
            return sorted((named | calls) - made)
    if not calls:
        raise UnresolvedSqlError("does not parse")
    return sorted(calls)


def find_uses(text: str, bound: Mapping[Name, str], tables: Tables) -> dict[str, Use]:
    """Return each bound URN's use. Where columns cannot be followed, all of them count."""
    dialect = dialect_for(bound, tables)
    whole = {urn: Use(star=True) for urn in bound.values()}
    if has_macros(text):
        return whole
    urns = sorted(whole)

    def resolve(parts: Sequence[str]) -> KnownTable | None:
        if (urn := bound.get(tuple(parts))) is None:
            return None
        names = top_level_names(tables.of(urn))
        # If this column comes out at the other end, so would any other that is added.
        return KnownTable(urn, names and [*names, f"{_NEWCOMER}{urns.index(urn)}"])

    try:
        reads = [read_sql(s.sql(dialect), dialect, resolve) for s in _statements(text, dialect)]
    except (UnresolvedSqlError, SqlglotError):
        return whole
    uses: dict[str, Use] = {}
    for urn in urns:
        names = {name for each in reads for key, name in each.columns if key == urn}
        if not any(urn in each.tables for each in reads):  # It is written to.
            uses[urn] = Use()
        elif any(name.startswith(_NEWCOMER) for name in names):
            uses[urn] = Use(star=True)
        else:
            uses[urn] = Use(tuple(sorted(names)))
    return uses


def unknown_columns(text: str, bound: Mapping[Name, str], tables: Tables) -> list[str]:
    """Return the columns that the SQL names and that certainly do not exist."""
    dialect = dialect_for(bound, tables)
    known = {
        name: KnownTable(urn, [column.lower() for column in top_level_names(tables.of(urn))])
        for name, urn in bound.items()
    }
    if has_macros(text) or not all(table.columns for table in known.values()):
        return []
    found: set[str] = set()
    with suppress(UnresolvedSqlError):
        for statement in _statements(text, dialect):
            try:
                read_sql(statement.sql(dialect), dialect, lambda parts: known.get(tuple(parts)))
            except UnresolvedSqlError:
                found.update(_strangers(statement, known))
    return sorted(found)


def dialect_for(bound: Mapping[Name, str], tables: Tables) -> str:
    urns = sorted(bound.values())
    platforms = (platform_of(member) for urn in urns for member in tables.members(urn))
    return dialect_of(*platforms) or next((tables.dialect(tables.of(urn)) for urn in urns), "")


def has_macros(text: str) -> bool:
    return not all(map(_HIDES_NO_COLUMN.fullmatch, masked(text, "").opaque.values()))


def stored_tables(statement: exp.Expr) -> list[exp.Table]:
    """Leave out CTEs, functions, and the blanks that stand for Jinja such as `{{ this }}`."""
    try:
        scopes = traverse_scope(statement)
    except (SqlglotError, RecursionError):
        raise UnresolvedSqlError("does not parse") from None
    ctes = {
        id(table)
        for scope in scopes
        for table in scope.tables
        if not table.db and table.name.lower() in map(str.lower, scope.cte_sources)
    }
    return [
        table
        for table in statement.find_all(exp.Table)
        if isinstance(table.this, exp.Identifier | exp.Dot) and id(table) not in ctes
        if table.name.strip("_")
    ]


def name_of_table(table: exp.Table) -> Name:
    return tuple(part.name.lower() for part in table.parts)


def as_written(name: Name) -> str:
    if name[0] in CALL_MARKS:
        return f"{name[0][1:]}({', '.join(map(repr, name[1:]))})"
    return ".".join(name)


def _called(call: str, arguments: str) -> Name:
    names = re.findall(r"""(?:^|,)\s*['"]([^'"]*)['"]""", arguments.lower())
    return (f"_{call}", *(names[-1:] if call == "ref" else names))


def _statements(text: str, dialect: str) -> list[exp.Expr]:
    statements = parse_script(masked(text, dialect).sql, dialect)
    if any(isinstance(statement, exp.Command) for statement in statements):
        raise UnresolvedSqlError("does not parse")
    return statements


def _created(statement: exp.Expr) -> exp.Table | None:
    return statement.this.find(exp.Table) if isinstance(statement, exp.Create) else None


def _strangers(statement: exp.Expr, known: Mapping[Name, KnownTable]) -> Iterator[str]:
    stored = [t for t in stored_tables(statement) if t is not _created(statement)]
    if not all(name_of_table(table) in known for table in stored):
        return
    columns: dict[str, set[str]] = {}
    for table in stored:
        columns.setdefault(table.alias_or_name.lower(), set()).update(
            known[name_of_table(table)].columns
        )
    # `select x as x` defines nothing.
    aliases = (a for a in statement.find_all(exp.Alias) if a.this.name.lower() != a.alias.lower())
    defined = {alias.alias.lower() for alias in aliases}
    for alias in statement.find_all(exp.TableAlias):
        defined.update(each.name.lower() for each in (alias, *alias.columns))
    derived = {each.alias.lower() for each in statement.find_all(exp.CTE, exp.Subquery)}
    named = (t for t in statement.find_all(exp.Table) if not t.db and t.name.lower() in derived)
    derived |= {table.alias.lower() for table in named}
    anywhere = defined.union(*columns.values())
    for column in statement.find_all(exp.Column):
        name, owner = column.name.lower(), column.table.lower()
        if column.is_star:
            continue
        if owner in columns and owner not in derived:
            if name not in columns[owner]:
                yield f"{owner}.{name}"
        elif name not in anywhere and (not owner or owner in derived):
            yield name
