"""SQL and dbt source as text: what is read without dbt, what is refused, and how it is spelt."""

from unittest.mock import Mock

import pytest
from sqlglot import exp
from sqlglot.errors import ParseError

from guards.dbt.jinja import without_jinja
from guards.dbt.template import after_config, masked, rendered
from guards.sql.parsing import MAX_SQL_CHARACTERS, UnresolvedSqlError, parse_sql
from guards.sql.relations import KnownTable
from guards.sql.spelling import by_target, cast_type, in_jinja, is_spellable, sql_name, sql_type
from guards.sql.statement import Source, parse_statement
from guards.sql.translation import in_duckdb, translate_query


@pytest.mark.parametrize(
    ("template", "sql"),
    [
        ("{# a #}{{ config(x='}}') }}from {{ ref('pkg', 'a') }}", "from _ref.a"),
        ('from {{ source("raw", "a") }}', "from _source.raw.a"),
        ("a{% if is_incremental() %}b{% else %}c{% endif %}", "ac"),
        ("a{% if is_incremental() %}b{% endif %}", "a"),
        (in_jinja("{{ a }}"), "{{ a }}"),
        (by_target("a", "b"), "a"),
        ("{% if x %}a{% endif %}", None),
        ("{{ cents() }}", None),
        ("a {{ b", None),
        ("a {# b", "a {# b"),
        ("{{ ref(name) }}", None),
        (r'{{ "\x" }}', None),
    ],
)
def test_a_template_is_rendered_whole_or_not_at_all(template, sql):
    assert rendered(template, "") == sql


def test_a_config_that_never_closes_does_not_hide_the_sql_after_it():
    assert without_jinja("select a {{ config( , b from c", str) is None


@pytest.mark.parametrize(
    ("piece", "blank", "is_opaque"),
    [
        ("{# a #}", "", False),
        ("{{ ref('a') }}", "_ref.a", False),
        ("{{ a }}", "_______", True),
        ("{{ref('" + '"' * 9 + "')}}", "_" * 20, True),
        ("{% if a %}", "", True),
    ],
)
def test_a_mask_keeps_positions_and_lists_what_only_dbt_could_follow(piece, blank, is_opaque):
    mask = masked(f"x {piece} y", "")
    assert mask.sql == f"x {blank.ljust(len(piece))} y"
    assert mask.opaque == ({2: piece} if is_opaque else {})


@pytest.mark.parametrize("body", ["select {# a #} 1", "{{ a }} {# b #}", "{# b"])
def test_the_sql_begins_below_the_config_and_the_first_comments(body):
    template = "{# a #}\n{{ config() }}\n" + body
    assert template[after_config(template) :] == body


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("select 1; select 2", "single statement"),
        ("delete from a", "not a query"),
        ("create table a (b int)", "not a query"),
        ("(a)", "not a query"),
        ("select (", "does not parse"),
        (" " * 1_000_001, "characters long"),
        ("select {{ a }}", "only dbt"),
        ("select 1 from elsewhere", "not in the catalog"),
        ("select 1 from bare", "not in the catalog"),
        ("select 1 from orders a, orders a", "one alias"),
    ],
    ids=lambda text: text[:30],
)
def test_what_cannot_be_run_as_it_is_meant_is_refused(sql, reason):
    with pytest.raises(UnresolvedSqlError, match=reason):
        translated(sql)


def test_text_over_the_limit_is_not_parsed():
    with pytest.raises(ParseError, match="too long"):
        parse_sql("select 1".ljust(MAX_SQL_CHARACTERS + 1), "")


def test_a_fault_inside_the_parser_is_a_parse_error(monkeypatch):
    monkeypatch.setattr("sqlglot.Parser.parse", Mock(side_effect=IndexError))
    with pytest.raises(ParseError, match="IndexError"):
        parse_sql("select 1", "")


