"""Ways to read a column that following a query's column references would miss."""

import re
from collections.abc import Mapping
from typing import Final

from sqlglot import exp

from guards.core.snapshot import Sql
from guards.dbt.jinja import has_jinja
from guards.impact.column_flow import WRITTEN, KnownTable, UnnamedReadError, UnresolvedSqlError

_COMMENT_OR_RELATION: Final = re.compile(
    r"--[^\n]*|/\*.*?\*/|\{#.*?#\}|\{\{-?\s*(?:ref|source)\s*\([^{}]*\)\s*-?\}\}", re.DOTALL
)
_CONFIG: Final = re.compile(r"\{\{-?\s*config\s*\(.*?\)\s*-?\}\}", re.DOTALL)
_STRING: Final = re.compile(r"'[^']*'|\"[^\"]*\"")
_WORD: Final = re.compile(r"[\w$]+(?![\w$(])")  # Not the name of a macro.


def refuse_indirect_names(statement: exp.Expr, dialect: str) -> None:
    """Raises UnresolvedSqlError if a column or a table is chosen other than by its name."""
    for node in statement.walk():
        is_dollar_number = isinstance(node, exp.Parameter) and node.name.isdigit()
        # Elsewhere `$1` is a bound value.
        if isinstance(node, exp.PositionalColumn) or (is_dollar_number and dialect == "snowflake"):
            raise UnnamedReadError("picks a column by its position")
        if isinstance(node, exp.DynamicIdentifier) or (
            isinstance(node, exp.TableFromRows) and not isinstance(node.this, exp.Func)
        ):
            raise UnnamedReadError("takes a name from a string or a variable")
        if isinstance(node, exp.TableArgument):
            raise UnnamedReadError("passes a whole table to a function")
        if isinstance(node, exp.Table) and "*" in node.name:
            raise UnresolvedSqlError("picks its tables by pattern")
        if isinstance(node, exp.OnConflict) and (
            node.args.get("duplicate") or node.find(exp.Select)
        ):
            raise UnresolvedSqlError("reads more when a row already exists")


def refuse_disguised_columns(query: exp.Query, tables: Mapping[str, KnownTable]) -> None:
    """The parser takes `amount.lower()` for a function, and `from o.items` for a table."""
    columns = {name.lower() for table in tables.values() for name in table.columns}
    for name in query.find_all(exp.Identifier):
        root = name.parent
        while isinstance(root, exp.Dot):
            root = root.this
        is_path = isinstance(name.parent, exp.Dot) and isinstance(root, exp.Identifier)
        if is_path and name.name in columns:
            raise UnresolvedSqlError(f"calls a method of {name.name}")
    for table in query.find_all(exp.Table):
        written = table.meta.get(WRITTEN, [])
        if len(written) > 1 and written[1] in columns and written[0] in _outer_aliases(table):
            raise UnresolvedSqlError(f"selects from inside {written[1]}")


def _outer_aliases(table: exp.Table) -> set[str]:
    aliases: set[str] = set()
    select = table.parent_select
    while select and (select := select.parent_select):
        sources = (select.args.get("from_"), *(select.args.get("joins") or ()))
        aliases.update(source.this.alias_or_name for source in sources if source)
    return aliases


def template_words(sql: Sql) -> set[str]:
    """Return, in lower case, what a dbt model's source says, in every branch and in its config.

    The compiled form lacks `unique_key`, hooks and, on a full build, the incremental filter.
    """
    source = sql.template or sql.text
    if not has_jinja(source):
        return set()
    source = _CONFIG.sub(lambda call: " ".join(_STRING.findall(call[0])), source)
    return set(_WORD.findall(_COMMENT_OR_RELATION.sub(" ", source).lower()))
