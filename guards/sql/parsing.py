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
        # It backtracks: each join without ON, or each nested `date(`, doubles the nodes it tries.
        parsed = sqlglot.parse(sql, read=dialect, max_nodes=_SPARE_NODES + 2 * len(sql))
    except PARSER_FAULTS as error:
        raise ParseError(type(error).__name__) from None
    return [each for each in parsed if each and not isinstance(each, exp.Semicolon)]
