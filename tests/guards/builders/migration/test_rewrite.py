"""Consumers' SQL: the exact edit, and the same rows by DuckDB's own reading of both texts."""

from dataclasses import replace

import duckdb
import pytest

from guards.core.snapshot import ColumnEdge, Sql
from tests.guards.builders.migration.packages import LEADS, USERS, drafted, model, table, view

ROWS = """
create schema shop; use shop;
create table users as from (values (1, 'A@x', 'Oslo'), (2, 'a@x', 'Rome'), (3, null, 'Rome'))
    t(id, email, city);
create table leads as from (values (1, 'a@x', 'p'), (2, 'z@x', 'q')) t(id, email, contact);
"""
TODAY = "(select id, address as email, city from users)"

EDITS = {
    "keeps the output name": ("select email from users", "select address as email from users"),
    "follows the author's case": (
        "SELECT u.EMAIL FROM shop.users u",
        "SELECT u.address AS EMAIL FROM shop.users u",
    ),
    "leaves strings, comments and aliases": (
        "select 'email' as email, -- email\n  lower( email ) e /* email */ from users",
        "select 'email' as email, -- email\n  lower( address ) e /* email */ from users",
    ),
    "leaves a namesake in a joined table": (
        "select l.email, u.id from users u join leads l on l.email = u.email",
        "select l.email, u.id from users u join leads l on l.email = u.address",
    ),
    "leaves a subquery's own column": (
        "select id from users where email in (select email from leads)",
        "select id from users where address in (select email from leads)",
    ),
    "finds a correlated use": (
        "select id from users u where exists (select * from leads where email = u.email)",
        "select id from users u where exists (select * from leads where email = u.address)",
    ),
    "edits a CTE, and not its readers": (
        "with c as (select email from users) select c.email from c where email > ''",
        "with c as (select address as email from users) select c.email from c where email > ''",
    ),
    "follows a star in a CTE": (
        "with Src as (select * from users) select email from src where email > ''",
        "with Src as (select * from users) select address as email from src where address > ''",
    ),
    "tells a CTE from the table it shadows": (
        "with users as (select email from leads) select a.email, b.email as e "
        "from users a, shop.users b",
        "with users as (select email from leads) select a.email, b.address as e "
        "from users a, shop.users b",
    ),
    "spells out a star that reaches the output": (
        "select\n  *\nfrom users",
        "select\n  id,\n  address as email,\n  city\nfrom users",
    ),
    "spells out one table's star": (
        "select u.*, contact from users u join leads using (id)",
        "select u.id, u.address as email, u.city, contact from users u join leads using (id)",
    ),
    "keeps a union's sides aligned": (
        "select * from users union all select * from leads order by email",
        "select id, address as email, city from users union all select * from leads order by email",
    ),
    "orders by the output, and groups by the column": (
        "select email, count(*) n from users group by email order by email",
        "select address as email, count(*) n from users group by address order by email",
    ),
    "edits a window": (
        "select id, rank() over (order by email) r from users qualify r < 3",
        "select id, rank() over (order by address) r from users qualify r < 3",
    ),
    "wraps behind a star in a subquery that has no alias": (
        "select email from (select * from users)",
        f"select email from (select * from {TODAY} as users)",
    ),
    "wraps for USING": (
        "select email from users join leads using (email)",
        f"select email from {TODAY} as users join leads using (email)",
    ),
    "wraps for a natural join": (
        "select city from users u natural left join leads",
        f"select city from {TODAY} u natural left join leads",
    ),
    "wraps for a star with exceptions": (
        "select * exclude (city) from users",
        f"select * exclude (city) from {TODAY} as users",
    ),
    "wraps for an output named after its text": (
        "select count(email) from users",
        f"select count(email) from {TODAY} as users",
    ),
    "wraps when an alias shadows the column": (
        "select lower(email) as email from users group by email",
        f"select lower(email) as email from {TODAY} as users group by email",
    ),
    "wraps when the new column would capture an alias": (
        "select city as address from users where address = 'Rome'",
        f"select city as address from {TODAY} as users where address = 'Rome'",
    ),
}


