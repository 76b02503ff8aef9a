import pytest

from guards.sql.parsing import UnresolvedSqlError
from guards.sql.reads import read_sql
from guards.sql.relations import KnownTable

TABLES = {
    "orders": KnownTable("orders", ["id", "amount", "user_id", "buyer", "items"]),
    "users": KnownTable("users", ["user_id", "Full Name"]),
    "totals": KnownTable("totals", ["order_id", "total"]),
    "bare": KnownTable("bare", []),
}
AMOUNT = ("orders", "amount")


def read(sql, dialect=""):
    return read_sql(sql, dialect, lambda parts: TABLES.get(parts[-1]))


def use_of_amount(sql, dialect=""):
    """The outputs that carry `amount`, then `ROWS` if it decides rows, or `NAMED` if only named."""
    reads = read(sql, dialect)
    uses = sorted(name for name, refs in reads.outputs.items() if AMOUNT in refs)
    uses += ["ROWS"] * (AMOUNT in reads.rows)
    return " ".join(uses) or ("NAMED" if AMOUNT in reads.columns else "")


@pytest.mark.parametrize(
    ("sql", "use"),
    [
        ("select id from orders", ""),
        ("select AMOUNT * 2 as Twice from db.shop.ORDERS", "twice"),
        ("select shop.orders.amount from shop.orders", "amount"),
        ("select * from orders", "amount"),
        ("select count(*) as n from orders", ""),
        ("select count(id) as n from orders where amount > 0", "ROWS"),
        ("select o.id from orders o join users u on o.amount = u.user_id", "ROWS"),
        ("select id from orders join users using (user_id)", ""),
        ("select id from orders join (select 1 as amount) s using (amount)", "ROWS"),
        ("select id from orders natural join (select 1 as amount) s", "ROWS"),
        ("select amount, count(*) as n from orders group by 1", "amount ROWS"),
        ("select user_id, sum(amount) as s from orders group by user_id", "s"),
        ("select user_id, sum(amount) as s from orders group by user_id having s > 1", "s ROWS"),
        ("select distinct id, amount from orders", "amount ROWS"),
        ("select distinct id, amount from orders order by id", "amount ROWS"),
        ("select id from orders order by amount", "NAMED"),
        ("select id from orders order by amount limit 3", "ROWS"),
        ("select amount as a from orders order by a limit 3", "a ROWS"),
        ("select rank() over (order by amount) as r from orders", "r"),
        ("select rank() over w as r from orders window w as (order by amount)", "r"),
        ("select id from orders qualify row_number() over (order by amount) = 1", "ROWS"),
        ("with a as (select * from orders) select id from a", ""),
        ("with a as (select * from orders) select amount as x from a", "x"),
        ("with a as (select id, amount from orders) select id from a", "NAMED"),
        ("with a(k, v) as (select id, amount from orders) select v from a", "v"),
        ("with a as (select id from orders where amount > 0) select id from a", "ROWS"),
        ("with orders as (select 1 as amount) select amount from orders", ""),
        ("with orders as (select * from orders) select amount from orders", "amount"),
        ("select user_id as x from users union all select amount from orders", "x"),
        ("select user_id as x from users union select amount from orders", "x ROWS"),
        ("(select user_id as x from users) except (select amount from orders)", "x ROWS"),
        ("select (select max(amount) from orders) as m from users", "m"),
        ("select user_id from users where user_id in (select amount from orders)", "ROWS"),
        ("select user_id from users where exists (select * from orders)", ""),
        (
            "select 1 from orders o where exists (select 1 from users where user_id = o.amount)",
            "ROWS",
        ),
        ("create view v (a, b) as select id, amount from orders", "b"),
        ("create table v as (select amount from orders);", "amount"),
        ("insert into totals select id, amount from orders", "total"),
        ("with a as (select amount from orders) insert into t (x) select amount from a", "x"),
        ("select 1 as x union all select id from orders where amount > 0", "ROWS"),
        ("select 1 as x except all select amount from orders", "x ROWS"),
        ("select amount as x from orders union all select 1 order by x limit 1", "x ROWS"),
        ("select amount as x, id as x from orders", "x"),
        ("select id from orders order by amount offset 3", "ROWS"),
        ("select amount from orders order by id limit 3", "amount"),
        ("select f(amount) as x, rank() over () as r from orders", "x"),
        ("select rank() over w as r from orders window w as (), v as (order by amount)", "NAMED"),
        ("select (select count(*) from orders where amount > 0) as n", "n"),
        ("select 1 from orders o, f(o.amount) t", "ROWS"),
        ("create table totals as select id, amount from orders", "amount"),
        ("insert into elsewhere select amount from orders", "amount"),
        ("insert into t (x) select amount from orders on conflict do nothing", "x"),
        ("with orders as (select 1 x union all select amount from s.orders) from orders", "x"),
        ("with orders as (select 1 as amount) select amount from shop.orders", "amount"),
        ("with table_0 as (select 1 as amount) select amount from orders", "amount"),
        ("with table_1 as (select 1 as amount from users) select amount from orders", "amount"),
        ("select o.amount, m.x from orders o, mystery m", "amount"),
        ("{{ config(materialized='view') }} select amount from {{ ref('orders') }}", "amount"),
    ],
)
def test_the_use_of_a_column_is_found(sql, use):
    assert use_of_amount(sql) == use


