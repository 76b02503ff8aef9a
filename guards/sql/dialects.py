"""Everything that differs by SQL dialect, in one table. A dialect is sqlglot's name for it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Final


@dataclass(frozen=True, slots=True)
class DialectFacts:
    platforms: tuple[str, ...] = ()
    """DataHub's names for the systems that speak it."""

    # Names
    name_parts: int = 3
    """How many parts a table's full name has."""
    backslash_escapes_names: bool = False
    table_alias_takes_as: bool = True
    has_shards: bool = False
    """`events_20240101` and `events_*` stand for the table that the catalog calls `events`."""
    pseudo_columns: tuple[str, ...] = ()

    # Reading
    has_lambdas: bool = True
    """If not, `f(a -> b)` always takes a key of the JSON column `a`."""
    has_bare_date_units: bool = False
    """The `day` of `dateadd(day, 1, d)` is a keyword, even beside a column of that name."""
    has_dollar_positions: bool = False
    """`$2` is the second column. Elsewhere it is a bound value."""
    aliases_hide_columns: bool = False
    count_of_row_skips_nulls: bool = False
    """`count(t.*)` leaves out a row in which any column is null."""
    semicolons_are_optional: bool = False
    joins_are_lateral: bool = False
    """A subquery in FROM sees the tables before it, even without LATERAL."""
    using_keeps_order: bool = False
    """`*` leaves the columns of USING in place. The standard puts them first."""

    # Types
    text_lengths: Mapping[str, int] = field(default_factory=dict)
    """What a text type holds when its size is left out. One that is not listed is unbounded."""
    ignores_text_lengths: bool = False
    bare_decimal: tuple[float, float] | None = None
    """The digits before and after the point of a DECIMAL with no size."""
    integers_are: str = ""
    """The one type that every integer type is another name for: `bigint` or `decimal`."""
    float_is_single: bool = False
    real_parses_as_float: bool = False
    casts_to_fewer_types: bool = False
    length_function: str = "length"

    # Writing
    can_alter: bool = False
    """Warrant knows how to add, fill and drop a column there."""
    add_column: str = "ADD COLUMN"
    replace_view: str = "CREATE OR REPLACE"
    can_shrink_views: bool = True
    has_copy_grants: bool = False
    drops_need_column_mapping: bool = False
    has_comment_on: bool = False
    has_update_from: bool = False
    has_set_not_null: bool = False
    update_needs_where: bool = False
    copies_with_select_into: bool = False
    limits_with_top: bool = False