def consumer_of(sql, kind=view, **change):
    consumers = drafted(USERS, LEADS, kind("reader", sql, USERS, LEADS), **change).consumers
    return consumers[0] if consumers else None


def results(before, after, new="address"):
    with duckdb.connect() as connection:

        def result(sql):
            rows = sorted(connection.execute(sql).fetchall(), key=repr)
            return [column[0].lower() for column in connection.description], rows

        connection.execute(ROWS)
        yield result(before)
        connection.execute(f"alter table users add {new} text; update users set {new} = email")
        yield result(after)
        connection.execute("alter table users drop email")
        yield result(after)


@pytest.mark.parametrize("name", EDITS)
def test_rename(name):
    before, after = EDITS[name]
    assert consumer_of(before).rewrite.text == after
    today, expanded, contracted = results(before, after)
    assert today[1]
    assert today == expanded == contracted


@pytest.mark.parametrize(
    "sql",
    [
        "select email from users join (select contact from leads) l on true",
        "select contact from users u join leads l on u.id = l.id",
        "select email from users u join (select contact from leads) l on true",
    ],
)
def test_a_new_name_that_a_joined_table_has_stays_unambiguous(sql):
    today, *later = results(sql, consumer_of(sql, to="contact").rewrite.text, new="contact")
    assert later == [today, today]


@pytest.mark.parametrize(
    "sql",
    [
        "select l.email from leads l join users u on u.id = l.id",
        "with src as (select * from users) select count(*) as n, max(city) as c from src",
    ],
)
def test_sql_that_does_not_use_the_column_is_left_alone(sql):
    assert consumer_of(sql) is None


def test_united_stars_line_up_by_name_whatever_order_the_warehouse_has():
    past = table("past", id="INT", email="TEXT", city="TEXT")
    sql = "select * from past union all select * from users union select * from past p"
    (consumer,) = drafted(USERS, past, view("reader", sql, USERS, past)).consumers
    assert consumer.rewrite.lists_columns
    assert consumer.rewrite.text == (
        "select id, email, city from past union all select id, address as email, city from users "
        "union select id, email, city from past p"
    )


def test_a_retype_gives_consumers_the_old_type():
    consumer = consumer_of(
        "select id from users where id > 1", column="id", operation="retype", to="TEXT"
    )
    assert consumer.rewrite.text == (
        "select cast(id_text as INT) as id from users where cast(id_text as INT) > 1"
    )


TEMPLATE = (
    "{{ config(unique_key='email', post_hook=\"delete from {{ this }} where email = ''\") }}\r\n"
    "{# email #}\r\n"
    "with users as (select * from {{ source('shop', 'users') }})\r\n"
    "select {% for n in [1, 2] %} {{ n }} as n_{{ n }}, {% endfor %}\r\n"
    "\tCOLUMN\r\n"
    "from users\r\n"
    "{% if is_incremental() %} where FILTER > (select max(t.email) from {{ this }} t) {% endif %}"
)


def test_a_template_keeps_its_jinja_and_its_line_ends():
    before = TEMPLATE.replace("COLUMN", "email").replace("FILTER", "email")
    after = TEMPLATE.replace("COLUMN", "address as email").replace("FILTER", "address")
    assert consumer_of(before, model).rewrite.text == after


def test_a_macro_that_is_handed_the_column_still_finds_it():
    consumer = consumer_of(
        "select {{ hash('email') }} as h from {{ source('shop', 'users') }}", model
    )
    assert consumer.rewrite.text == (
        "select {{ hash('email') }} as h from "
        "(select id, address as email, city from {{ source('shop', 'users') }}) as users"
    )


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("select {{ star(source('shop', 'users')) }} from x", "only dbt can follow"),
        ("select shop.users.id, city from shop.users natural join leads", "cannot stand in"),
        ("select count(email) from users at (offset => -60)", "cannot stand in"),
        ("select email from users where ((", "does not parse"),
        ("delete from users where email is null", "is not a query"),
    ],
)
def test_what_cannot_be_followed_is_left_to_a_person(sql, reason):
    consumer = consumer_of(sql, model)
    assert consumer.rewrite is None
    assert reason in consumer.obstacle


