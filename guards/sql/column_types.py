"""Native column types, as sqlglot reads them in each platform's dialect."""

from typing import Final

from sqlglot import exp
from sqlglot.errors import SqlglotError

from guards.sql.parsing import MAX_SQL_CHARACTERS, PARSER_FAULTS, exhausts_the_parser

_DIALECTS: Final = {
    "athena": "athena",
    "bigquery": "bigquery",
    "clickhouse": "clickhouse",
    "cockroachdb": "postgres",
    "databricks": "databricks",
    "delta-lake": "spark",
    "dremio": "dremio",
    "duckdb": "duckdb",
    "glue": "hive",
    "hive": "hive",
    "mariadb": "mysql",
    "mssql": "tsql",
    "mysql": "mysql",
    "oracle": "oracle",
    "postgres": "postgres",
    "presto": "presto",
    "redshift": "redshift",
    "snowflake": "snowflake",
    "spark": "spark",
    "sqlite": "sqlite",
    "starrocks": "starrocks",
    "teradata": "teradata",
    "trino": "trino",
}


def dialect_of(*platforms: str) -> str:
    """Return the dialect of the first platform that has one; "" is sqlglot's generic SQL."""
    return next((_DIALECTS[p.lower()] for p in platforms if p.lower() in _DIALECTS), "")


def parse_type(native_type: str, dialect: str) -> exp.DataType | None:
    try:
        if len(native_type) > MAX_SQL_CHARACTERS or exhausts_the_parser(native_type, dialect):
            return None
        parsed = exp.DataType.build(native_type, dialect=dialect)
    except (SqlglotError, *PARSER_FAULTS):
        return None
    return None if parsed.is_type(exp.DataType.Type.UNKNOWN) else parsed


def type_parameters(parsed: exp.DataType) -> list[int]:
    """Return the length, or the precision and scale."""
    names = (part.name for part in parsed.expressions if isinstance(part, exp.DataTypeParam))
    return [int(name) for name in names if name.isdecimal() and len(name) < 20]