DIALECTS: Final[Mapping[str, DialectFacts]] = {
    "": DialectFacts(
        can_alter=True, has_comment_on=True, has_update_from=True, has_set_not_null=True
    ),
    "athena": DialectFacts(("athena",)),
    "bigquery": DialectFacts(
        ("bigquery",),
        backslash_escapes_names=True,
        has_shards=True,
        pseudo_columns=("_table_suffix", "_partitiontime", "_partitiondate", "_file_name"),
        has_bare_date_units=True,
        bare_decimal=(29, 9),
        integers_are="bigint",
        can_alter=True,
        has_update_from=True,
        update_needs_where=True,
    ),
    "clickhouse": DialectFacts(
        ("clickhouse",),
        name_parts=2,
        backslash_escapes_names=True,
        has_bare_date_units=True,
        aliases_hide_columns=True,
    ),
    "databricks": DialectFacts(
        ("databricks",),
        pseudo_columns=("_metadata",),
        count_of_row_skips_nulls=True,
        has_bare_date_units=True,
        bare_decimal=(10, 0),
        float_is_single=True,
        can_alter=True,
        drops_need_column_mapping=True,
        has_set_not_null=True,
    ),
    "dremio": DialectFacts(("dremio",)),
    "duckdb": DialectFacts(
        ("duckdb",),
        pseudo_columns=("rowid",),
        joins_are_lateral=True,
        using_keeps_order=True,
        ignores_text_lengths=True,
        bare_decimal=(15, 3),
        can_alter=True,
        has_comment_on=True,
        has_update_from=True,
        has_set_not_null=True,
    ),
    "hive": DialectFacts(
        ("hive", "glue"), name_parts=2, bare_decimal=(10, 0), float_is_single=True
    ),
    "mysql": DialectFacts(
        ("mysql", "mariadb"),
        name_parts=2,
        has_lambdas=False,
        has_bare_date_units=True,
        text_lengths={"TEXT": 65_535, "VARCHAR": 0},
        bare_decimal=(10, 0),
        float_is_single=True,
        casts_to_fewer_types=True,
        length_function="char_length",
        can_alter=True,
    ),
    "oracle": DialectFacts(
        ("oracle",),
        name_parts=2,
        table_alias_takes_as=False,
        pseudo_columns=("rownum", "rowid", "level", "nextval", "currval"),
        has_lambdas=False,
        can_alter=True,
        add_column="ADD",
        has_comment_on=True,
    ),
    "postgres": DialectFacts(
        ("postgres", "cockroachdb"),
        pseudo_columns=("ctid", "xmin", "xmax", "tableoid", "current_role", "user"),
        has_lambdas=False,
        bare_decimal=(math.inf, math.inf),
        float_is_single=True,
        can_alter=True,
        can_shrink_views=False,
        has_comment_on=True,
        has_update_from=True,
        has_set_not_null=True,
    ),
    "presto": DialectFacts(("presto",)),
    "redshift": DialectFacts(
        ("redshift",),
        has_lambdas=False,
        has_bare_date_units=True,
        text_lengths=dict.fromkeys(("VARCHAR", "NVARCHAR", "TEXT"), 256),
        bare_decimal=(18, 0),
        can_alter=True,
        can_shrink_views=False,
        has_comment_on=True,
        has_update_from=True,
    ),
    "snowflake": DialectFacts(
        ("snowflake",),
        pseudo_columns=("level", "metadata$action", "metadata$isupdate", "metadata$row_id"),
        has_bare_date_units=True,
        has_dollar_positions=True,
        count_of_row_skips_nulls=True,
        text_lengths=dict.fromkeys(("VARCHAR", "NVARCHAR", "TEXT"), 16_777_216),
        bare_decimal=(38, 0),
        integers_are="decimal",
        can_alter=True,
        has_copy_grants=True,
        has_comment_on=True,
        has_update_from=True,
        has_set_not_null=True,
    ),
    "spark": DialectFacts(
        ("spark", "delta-lake"),
        count_of_row_skips_nulls=True,
        has_bare_date_units=True,
        bare_decimal=(10, 0),
        float_is_single=True,
    ),
    "sqlite": DialectFacts(
        ("sqlite",),
        name_parts=1,
        using_keeps_order=True,
        pseudo_columns=("rowid",),
        has_lambdas=False,
        can_alter=True,
        can_shrink_views=False,
    ),
    "starrocks": DialectFacts(("starrocks",), has_bare_date_units=True),
    "teradata": DialectFacts(("teradata",), name_parts=2, has_lambdas=False),
    "trino": DialectFacts(("trino",), can_alter=True, has_comment_on=True),
    "tsql": DialectFacts(
        ("mssql",),
        semicolons_are_optional=True,
        has_lambdas=False,
        has_bare_date_units=True,
        text_lengths={"VARCHAR": 1, "NVARCHAR": 1},
        real_parses_as_float=True,
        length_function="len",
        can_alter=True,
        add_column="ADD",
        replace_view="CREATE OR ALTER",
        has_update_from=True,
        copies_with_select_into=True,
        limits_with_top=True,
    ),
}
_BY_PLATFORM: Final = {p: name for name, facts in DIALECTS.items() for p in facts.platforms}


def dialect_of(*platforms: str) -> str:
    """Return the dialect of the first platform that has one; "" is sqlglot's generic SQL."""
    return next((_BY_PLATFORM[p.lower()] for p in platforms if p.lower() in _BY_PLATFORM), "")


def facts_of(dialect: str) -> DialectFacts:
    return DIALECTS.get(dialect, DIALECTS[""])