def translated(sql):
    tables = {"orders": KnownTable("urn", ["at"]), "bare": KnownTable("bare", [])}
    query = translate_query(Source(sql, "postgres", True), lambda parts: tables.get(parts[-1]))
    return " ".join(query.sql({"urn": "t"}).split()).lower()


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("select s.orders.a from s.orders; -- end", 'select orders.a from "t" as orders'),
        ("select x.o.a from s.orders o", 'select x.o.a from "t" as o'),
        (
            "with c as (select 1 from orders) insert into u select * from c",
            'with c as ( select 1 from "t" as orders ) select * from c',
        ),
        ("select random(), f()", "select 0.5, f()"),
        ("; select 1;;", "select 1"),
        ("select a > b, a > 1 + 1, a > 1::int", "select a > b, a > 1 + 1, a > cast(1 as int)"),
        ("select a > b::time", "select a > cast(b as time)"),
        ("select a > b::date - c", "select a > cast(b as date) - c"),
        ("select a > b::date - 1", "select cast(a as timestamp) > cast(b as date) - 1"),
    ],
)
def test_a_translation_reads_the_generated_tables_and_keeps_the_meaning(sql, expected):
    assert translated(sql) == expected


@pytest.mark.parametrize("clock", ["now()", "clock_timestamp()"])
def test_the_clock_stands_still_in_a_translation(clock):
    assert translated(f"select {clock}").endswith("-12-01 12:00:00' as timestamp)")


def test_a_tree_that_cannot_be_written_for_duckdb_is_refused():
    with pytest.raises(UnresolvedSqlError, match="cannot be translated"):
        in_duckdb(Mock(**{"sql.side_effect": RecursionError}))


def test_a_template_is_parsed_with_each_ref_as_a_table():
    statement = parse_statement(Source("select 1 from {{ ref('a') }}", "", is_template=True))
    table = statement.query.args["from_"].this
    assert statement.written(*table.parts) == "{{ ref('a') }}"


def test_a_name_that_the_author_did_not_write_has_no_place():
    statement = parse_statement(Source("select a", ""))
    written, made = statement.query.selects[0].this, exp.to_identifier("b")
    for ends in ((written, made), (made, written)):
        with pytest.raises(UnresolvedSqlError, match="place in the text"):
            statement.span(*ends)


def test_plain_sql_that_looks_like_jinja_is_left_as_it_is():
    source = Source("SELECT '{{ a }}'", "")
    assert parse_statement(source).query.sql() == source.text
    assert translate_query(source, lambda _: None).tree.sql() == source.text
    assert source.escaped("{{") == "{{" != Source("", "", True).escaped("{{")


@pytest.mark.parametrize(
    ("name", "dialect", "spelt"),
    [
        ("id", "snowflake", "id"),
        ("ID", "snowflake", "ID"),
        ("Id", "snowflake", '"Id"'),
        ("order", "snowflake", '"ORDER"'),
        ("id", "postgres", "id"),
        ("ID", "postgres", '"ID"'),
        ("order", "postgres", '"order"'),
        ("Id", "duckdb", "Id"),
        ("Id", "", "Id"),
        ('a"b', "", '"a""b"'),
    ],
)
def test_a_name_is_quoted_where_it_would_mean_something_else(name, dialect, spelt):
    assert sql_name(name, dialect) == spelt


@pytest.mark.parametrize(
    ("name", "dialect", "expected"),
    [
        ("a b", "bigquery", True),
        ("a\\", "postgres", True),
        ("a\\", "bigquery", False),
        ("a\n", "postgres", False),
        ("", "postgres", False),
    ],
)
def test_a_name_that_quotes_cannot_hold_is_not_spellable(name, dialect, expected):
    assert is_spellable(name, dialect) == expected


@pytest.mark.parametrize(
    ("native", "written"),
    [
        ("varchar(length=5)", "varchar(5)"),
        ("int /* a */", "INT"),
        ("numeric(5 /* a */)", "DECIMAL(5)"),
        ("int" + "[]" * 8, "INT" + "[]" * 8),
        ("null", ""),
        ("not a type", ""),
    ],
)
def test_only_a_type_is_written_as_one(native, written):
    assert sql_type(native, "postgres") == written


@pytest.mark.parametrize(
    ("stored", "dialect", "cast"),
    [
        ("bigint", "mysql", "SIGNED"),
        ("enum('a')", "mysql", "CHAR"),
        ("timestamp", "mysql", "DATETIME"),
        ("bigint", "postgres", "bigint"),
    ],
)
def test_mysql_casts_to_fewer_types_than_it_stores(stored, dialect, cast):
    assert cast_type(stored, dialect) == cast
