"""Native column types, as sqlglot reads them in each platform's dialect."""

import re

from sqlglot import exp
from sqlglot.errors import SqlglotError

from guards.sql.dialects import dialect_of, facts_of
from guards.sql.parsing import MAX_SQL_CHARACTERS, PARSER_FAULTS, exhausts_the_parser

__all__ = ["declared_type", "dialect_of", "keeping_lengths", "parse_type", "type_parameters"]


def parse_type(native_type: str, dialect: str) -> exp.DataType | None:
    try:
        if len(native_type) > MAX_SQL_CHARACTERS or exhausts_the_parser(native_type, dialect):
            return None
        parsed = exp.DataType.build(native_type, dialect=dialect)
    except (SqlglotError, *PARSER_FAULTS):
        return None
    return None if parsed.is_type(exp.DataType.Type.UNKNOWN) else parsed


def keeping_lengths(sql: str, dialect: str) -> str:
    """DuckDB ignores a text's length, so sqlglot drops it. Its author still meant something."""
    if not facts_of(dialect).ignores_text_lengths:
        return sql
    return re.sub(r"\bvarchar\s*\(", "character varying(", sql, flags=re.IGNORECASE)


def declared_type(text: str, dialect: str) -> exp.DataType | None:
    return parse_type(keeping_lengths(text, dialect), dialect) if text else None


def type_parameters(parsed: exp.DataType) -> list[int]:
    """Return the length, or the precision and scale."""
    names = (part.name for part in parsed.expressions if isinstance(part, exp.DataTypeParam))
    return [int(name) for name in names if name.isdecimal() and len(name) < 20]