@pytest.mark.parametrize(
    ("dialect", "sql", "use"),
    [
        ("snowflake", 'select "AMOUNT", u."Full Name" from orders, users u', "amount"),
        ("snowflake", "select * exclude (amount) from orders", "NAMED"),
        ("snowflake", "select amount as a, a + 1 as b from orders", "a b"),
        ("snowflake", "select id, amount from orders group by all", "amount ROWS"),
        (
            "snowflake",
            "select f.value as v from orders, lateral flatten(input => amount) f",
            "v ROWS",
        ),
        ("snowflake", "select id, f.value as v from orders, lateral flatten(input => items) f", ""),
        ("bigquery", "select x from `p.shop.orders` o, unnest(o.amount) as x", "x ROWS"),
        ("bigquery", "select * replace (amount + 1 as id) from `p.shop.orders`", "amount id"),
        (
            "postgres",
            "select distinct on (user_id) id from orders order by user_id, amount",
            "ROWS",
        ),
        ("postgres", "select distinct on (user_id) amount from orders", "amount"),
        ("duckdb", "select id, amount from orders union all by name select 1 as x", "amount"),
        ("duckdb", "select t.x from orders o, f(o.amount) t", "x ROWS"),
        ("snowflake", "select 1 from orders, table(flatten(amount)) f", "ROWS"),
        ("bigquery", "select s.a as x from (select struct(amount as a) s from orders)", "x"),
        ("duckdb", "select lower(id).amount as x from orders", ""),
        (
            "bigquery",
            "select b.x from (select buyer b from orders union all select amount from orders)",
            "x",
        ),
        ("postgres", "select (buyer).amount as x from orders", ""),
        ("hive", "select x from orders lateral view explode(amount) t as x", "x ROWS"),
        ("tsql", "select top 3 id from [shop].[orders] order by amount", "ROWS"),
        ("postgres", "select id from (orders o join users u on o.amount = u.user_id)", "ROWS"),
        ("postgres", "(select id, amount from orders) order by amount limit 1", "amount ROWS"),
        ("postgres", "select id from (select id from orders order by amount) s limit 1", "ROWS"),
        ("postgres", "select generate_series(1, amount) as n from orders", "n ROWS"),
        ("postgres", "select jsonb_array_elements(amount) as e from orders", "e ROWS"),
        ("postgres", "select id from orders where id = $1", ""),
        ("duckdb", "select id, amount from orders order by all limit 1", "amount ROWS"),
        ("hive", "select id from orders sort by amount limit 1", "ROWS"),
        ("clickhouse", "select id from orders array join amount", "ROWS"),
        ("clickhouse", "select id from orders limit 1 by amount", "ROWS"),
        ("bigquery", "select net.host(buyer) as h, safe.log(id) as l from orders", ""),
        (
            "spark",
            "select user_id from users left semi join (select id from orders where amount > 0) o"
            " on o.id = user_id",
            "ROWS",
        ),
    ],
)
def test_each_dialect_is_followed(dialect, sql, use):
    assert use_of_amount(sql, dialect) == use


def test_a_nested_field_is_kept_apart_from_its_neighbours():
    reads = read("select o.buyer.email as e, buyer.name as n from orders o", "bigquery")
    assert reads.outputs == {"e": {("orders", "buyer.email")}, "n": {("orders", "buyer.name")}}


def test_a_nested_field_stays_apart_through_a_star():
    sql = "with a as (select * from orders), b as (select * from a) select buyer.name as n from b"
    assert read(sql, "bigquery").columns == {("orders", "buyer.name")}


