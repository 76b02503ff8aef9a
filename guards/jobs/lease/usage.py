"""Which tables a SQL file names, and which of their columns it relies on."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Final

from sqlglot import exp

from guards.core.urns import platform_of
from guards.dbt.template import CALL_MARKS, masked
from guards.impact.tables import Tables, top_level_names
from guards.sql.column_types import dialect_of
from guards.sql.parsing import (
    Name,
    UnresolvedSqlError,
    check_length,
    name_parts,
    shared_parse,
    stored_tables,
)
from guards.sql.reads import read_sql, read_with_faults
from guards.sql.relations import KnownTable

_HIDES_NO_COLUMN: Final = re.compile(r"\W*(if\s+is_incremental\(\)|else|endif|this)\W*")
_CALL: Final = re.compile(r"""\b(ref|source)\s*\((\s*(?:'[^']*'|"[^"]*")[^(){}~]*)\)""")
_TABLE_PLACE: Final = re.compile(r"\b(?:from|join|into|update)\s+([\w.$\"`\[\]-]+)", re.IGNORECASE)
_CTE_NAME: Final = re.compile(r"\b(\w++)\s++as\s*+\(", re.IGNORECASE)
_NEWCOMER: Final = "warrant_newcomer_"


@dataclass(frozen=True, slots=True)
class Use:
    columns: tuple[str, ...] | None = None
    """In lower case. None stands for all of them."""
    star: bool = False
    """A column that is added to the table would reach the result."""


def likely_tables(text: str) -> list[str]:
    """Return, without parsing, the last names of tables: their warehouse gives the dialect."""
    check_length(text)
    sql = masked(text, "").sql.lower()
    names = [re.sub(r"[\"`\[\]]", "", name) for name in _TABLE_PLACE.findall(sql)]
    ctes = set(_CTE_NAME.findall(sql))
    return sorted(
        {name.rpartition(".")[2] for name in names if name.strip("_") and name not in ctes}
    )


def table_names(text: str, dialect: str = "") -> list[Name]:
    """Raises UnresolvedSqlError if the text cannot be read and has no `ref` or `source`."""
    check_length(text)
    # Taken apart from the SQL: a macro may be handed a table, and a loop may not parse.
    mask = masked(text, dialect)
    pieces = [*mask.opaque.values(), *(text[start:end] for start, end in mask.calls.items())]
    calls = {_called(*call) for piece in pieces for call in _CALL.findall(piece)}
    try:
        statements = shared_parse(mask.sql, dialect)
        if any(isinstance(statement, exp.Command) for statement in statements):
            raise UnresolvedSqlError("does not parse")
    except UnresolvedSqlError:
        if not calls:
            raise
        statements = ()
    made = {name_parts(t) for s in statements if (t := _created(s))}
    named = {name_parts(table) for s in statements for table in stored_tables(s)}
    return sorted((named | calls) - made)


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
        reads = read_sql(masked(text, dialect).sql, dialect, resolve)
    except UnresolvedSqlError:
        return whole
    uses: dict[str, Use] = {}
    for urn in urns:
        names = {name for key, name in reads.columns if key == urn}
        if urn not in reads.tables or any(key == urn for key, _ in reads.written):
            uses[urn] = Use()
        elif any(name.startswith(_NEWCOMER) for name in names):
            uses[urn] = Use(star=True)
        else:
            uses[urn] = Use(tuple(sorted(names)))
    return uses


def unknown_columns(text: str, bound: Mapping[Name, str], tables: Tables) -> list[str]:
    """Return the columns that the SQL names and that certainly do not exist."""
    dialect = dialect_for(bound, tables)
    known = {name: KnownTable(urn, top_level_names(tables.of(urn))) for name, urn in bound.items()}
    if has_macros(text):
        return []
    try:
        reads = read_with_faults(masked(text, dialect).sql, dialect, lambda n: known.get(tuple(n)))
    except UnresolvedSqlError:
        return []
    return sorted({fault.name for fault in reads.faults if fault.kind == "missing"})


def dialect_for(bound: Mapping[Name, str], tables: Tables) -> str:
    urns = sorted(bound.values())
    platforms = (platform_of(member) for urn in urns for member in tables.members(urn))
    return dialect_of(*platforms) or next((tables.dialect(tables.of(urn)) for urn in urns), "")


def has_macros(text: str) -> bool:
    return not all(map(_HIDES_NO_COLUMN.fullmatch, masked(text, "").opaque.values()))


def as_written(name: Name) -> str:
    if name[0] in CALL_MARKS:
        return f"{name[0][1:]}({', '.join(map(repr, name[1:]))})"
    return ".".join(name)


def _called(call: str, arguments: str) -> Name:
    names = re.findall(r"""(?:^|,)\s*['"]([^'"]*)['"]""", arguments.lower())
    return (f"_{call}", *(names[-1:] if call == "ref" else names))


def _created(statement: exp.Expr) -> exp.Table | None:
    return statement.this.find(exp.Table) if isinstance(statement, exp.Create) else None
