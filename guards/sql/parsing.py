"""The one call to sqlglot's parser, with bounds on its work, and the tables that a tree names."""

import logging
from functools import lru_cache
from typing import Final

import sqlglot
from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.tokenizer_core import Token

MAX_SQL_CHARACTERS: Final = 1_000_000
PARSER_FAULTS: Final = (RecursionError, ValueError, LookupError, TypeError, AttributeError)
"""What sqlglot lets out when a function's or a type's arguments are not as it expects."""
_SPARE_NODES: Final = 10_000

# sqlglot warns on the console about syntax that it passes over; here that becomes `unknown`.
logging.getLogger("sqlglot").setLevel(logging.ERROR)

Name = tuple[str, ...]
"""A table or a column as SQL names it, in lower case. `ref('a')` is `("_ref", "a")`."""


class UnresolvedSqlError(Exception):
    """The statement cannot be followed to its columns. The message completes "its SQL …"."""


class UnnamedReadError(UnresolvedSqlError):
    """It may read a column whose name is nowhere in its text."""


def parse_sql(sql: str, dialect: str, tokens: list[Token] | None = None) -> list[exp.Expr]:
    """Return statements that the caller may edit. Bad text raises only SqlglotError."""
    if len(sql) > MAX_SQL_CHARACTERS:
        raise ParseError("too long")
    try:
        grammar = Dialect.get_or_raise(dialect)
        parser = grammar.parser(max_nodes=_node_budget(sql))
        parsed = parser.parse(grammar.tokenize(sql) if tokens is None else tokens, sql)
    except PARSER_FAULTS as error:
        raise ParseError(type(error).__name__) from None
    return [each for each in parsed if each and not isinstance(each, exp.Semicolon)]


@lru_cache(maxsize=16)
def shared_parse(sql: str, dialect: str) -> tuple[exp.Expr, ...]:
    """Return statements that every caller shares, so none may edit. Raises UnresolvedSqlError."""
    check_length(sql)
    try:
        return tuple(parse_sql(_without_mark(sql), dialect, shared_tokens(sql, dialect)))
    except (SqlglotError, *PARSER_FAULTS):
        raise UnresolvedSqlError("does not parse") from None


@lru_cache(maxsize=2)
def shared_tokens(sql: str, dialect: str) -> list[Token]:
    """Making them takes as long as parsing them, and they are looked at again right after."""
    return sqlglot.tokenize(_without_mark(sql), dialect)


def parse_script(sql: str, dialect: str) -> list[exp.Expr]:
    """Return statements that the caller may edit. Raises UnresolvedSqlError."""
    return [statement.copy() for statement in shared_parse(sql, dialect)]


def check_length(text: str) -> None:
    if len(text) > MAX_SQL_CHARACTERS:
        raise UnresolvedSqlError(f"is over {MAX_SQL_CHARACTERS:,} characters long")


def name_parts(node: exp.Table | exp.Column) -> Name:
    return tuple(part.name.lower() for part in node.parts)


def is_named(table: exp.Expr) -> bool:
    """Whether it is a table or a CTE, and not a function in the place of one."""
    return isinstance(table, exp.Table) and isinstance(
        table.parts and table.parts[-1], exp.Identifier
    )


def stored_tables(statement: exp.Expr) -> list[exp.Table]:
    """Leave out CTEs, functions, and the blanks that stand for Jinja such as `{{ this }}`."""
    tables = filter(is_named, statement.find_all(exp.Table))
    return [table for table in tables if table.name.strip("_") and not cte_of(table)]


def cte_of(table: exp.Table, *, recursive: bool = False) -> exp.Expr | None:
    """Return the CTE that a name means. `recursive` supplies a RECURSIVE that was left out."""
    name = table.name.lower()
    node: exp.Expr = table
    while node.parent and len(table.parts) == 1:
        child, node = node, node.parent
        if isinstance(node, exp.With):
            sees_all = recursive or node.args.get("recursive")
            visible = node.expressions if sees_all else node.expressions[: child.index]
        else:
            clause = node.args.get("with_")
            visible = clause.expressions if clause and clause is not child else []
        for cte in visible:
            if isinstance(cte, exp.CTE) and cte.alias.lower() == name:
                return cte
    return None


def exhausts_the_parser(native_type: str, dialect: str) -> bool:
    """`DataType.build` takes no budget, so a type with many brackets is first tried under one."""
    if native_type.count("(") + native_type.count("[") < 8:
        return False
    try:
        sqlglot.parse_one(
            native_type, read=dialect, into=exp.DataType, max_nodes=_node_budget(native_type)
        )
    except ParseError as error:
        return any("Maximum number" in each["description"] for each in error.errors)
    return False


def _without_mark(sql: str) -> str:
    return sql.replace("\ufeff", " ")


def _node_budget(sql: str) -> int:
    """It backtracks: each join without ON, or each nested `date(`, doubles the nodes it tries."""
    return _SPARE_NODES + 2 * len(sql)