@pytest.mark.parametrize(
    "sql",
    [
        "select * from mystery",
        "select 1 as one, * from mystery",
        "select invented from orders",
        "select from where",
        "select {{ dbt_utils.star(ref('orders')) }} from {{ ref('orders') }}",
        "select * from orders pivot (sum(amount) for id in (1, 2))",
        "select id from orders union all select id, amount from orders",
        "create table t (a int)",
        "select id from orders" + " " * 1_000_000,
        "select " + "(" * 5000 + "amount" + ")" * 5000 + " from orders",
    ],
    ids=lambda sql: sql[:60],
)
def test_sql_that_cannot_be_followed_gives_no_answer(sql):
    with pytest.raises(UnresolvedSqlError):
        read(sql, "snowflake")


def test_a_recursive_query_never_hides_a_read():
    sql = """with recursive r as (
        select id, amount as a, 0 as b from orders union all select id, a, a from r where b < 9
    ) select b from r"""
    assert use_of_amount(sql, "postgres") == "b ROWS"
    assert use_of_amount(sql.replace("recursive", ""), "tsql") == "b ROWS"


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("snowflake", "select $2 as x from orders"),
        ("duckdb", "select #2 as x from orders"),
        ("snowflake", "select identifier('amount') as x from orders"),
        ("snowflake", "select id from orders, table('orders') t where t.amount > 0"),
        ("bigquery", "select x from ml.predict(model m, table orders)"),
        ("duckdb", "select columns('am.*') from orders"),
        ("snowflake", "select id from orders pivot (sum(user_id) for buyer in (1, 2))"),
        ("postgres", "select o.id from orders o natural join bare"),
        ("postgres", "select id from orders union select 1 order by amount limit 1"),
    ],
)
def test_a_read_that_is_no_column_reference_is_never_passed_over(dialect, sql):
    with pytest.raises(UnresolvedSqlError):
        read(sql, dialect)


@pytest.mark.parametrize(
    ("dialect", "sql", "use"),
    [
        ("snowflake", "select object_construct(*) as j from orders", "j"),
        ("snowflake", "select to_json(o) as j from orders o", "j"),
        ("bigquery", "select o from orders o", "o"),
        ("postgres", "select b from orders as o (a, b)", "b"),
        ("postgres", "select a from orders as o (a, b)", ""),
        ("postgres", "(select id from orders order by amount limit 5) order by id limit 1", "ROWS"),
        ("postgres", "select 1 from (users u join orders o on o.amount = u.user_id) j", "ROWS"),
        ("bigquery", "select (select count(*) from o.amount) as n from orders o", "n"),
        ("bigquery", "select (select count(*) from o.amount as a) as n from orders o", "n"),
        ("bigquery", "select (select count(*) from o.amount) as n from users, orders o", "n"),
        ("bigquery", "select (select v from unnest(amount) where k = 'a') as x from orders", "x"),
        ("bigquery", "select (select v from unnest(items) where k = 'a') as x from orders", ""),
        ("bigquery", "select buyer.* from orders where _table_suffix > '1'", ""),
        ("snowflake", "select count(o.*) as n from orders o", "n"),
        ("postgres", "select count(o.*) as n from orders o", ""),
        ("postgres", "select v.x from orders, lateral (values (amount)) v (x)", "x"),
        ("postgres", "select o.amount from ((select 1 as n) m join orders o on true)", "amount"),
        ("duckdb", "select amount.lower() as x from orders", "x"),
        ("tsql", "select o.amount.value('a', 'int') as x from orders o", "x"),
        ("postgres", "select json_array_length(amount -> 'a') as n from orders", "n"),
        ("duckdb", "select coalesce(amount -> 'a', '[]') as n from orders", "n"),
        ("duckdb", "select list_transform(items, amount -> amount + 1) as n from orders", ""),
        ("duckdb", "select list_transform(items, x -> x + amount) as n from orders", "n"),
        ("duckdb", "select [amount for amount in items] as n from orders", ""),
        ("postgres", "select date_trunc(amount, now()) as d from orders", "d"),
        ("postgres", "select date_part(amount, now()) as d from orders", "d"),
        ("postgres", "select date_trunc('amount', now()) as d from orders", ""),
        ("postgres", "select id from orders where '{{a,b}}'::text[] is null", ""),
        (
            "postgres",
            "select (select key from lateral jsonb_each_text(amount) je(key, value)) k from orders",
            "k",
        ),
    ],
)
def test_a_read_in_disguise_is_resolved(dialect, sql, use):
    assert use_of_amount(sql, dialect) == use


