from guards.sql.parsing import UnnamedReadError, UnresolvedSqlError
from guards.sql.reads import SqlReads, read_sql
from guards.sql.relations import KnownTable, Ref, Resolve

__all__ = [
    "KnownTable",
    "Ref",
    "Resolve",
    "SqlReads",
    "UnnamedReadError",
    "UnresolvedSqlError",
    "read_sql",
]
