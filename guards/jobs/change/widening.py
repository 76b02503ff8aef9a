"""Whether a new type holds every value of the old one, and is used in the same way."""

import math
import re
from typing import Final

from sqlglot import exp

from guards.sql.column_types import parse_type, type_parameters

Type = exp.DataType.Type

_INTEGER_DIGITS: Final = {
    Type.TINYINT: 3,
    Type.SMALLINT: 5,
    Type.MEDIUMINT: 7,
    Type.INT: 10,
    Type.BIGINT: 19,
}
_VARYING_TEXT: Final = frozenset({Type.VARCHAR, Type.NVARCHAR, Type.TEXT, Type.LONGTEXT})
_TIMES: Final = frozenset(
    {
        Type.TIME,
        Type.DATETIME,
        Type.TIMESTAMP,
        Type.TIMESTAMPTZ,
        Type.TIMESTAMPNTZ,
        Type.TIMESTAMPLTZ,
    }
)
# What a type means when its size is left out. Elsewhere text is unbounded.
_DEFAULT_TEXT_LENGTH: Final = {
    "snowflake": {Type.VARCHAR: 16_777_216, Type.NVARCHAR: 16_777_216, Type.TEXT: 16_777_216},
    "redshift": {Type.VARCHAR: 256, Type.NVARCHAR: 256, Type.TEXT: 256},
    "tsql": {Type.VARCHAR: 1, Type.NVARCHAR: 1},
    "mysql": {Type.TEXT: 65_535, Type.VARCHAR: 0},
}
_DEFAULT_DECIMAL: Final = {
    "snowflake": (38.0, 0.0),
    "bigquery": (29.0, 9.0),
    "postgres": (math.inf, math.inf),
    "mysql": (10.0, 0.0),
    "hive": (10.0, 0.0),
    "spark": (10.0, 0.0),
    "databricks": (10.0, 0.0),
    "redshift": (18.0, 0.0),
    "duckdb": (15.0, 3.0),
}


def keeping_lengths(sql: str, dialect: str) -> str:
    """DuckDB ignores a text's length, so sqlglot drops it. Its author still meant something."""
    if dialect != "duckdb":
        return sql
    return re.sub(r"\bvarchar\s*\(", "character varying(", sql, flags=re.IGNORECASE)


def declared_type(text: str, dialect: str) -> exp.DataType | None:
    return parse_type(keeping_lengths(text, dialect), dialect) if text else None


def is_widening(old_type: str, new_type: str, dialect: str) -> bool:
    """A type that cannot be read is not known to be wider. The same type counts as widening."""
    old, new = declared_type(old_type, dialect), declared_type(new_type, dialect)
    if old is None or new is None:
        return False
    if old.args.get("nullable") and new.args.get("nullable") is False:
        return False
    if (
        dialect == "tsql" and "real" in new_type.lower()
    ):  # sqlglot reads it as `float`, twice its size.
        return "real" in old_type.lower()
    if old == new:
        return True
    if new.this in _VARYING_TEXT and (old.this in _VARYING_TEXT or old.this is Type.CHAR):
        loses_unicode = old.this is Type.NVARCHAR and new.this is not Type.NVARCHAR
        return _length(new, dialect) >= _length(old, dialect) and not loses_unicode
    if (before := _digits(old, dialect)) and (after := _digits(new, dialect)):
        # 19 digits do not all fit in a BIGINT, although every BIGINT fits in 19 digits.
        spare = int(old.this is Type.DECIMAL and _is_binary_integer(new, dialect))
        return after[0] >= before[0] + spare and after[1] >= before[1]
    if old.this == new.this and old.this in _TIMES:
        precisions = type_parameters(old), type_parameters(new)
        return all(precisions) and precisions[1] >= precisions[0]
    return (old.this, new.this) == (Type.FLOAT, Type.DOUBLE)


def _length(text: exp.DataType, dialect: str) -> float:
    if text.expressions:
        return next(iter(type_parameters(text)), math.inf)  # The other size is MAX.
    if text.this is Type.CHAR:
        return 1
    return _DEFAULT_TEXT_LENGTH.get(dialect, {}).get(text.this, math.inf)


def _is_binary_integer(number: exp.DataType, dialect: str) -> bool:
    return number.this in _INTEGER_DIGITS and dialect != "snowflake"


def _digits(number: exp.DataType, dialect: str) -> tuple[float, float] | None:
    """Return the digits before and after the point, for an exact number."""
    if number.this in _INTEGER_DIGITS:
        if dialect == "snowflake":  # Every integer type is NUMBER(38, 0).
            return 38, 0
        return _INTEGER_DIGITS[Type.BIGINT if dialect == "bigquery" else number.this], 0
    if number.this is not Type.DECIMAL:
        return None
    if not (parameters := type_parameters(number)):
        return _DEFAULT_DECIMAL.get(dialect)
    precision, scale = (*parameters, 0)[:2]
    return precision - scale, scale
