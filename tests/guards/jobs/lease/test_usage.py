"""What a SQL file relies on."""

import pytest

from guards.core.urns import dataset_urn
from guards.impact.tables import Tables
from guards.jobs.lease.binding import bind
from guards.jobs.lease.usage import (
    Use,
    dialect_for,
    find_uses,
    likely_tables,
    table_names,
    unknown_columns,
)
from guards.sql.parsing import MAX_SQL_CHARACTERS, UnresolvedSqlError
from tests.support.snapshots import asset, snapshot, urn

ORDERS, PEOPLE = urn("orders"), urn("people")
TABLES = Tables(snapshot(asset(ORDERS, "id person total at"), asset(PEOPLE, "id email")).assets)
STAR = Use(star=True)
INCREMENTAL = (
    "{% if is_incremental() %} where at > (select max(t.at) from {{ this }} t) {% endif %}"
)


def bound(sql):
    return {name: urn(name[-1]) for name in table_names(sql)}


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("select total from shop.orders where at > 0", {ORDERS: Use(("at", "total"))}),
        ("select count(*) from orders", {ORDERS: Use(())}),
        ("select * from orders", {ORDERS: STAR}),
        (
            "with orders as (select * from {{ ref('orders') }}) select id from orders",
            {ORDERS: Use(("id",))},
        ),
        (
            "select p.* from orders o join {{ source('shop', 'people') }} p on p.id = o.person",
            {ORDERS: Use(("person",)), PEOPLE: STAR},
        ),
        ("select id from {{ ref('orders') }} " + INCREMENTAL, {ORDERS: Use(("at", "id"))}),
        ("create view v as select email from people; select 1", {PEOPLE: Use(("email",))}),
        (
            "insert into people select id, at from orders",
            {ORDERS: Use(("at", "id")), PEOPLE: Use()},
        ),
        ("select {{ cents('total') }} from {{ ref('orders') }}", {ORDERS: STAR}),
        ("{{ union([ref('orders'), ref('people')]) }}", {ORDERS: STAR, PEOPLE: STAR}),
        ("select id from {{ ref('orders') }} where {{ recent() }} " + INCREMENTAL, {ORDERS: STAR}),
        ("select id from {{ ref('orders') }} where (", {ORDERS: STAR}),
        ("select id from orders; select * from orders", {ORDERS: STAR}),
        ("select id {{ more() }} from {{ ref('orders') }}", {ORDERS: STAR}),
        ("select id from server.db.shop.orders", {ORDERS: Use(("id",))}),
        ("select to_json(o) from orders o", {ORDERS: STAR}),
        (
            "select id from orders; select email from people",
            {ORDERS: Use(("id",)), PEOPLE: Use(("email",))},
        ),
    ],
)
def test_a_file_relies_on_what_it_reads_and_on_everything_when_that_is_hidden(sql, expected):
    assert find_uses(sql, bound(sql), TABLES) == expected


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("select colour as colour from orders", ["colour"]),
        ("select o.email from orders o join people p on p.id = o.person", ["o.email"]),
        ("with a as (select * from orders) select b.colour from a as b", ["b.colour"]),
        ("select total * 2 as twice from orders order by twice", []),
        ("select colour, id * 2 as twice, o.* from orders o order by twice", ["colour"]),
        ("create view v as select colour, id from orders", ["colour"]),
        ("select o.colour, o.id, n from orders o, (select 1) s (n)", ["o.colour"]),
        ("with orders as (select 1 as n from shop.orders) select orders.n, x from orders", ["x"]),
        ("with orders as (select 1 as n) select o.n from shop.orders o", ["o.n"]),
        ("select total.cents, colour from orders", ["colour"]),
        ("select colour, {{ more() }} from orders", []),
    ],
)
def test_only_columns_that_cannot_exist_are_called_unknown(sql, expected):
    assert unknown_columns(sql, bound(sql), TABLES) == expected


def test_a_shared_name_is_settled_by_the_user_or_the_warehouse_and_never_guessed():
    twin, bucket = urn("orders", "postgres"), urn("orders", "s3")
    tables = [[asset(each)] for each in (ORDERS, twin, bucket, PEOPLE)]
    orders, people = ("shop", "orders"), ("people",)
    assert bind([orders], tables, ())[orders] == [ORDERS, twin]
    assert bind([orders], tables, [twin])[orders] == [twin]
    assert bind([orders, people], tables, ())[orders] == [ORDERS]


