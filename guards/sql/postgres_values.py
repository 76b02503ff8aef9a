"""PostgreSQL's SQL for converting a value, and for telling whether a conversion kept it."""

from sqlglot import exp

from guards.sql.column_types import parse_type

Type = exp.DataType.Type


def converted(value: str, old_type: str, new_type: str) -> str:
    """A plain cast to or from a time zone would depend on each session's own, so UTC is used."""
    if old_type == new_type:
        return value
    old, new = _kind(old_type), _kind(new_type)
    if old is Type.TIMESTAMPTZ and new in (Type.TIMESTAMP, Type.DATE):
        value = f"{value} AT TIME ZONE 'UTC'"
    elif new is Type.TIMESTAMPTZ and old in (Type.TIMESTAMP, Type.DATE):
        value = f"CAST({value} AS timestamp) AT TIME ZONE 'UTC'"
    return f"CAST({value} AS {new_type})"


def differ(one: str, other: str, column_type: str) -> str:
    """Many types have no `=`, so texts are compared, except where one value has several."""
    spellings = {Type.DECIMAL: "numeric", Type.JSON: "jsonb"}
    kind = spellings.get(_kind(column_type), "text")
    return f"{one}::{kind} IS DISTINCT FROM {other}::{kind}"


def is_lost(value: str, old_type: str, new_type: str) -> str:
    """Return a condition. It raises for a value that cannot be converted at all."""
    back = converted(converted(value, old_type, new_type), new_type, old_type)
    return differ(value, back, old_type)


def dollar_quoted(body: str) -> str:
    tag = "$warrant$"
    while tag in body:
        tag = f"{tag[:-1]}_$"
    return f"{tag}\n{body}\n{tag}"


def _kind(column_type: str) -> exp.DType:
    parsed = parse_type(column_type, "postgres")
    return parsed.this if parsed and isinstance(parsed.this, Type) else Type.UNKNOWN