@pytest.mark.parametrize(
    ("dialect", "sql", "use"),
    [
        ("", "select 1; select amount from orders", "amount"),
        ("", "merge into totals using orders on id = order_id when matched then delete", ""),
        ("", "merge into totals using orders on amount = total when matched then delete", "ROWS"),
        (
            "",
            "merge into totals t using orders o on o.id = t.order_id when matched then update set "
            "total = o.amount when not matched then insert (order_id, total) values (id, 0)",
            "total",
        ),
        (
            "spark",
            "merge into totals using orders on id = order_id when not matched then insert *",
            "amount",
        ),
        ("", "delete from totals where total in (select amount from orders)", "ROWS"),
        ("postgres", "delete from totals using orders, users where amount = 0", "ROWS"),
        ("postgres", "update totals set total = amount from orders where id = order_id", "total"),
        ("tsql", "update t set total = amount from totals t join orders on id = order_id", "total"),
        ("mysql", "update totals join orders on id = order_id set total = amount", "total"),
        (
            "tsql",
            "select id, amount a into #w from orders; insert into t (x) select a from #w",
            "x",
        ),
        ("tsql", "select * into #w from orders; insert into t (x) select id from #w", ""),
        (
            "postgres",
            "create temp table w (a int, b int); insert into w select id, amount from orders; "
            "insert into t (x, y) select b, a from w",
            "x",
        ),
        (
            "tsql",
            "create procedure p @a as int as begin set nocount on; if @a > 1 begin delete from "
            "totals end else begin insert into t (x) select amount from orders end end",
            "x",
        ),
        ("tsql", "declare @m int = (select max(amount) from orders); select @m as m", "ROWS"),
        (
            "postgres",
            "create procedure p() language plpgsql as $$ begin if exists (select 1 from orders "
            "where amount > 0) then delete from totals; end if; end $$",
            "ROWS",
        ),
        (
            "tsql",
            "create procedure p as\nset nocount on\ndeclare @t table (a int, b int)\n"
            "if object_id('#w') is not null drop table #w\ntruncate table totals\n"
            "insert into @t select id, amount from orders union all select 1, 2\nprint 'x'\n"
            "update totals set total = b from @t\nreturn 0\ngo",
            "total",
        ),
        ("bigquery", "declare m int64; select id from orders where amount > m", "ROWS"),
        ("bigquery", "create temp function f(x int64) as (x); select f(amount) y from orders", "y"),
        ("bigquery", "begin insert into t (x) select amount from orders; end", "x"),
        (
            "duckdb",
            "with a as (from orders) insert into t with b as (select 1) select amount from a",
            "amount",
        ),
        (
            "postgres",
            "insert into t select id from orders on conflict (id) "
            "do update set x = (select max(amount) from orders)",
            "ROWS",
        ),
        ("mysql", "insert into t select id from orders on duplicate key update x = amount", "ROWS"),
    ],
)
def test_every_statement_of_a_script_is_followed(dialect, sql, use):
    assert use_of_amount(sql, dialect) == use


def test_a_name_is_followed_through_a_star_over_a_table_without_a_schema():
    reads = read("with a as (select * from bare) select amount from a")
    assert reads.outputs == {"amount": {("bare", "amount")}}


@pytest.mark.parametrize(
    ("dialect", "sql", "is_stray"),
    [
        ("bigquery", "select p.amount from orders, `shop.ord*` p", True),
        ("tsql", "select o.id from orders o, old_orders() f where f.amount > 0", True),
        ("postgres", "select id from orders, dblink('select amount from orders') t (a)", True),
        ("snowflake", "select items:amount, 'amount' as amount /* amount */ from orders", False),
        ("postgres", "select amount(id), id::amount, f(amount => 1) from orders", False),
    ],
)
def test_a_word_that_no_known_table_explains_is_a_stray(dialect, sql, is_stray):
    assert ("amount" in read(sql, dialect).strays) == is_stray


def test_a_field_is_followed_through_a_star_over_a_struct():
    reads = read("with a as (select buyer.* from orders) select zip from a", "bigquery")
    assert reads.outputs == {"zip": {("orders", "buyer.zip")}}


def test_a_keyword_is_no_stray():
    sql = "select cast(id as date), extract(year from buyer), interval 1 day from orders order by 1"
    assert read(sql, "mysql").strays.isdisjoint({"date", "year", "day", "order"})


def test_an_unknown_column_is_named_with_its_line():
    with pytest.raises(UnresolvedSqlError, match=r"names `o\.nope` on line 2, which no input has"):
        read("select id,\n o.nope from orders o")


def test_a_text_is_analysed_once_for_the_same_schemas():
    assert read("select id from orders") is read("select id from orders")