def test_a_ref_means_the_dbt_model_whatever_its_alias():
    node = asset(dataset_urn("dbt", "shop.o"), properties={"dbt_unique_id": "model.shop.orders"})
    name = ("_ref", "orders")
    assert bind([name], [[asset(ORDERS)], [node]], ()) == {name: [node.urn]}


def test_a_column_is_not_called_unknown_beside_a_table_that_might_have_it():
    sql = "select colour, to_json(o) from orders o, bare"
    tables = Tables(snapshot(asset(ORDERS, "id"), asset(urn("bare"))).assets)
    assert unknown_columns(sql, bound(sql), tables) == []
    assert unknown_columns(sql, {("orders",): ORDERS}, tables) == []


def test_a_star_over_a_table_without_a_schema_relies_on_everything():
    tables = Tables(snapshot(asset(ORDERS)).assets)
    assert find_uses("select * from orders", {("orders",): ORDERS}, tables) == {ORDERS: STAR}


@pytest.mark.parametrize(
    ("sql", "names"),
    [
        ("{{ union([ref('pkg', 'A'), source('raw', 'b')]) }}", ["_ref.a", "_source.raw.b"]),
        ("with a as (select 1) select * from a, shop.a, range(3)", ["shop.a"]),
        ("with a as (select 1) select * from a, b", ["b"]),
        ("create table a as select * from b; select * from a", ["b"]),
        ("select * from `p.shop.orders`", ["p.shop.orders"]),
    ],
)
def test_every_stored_table_that_a_file_names_is_found(sql, names):
    assert [".".join(name) for name in table_names(sql, "bigquery")] == names


@pytest.mark.parametrize("sql", ["select from (", "select id from orders; call refresh_people()"])
def test_a_file_that_cannot_be_read_in_full_is_not_taken_to_name_nothing_more(sql):
    with pytest.raises(UnresolvedSqlError):
        table_names(sql)


def test_the_tables_that_give_the_dialect_are_found_without_parsing():
    sql = "with a as (select v:x from [s].[Orders]) select 1 from a join {{ ref('b') }} join `p.c`"
    assert likely_tables(sql) == ["b", "c", "orders"]


def test_a_file_that_is_too_long_to_parse_is_not_leased_by_its_refs_alone():
    with pytest.raises(UnresolvedSqlError, match="characters long"):
        table_names("select 1 from people, {{ ref('orders') }}" + " " * MAX_SQL_CHARACTERS)


def test_the_dialect_is_that_of_a_warehouse_beside_or_behind_the_tables():
    model = asset(urn("model", "dbt"), inputs=[ORDERS])
    bare, other = asset(urn("bare", "dbt")), asset(urn("other", "postgres"))
    tables = Tables(snapshot(asset(ORDERS), model, bare, other).assets)
    assert dialect_for({("model",): model.urn}, tables) == "snowflake"
    assert dialect_for({("bare",): bare.urn, ("other",): other.urn}, tables) == "postgres"


def node(name, id):
    return asset(urn(name, "dbt"), properties={"dbt_unique_id": id})


BUCKET, TWIN = asset(urn("orders", "s3")), asset(urn("orders", "postgres"))
OTHER_MODEL = node("orders", "model.shop.other")


@pytest.mark.parametrize(
    ("name", "tables", "given", "expected"),
    [
        (("_ref", "orders"), [[asset(ORDERS)], [TWIN, OTHER_MODEL]], [], [ORDERS]),
        (("orders",), [[asset(ORDERS), node("alias", "model.shop.alias")]], [], [ORDERS]),
        (("orders",), [[BUCKET]], [], [BUCKET.urn]),
        (("orders",), [[BUCKET], [OTHER_MODEL]], [], [OTHER_MODEL.urn]),
        (("orders",), [[BUCKET], [TWIN]], [BUCKET.urn], [BUCKET.urn]),
        (("orders",), [[asset(ORDERS)], [TWIN, OTHER_MODEL]], [OTHER_MODEL.urn], [TWIN.urn]),
        (("orders",), [[asset(ORDERS)], [TWIN], [asset(PEOPLE)]], [PEOPLE], [ORDERS]),
    ],
)
def test_a_name_is_bound_to_the_table_that_sql_could_read(name, tables, given, expected):
    assert bind([name], tables, given) == {name: expected}
