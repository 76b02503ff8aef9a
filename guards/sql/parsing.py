"""The one call to sqlglot's parser, with bounds on its work."""

from typing import Final

import sqlglot
from sqlglot import exp
from sqlglot.errors import ParseError

MAX_SQL_CHARACTERS: Final = 1_000_000
PARSER_FAULTS: Final = (RecursionError, ValueError, LookupError, TypeError, AttributeError)
"""What sqlglot lets out when a function's or a type's arguments are not as it expects."""
_SPARE_NODES: Final = 10_000


def parse_sql(sql: str, dialect: str) -> list[exp.Expr]:
    """Return the statements. Whatever is wrong with the text, it raises only SqlglotError."""
    if len(sql) > MAX_SQL_CHARACTERS:
        raise ParseError("too long")
    try:
        parsed = sqlglot.parse(sql, read=dialect, max_nodes=_node_budget(sql))
    except PARSER_FAULTS as error:
        raise ParseError(type(error).__name__) from None
    return [each for each in parsed if each and not isinstance(each, exp.Semicolon)]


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


def _node_budget(sql: str) -> int:
    """It backtracks: each join without ON, or each nested `date(`, doubles the nodes it tries."""
    return _SPARE_NODES + 2 * len(sql)