def test_a_reader_by_lineage_is_not_lost_when_its_sql_shows_no_use():
    reader = view("reader", "select email from a_synonym", USERS, email="TEXT")
    reader = replace(reader, edges=(ColumnEdge(USERS.urn, "email", "email"),))
    (consumer,) = drafted(USERS, reader).consumers
    assert "no use of it was found" in consumer.obstacle


def test_a_drop_empties_a_column_that_is_only_passed_on():
    rewrite = consumer_of("select id, email as mail from users", operation="drop").rewrite
    assert rewrite.text == "select id, cast(null as VARCHAR(80)) as mail from users"
    assert rewrite.emptied == ("mail",)


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("select id from users where email is not null", "joins, filters or groups"),
        ("select u.id from users u join leads l on l.email = u.email", "joins, filters or groups"),
        ("select distinct email from users", "joins, filters or groups"),
        ("select coalesce(email, '') as e from users", "derives e"),
        ("with c as (select email as m from users) select count(m) as n from c", "derives n"),
        (
            "select email as e, email as f from users union all select city, '' from users",
            "derives",
        ),
    ],
)
def test_a_drop_never_changes_rows_or_figures_silently(sql, reason):
    consumer = consumer_of(sql, operation="drop")
    assert consumer.rewrite is None
    assert reason in consumer.obstacle


def test_a_drop_is_not_hidden_from_a_filter_further_down():
    passing = view("passing", "select email from users", USERS, email="TEXT")
    filtering = view("filtering", "select 1 as n from passing where email > ''", passing, n="INT")
    (consumer,) = drafted(USERS, passing, filtering, operation="drop").consumers
    assert "filtering" in consumer.obstacle


SOURCE = "{{ source('shop', 'users') }}"


@pytest.mark.parametrize(
    "sql",
    [
        Sql(f"select id, {{{{ hash('email') }}}} as h from {SOURCE}"),
        Sql(
            "select id, md5(email) as h from users", f"select id, {{{{ h() }}}} as h from {SOURCE}"
        ),
    ],
)
def test_a_drop_is_left_to_a_person_when_a_macro_uses_the_column(sql):
    reader = replace(model("reader", "", USERS), sql=(sql,))
    (consumer,) = drafted(USERS, reader, operation="drop").consumers
    assert "uses the column in Jinja" in consumer.obstacle


@pytest.mark.parametrize(
    ("origin", "edited"),
    [
        (f"{SOURCE} u", "select u.contact as email from"),
        (SOURCE, "select email from (select id, contact as email, city from"),
    ],
)
def test_a_contested_name_is_qualified_only_by_an_alias_that_is_sure_to_hold(origin, edited):
    sql = f"select email from {origin}, (select contact from {{{{ source('shop', 'leads') }}}}) l"
    assert consumer_of(sql, model, to="contact").rewrite.text.startswith(edited)


@pytest.mark.parametrize(
    ("sql", "lists_columns"), [("select email from users", False), ("select * from users", True)]
)
def test_an_edit_says_whether_it_relies_on_the_catalogs_list_of_columns(sql, lists_columns):
    assert consumer_of(sql).rewrite.lists_columns is lists_columns


@pytest.mark.parametrize(
    ("before", "change", "after"),
    [
        ("select u.email.host from users u", {}, "select u.address.host from users u"),
        (
            "select u.email.host from users u",
            {"operation": "retype", "to": "INT64"},
            "select u.email.host from "
            "(select id, cast(email_int64 as STRING) as email from users) u",
        ),
        (
            "select `u.email` from users u",
            {},
            "select `u.email` from (select id, address as email from users) u",
        ),
        (
            "select count(email) from `shop.users`",
            {},
            "select count(email) from (select id, address as email from `shop.users`) as users",
        ),
    ],
)
def test_a_dotted_name_keeps_its_meaning(before, change, after):
    users = table("users", "bigquery", id="INT64", email="STRING")
    (consumer,) = drafted(users, view("reader", before, users), **change).consumers
    assert consumer.rewrite.text == after
