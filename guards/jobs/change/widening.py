"""Whether a new type holds every value of the old one, and is used in the same way."""

import math
from typing import Final

from sqlglot import exp

from guards.sql.column_types import declared_type, type_parameters
from guards.sql.dialects import facts_of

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
_FAMILIES: Final = (
    exp.DataType.TEXT_TYPES,
    exp.DataType.NUMERIC_TYPES,
    exp.DataType.TEMPORAL_TYPES - {Type.TIME, Type.TIMETZ},
)


def is_widening(old_type: str, new_type: str, dialect: str) -> bool:
    """A type that cannot be read is not known to be wider. The same type counts as widening."""
    old, new = declared_type(old_type, dialect), declared_type(new_type, dialect)
    if old is None or new is None:
        return False
    if old.args.get("nullable") and new.args.get("nullable") is False:
        return False
    if facts_of(dialect).real_parses_as_float and "real" in new_type.lower():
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


def may_be_used_alike(old_type: str, new_type: str, dialect: str) -> bool:
    """Whether SQL that takes one takes the other too. An old type that is not known may."""
    old, new = declared_type(old_type, dialect), declared_type(new_type, dialect)
    if old is None or new is None:
        return old is None
    return old.this == new.this or any({old.this, new.this} <= family for family in _FAMILIES)


def _length(text: exp.DataType, dialect: str) -> float:
    if text.expressions:
        return next(iter(type_parameters(text)), math.inf)  # The other size is MAX.
    if text.this is Type.CHAR:
        return 1
    return facts_of(dialect).text_lengths.get(text.this.name, math.inf)


def _is_binary_integer(number: exp.DataType, dialect: str) -> bool:
    return number.this in _INTEGER_DIGITS and facts_of(dialect).integers_are != "decimal"


def _digits(number: exp.DataType, dialect: str) -> tuple[float, float] | None:
    """Return the digits before and after the point, for an exact number."""
    facts = facts_of(dialect)
    if number.this in _INTEGER_DIGITS:
        if facts.integers_are == "decimal":
            return facts.bare_decimal
        return _INTEGER_DIGITS[Type.BIGINT if facts.integers_are == "bigint" else number.this], 0
    if number.this is not Type.DECIMAL:
        return None
    if not (parameters := type_parameters(number)):
        return facts.bare_decimal
    precision, scale = (*parameters, 0)[:2]
    return precision - scale, scale
