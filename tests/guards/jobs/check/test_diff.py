from itertools import groupby

import pytest

from guards.core.errors import InputError
from guards.dbt.files import read_projects
from guards.dbt.project import DbtTest, aligned
from guards.jobs.check.diff import Comparison, find_changes
from guards.jobs.check.migrations import read_migrations
from guards.sql.ddl import StoredTable
from tests.support.changes import made

RAW = "{{ source('raw', 'orders') }}"
STORED = {"source.shop.raw.orders": {"id": "INT", "amount": "DECIMAL(10, 2)", "note": "TEXT"}}
PROJECT = {
    "dbt_project.yml": "name: shop",
    "models/sources.yml": "sources: [{name: raw, tables: [{name: orders}]}]",
}


def files(models):
    return PROJECT | {n if "/" in n else f"models/{n}.sql": text for n, text in models.items()}


def diff(before, after, **given):
    base, head = read_projects(files(before), files(before | after))
    head = {id: model for id, model in head.items() if model.template != "deleted"}
    return find_changes(
        Comparison(base, aligned(head, base), "duckdb", **{"stored": STORED} | given)
    )


def said(changes):
    lines = []
    for (id, operation), group in groupby(changes, lambda c: (c.dataset, c.operation)):
        name, own = id.split(".", 2)[-1], list(group)
        if operation == "recompute":
            lines.append([name, "logic", *(each.column for each in own)])
        else:
            lines += (
                [name, operation, c.column, c.to] if c.column else [name, "delete"] for c in own
            )
    return [" ".join(filter(None, words)) for words in lines]


def migrated(sql, project=(), dialect="snowflake", path="db/2.sql", before="", columns=()):
    stored = None if dialect is None else StoredTable(dialect, columns)
    return read_migrations({path: (before, sql)}, dict(project), lambda _: stored)


def changes(before, after, **given):
    found = diff(before, after, **given)
    assert found.gaps == {}
    return said(found.changes)


CASES = {
    "drop": ("select id, note from @", "select id from @", ["drop note"]),
    "add": ("select id from @", "select note, id from @", []),
    "rename": ("select id from @", "select id as key from @", ["rename id key"]),
    "drop and add": ("select id from @", "select note from @", ["drop id"]),
    "two heirs": ("select id from @", "select id as a, id as b from @", ["drop id"]),
    "star narrowed": ("select * from @", "select * exclude (note) from @", ["drop note"]),
    "swap": (
        "select id as a, note as b from @",
        "select note as a, id as b from @",
        ["retype a TEXT", "retype b INT", "logic a b"],
    ),
    "declared rename": (
        "select amount from @",
        "-- warrant: rename amount to net\nselect amount - 1 as net from @",
        ["rename amount net", "logic net"],
    ),
    "retype in a CTE": (
        "with a as (select id from @) select * from a",
        "with a as (select id::text as id from @) select * from a",
        ["retype id TEXT"],
    ),
    "rename with a retype": (
        "select id from @",
        "select id::text as key from @",
        ["rename id key", "retype key TEXT"],
    ),
    "cast inside a sum": (
        "select sum(amount) as n from @",
        "select sum(amount::int) as n from @",
        ["logic n"],
    ),
    "expression": ("select id + 1 as n from @", "select id + 2 as n from @", ["logic n"]),
    "precedence": ("select (id + 1) * 2 n from @", "select id + 1 * 2 n from @", ["logic n"]),
    "literal's case": ("select 'a' as n from @", "select 'A' as n from @", ["logic n"]),
    "filter in a CTE": (
        "with a as (select * from @ where id > 0) select note from a",
        "with a as (select * from @ where id > 1) select note from a",
        ["logic"],
    ),
    "subquery": (
        "select id from @ where id in (select id from @ where note = 'a')",
        "select id from @ where id in (select id from @ where note = 'b')",
        ["logic"],
    ),
    "correlation": (
        "select id from @ a where exists (select 1 from @ b where b.id = a.amount)",
        "select id from @ a where exists (select 1 from @ b where b.id = b.amount)",
        ["logic"],
    ),
    "sample": ("select id from @", "select id from @ tablesample (10 percent)", ["logic"]),
    "table named outright": ("select a, b from db.s.t", "select a from db.s.t", ["drop b"]),
    "join kind": (
        "select a.id from @ a join @ b on a.id = b.amount",
        "select a.id from @ a left join @ b on a.id = b.amount",
        ["logic"],
    ),
    "other side of a self-join": (
        "select a.note from @ a join @ b on a.id = b.amount",
        "select b.note from @ a join @ b on a.id = b.amount",
        ["logic note"],
    ),
    "union kind": (
        "select id from @ union all select 1",
        "select id from @ union select 1",
        ["logic"],
    ),
    "named window": (
        "select sum(id) over w as n from @ window w as (order by id)",
        "select sum(id) over w as n from @ window w as (order by note)",
        ["logic n"],
    ),
    "recursion": (
        "with recursive r as (select 1 n union all select n+1 from r where n < 5) select n from r",
        "with recursive r as (select 1 n union all select n+1 from r where n < 6) select n from r",
        ["logic"],
    ),
    "recursive step": (
        "with recursive r as (select 1 n union all select n+1 from r) select n from r",
        "with recursive r as (select 1 n union all select n+2 from r) select n from r",
        ["logic n"],
    ),
    "aggregate under group by all": (
        "select id, sum(amount) n, count(*) c from @ group by all",
        "select id, max(amount) n, count(*) c from @ group by all",
        ["logic n"],
    ),
    "group by all spelt out": (
        "select id, note, count(*) c from @ group by all",
        "select id, note, count(*) c from @ group by 2, id",
        [],
    ),
    "using made on": (
        "select id, b.note from @ a left join @ b using (id)",
        "select a.id, b.note from @ a left join @ b on b.id = a.id",
        [],
    ),
    "using made on, from the side that may be null": (
        "select id from @ a left join @ b using (id)",
        "select b.id from @ a left join @ b on b.id = a.id",
        ["logic id"],
    ),
    "alias that shadows, columns not known": (
        "select x as cents, x / 100 as x from s.a",
        "select x / 100 as x, x as cents, x as more from s.a",
        [],
    ),
    "the other of two filtered CTEs": (
        "with a as (from @ where id > 0), b as (from @ where id < 0) select a.note from a, b",
        "with a as (from @ where id > 0), b as (from @ where id < 0) select b.note from a, b",
        ["logic note"],
    ),
    "left join on a key": (
        "select id from @",
        "with t as (select note, sum(amount) n from @ group by 1) "
        "select a.id, t.n from @ a left join t on t.note = a.note",
        [],
    ),
    "left join on part of a key": (
        "select id from @",
        "with t as (select note, sum(amount) n from @ group by 1, id) "
        "select a.id, t.n from @ a left join t on t.note = a.note",
        ["logic"],
    ),
    "inner join on a key": (
        "select id from @",
        "select a.id from @ a join (select distinct note from @) t using (note)",
        ["logic"],
    ),
    "filter behind a left join on a key": (
        "select id, n from @ left join (select note, count(*) n from @ group by 1) using (note)",
        "select id, n from @ left join (select note, count(*) n from @ where id > 0 group by 1)"
        " using (note)",
        ["logic n"],
    ),
    "condition of a left join on a key": (
        "select id, t.note from @ a left join (select distinct note from @) t on t.note = a.note",
        "select id, t.note from @ a left join (select distinct note from @) t on t.note = 'a'",
        ["logic note"],
    ),
    "added beside a star, columns not known": (
        "select * from s.a",
        "select *, 1 as one from s.a",
        [],
    ),
    "filter under a star, columns not known": ("from s.a", "from s.a where x", ["logic"]),
    "reformat": (
        "select o.id, sum(o.amount) total from @ o where (note = 'x') group by 1",
        "{{ config(tags=['a']) }} -- why\nWITH src AS (SELECT * FROM @)\n"
        "SELECT ID, SUM(amount) AS total FROM src WHERE note='x' GROUP BY id ORDER BY 1",
        [],
    ),
    "alias": ("select id from @", "{{ config(alias='b') }} select id from @", ["delete"]),
    "schema": ("select id from @", "{{ config(schema='b') }} select id from @", ["delete"]),
    "emptied": ("select id from @", "\n", ["delete"]),
    "conditions reordered": (
        "select id from @ where id > 0 and (note = 'a' and amount > 1)",
        "select id from @ where amount > 1 and id > 0 and 'a' = note",
        [],
    ),
    "conditions regrouped": (
        "select id from @ where id > 0 and (note = 'a' or amount > 1)",
        "select id from @ where id > 0 and note = 'a' or amount > 1",
        ["logic"],
    ),
    "made ephemeral": (
        "select 1 a",
        "{{ config(materialized='ephemeral') }} select 1 a",
        ["delete"],
    ),
    "disabled": ("select 1 a", "{{ config(enabled=false) }} select 1 a", ["delete"]),
    "made a table": ("{{ config(materialized='ephemeral') }} select 1 a", "select 1 a", []),
    "two lost, one heir": ("select id a, id b from @", "select id c from @", ["drop a", "drop b"]),
    "declared, to nothing": (
        "select id, note from @",
        "-- warrant: rename note to gone\nselect id from @",
        ["drop note"],
    ),
    "declared, to an old column": (
        "select id, note from @",
        "-- warrant: rename note to id\nselect id from @",
        ["drop note"],
    ),
    "declared, but kept": (
        "select id from @",
        "-- warrant: rename id to note\nselect id, note from @",
        [],
    ),
    "declared over an heir": (
        "select id, amount from @",
        "-- warrant: rename amount to key\nselect id as key from @",
        ["drop id", "rename amount key", "logic key"],
    ),
    "cast to its own type": ("select id from @", "select id::int as id from @", []),
    "cast and recomputed": (
        "select id from @",
        "select (id + 1)::text as id from @",
        ["retype id TEXT", "logic id"],
    ),
    "narrower cast": (
        "select id::int n from @",
        "select id::smallint n from @",
        ["retype n SMALLINT"],
    ),
    "shorter text": (
        "select note::varchar(9) n from @",
        "select note::varchar(5) n from @",
        ["retype n VARCHAR(5)"],
    ),
    "cast that may fail": (
        "select note::int n from @",
        "select try_cast(note as int) n from @",
        ["logic n"],
    ),
    "inferred type": (
        "select id + 1 n from @",
        "select id > 1 n from @",
        ["retype n BOOLEAN", "logic n"],
    ),
    "same type": ("select id > 1 n from @", "select id > 2 n from @", ["logic n"]),
    "one number for another": ("select id n from @", "select amount n from @", ["logic n"]),
    "type not known": ("select id n from @", "select mystery(id) n from @", ["logic n"]),
    "type was not known": ("select mystery(id) n from @", "select id n from @", ["logic n"]),
    "null": ("select id n from @", "select null n from @", ["logic n"]),
    "function": ("select f(id) n from @", "select g(id) n from @", ["logic n"]),
    "function's case": ("select f(id) n from @", "select F((id)) n from @", []),
    "sides of a subtraction": ("select id - 1 n from @", "select 1 - id n from @", ["logic n"]),
    "or made and": (
        "select id from @ where id > 0 and (note = 'a' or amount > 1)",
        "select id from @ where id > 0 and (note = 'a' and amount > 1)",
        ["logic"],
    ),
    "order under a limit": (
        "select id from @ order by id limit 1",
        "select id from @ order by note limit 1",
        ["logic"],
    ),
    "output that orders": (
        "select id as n from @ order by n limit 1",
        "select id + 1 as n from @ order by n limit 1",
        ["logic"],
    ),
    "added under distinct": (
        "select distinct id from @",
        "select distinct id, note from @",
        ["logic"],
    ),
    "added under group by all": (
        "select id from @ group by all",
        "select id, note from @ group by all",
        ["logic"],
    ),
    "added to a grouping": (
        "select id from @ group by id",
        "select id, count(*) n from @ group by id",
        [],
    ),
    "anti join": (
        "select a.id from @ a join @ b on a.id = b.amount",
        "select a.id from @ a anti join @ b on a.id = b.amount",
        ["logic"],
    ),
    "semi join made anti": (
        "select a.id from @ a semi join @ b on a.id = b.amount",
        "select a.id from @ a anti join @ b on a.id = b.amount",
        ["logic"],
    ),
    "cast in the dialect": (
        "select id from @",
        "select id::timestamp id from @",
        ["retype id TIMESTAMP"],
    ),
    "comparisons regrouped": (
        "select (id = 1) = true n from @",
        "select id = (1 = true) n from @",
        ["logic n"],
    ),
    "output that shadows what it orders": (
        "select id + 1 as id from @ order by id limit 1",
        "select 1 - id as id from @ order by id limit 1",
        ["logic"],
    ),
    "join spelt out": (
        "select a.id from @ a left join @ b on a.id = b.amount",
        "select x.id from @ x left outer join @ y on x.id = y.amount",
        [],
    ),
    "other side of a CTE's self-join": (
        "with c as (select * from @) select a.note from c a join c b on a.id = b.amount",
        "with c as (select * from @) select b.note from c a join c b on a.id = b.amount",
        ["logic note"],
    ),
    "column beside a subquery": (
        "select a.id from @ a, (select 1 x, 2 y) b where b.x > 0",
        "select a.id from @ a, (select 1 x, 2 y) b where b.y > 0",
        ["logic"],
    ),
    "scalar subquery": (
        "with c as (select max(id) m from @) select (select m from c) n",
        "with c as (select min(id) m from @) select (select m from c) n",
        ["logic n"],
    ),
    "filter behind a subquery": (
        "with c as (select id from @ where id > 0) select 1 n where exists (select 1 from c)",
        "with c as (select id from @ where id > 1) select 1 n where exists (select 1 from c)",
        ["logic"],
    ),
    "computed order, columns not known": (
        "select x + 1 n from s.a order by n limit 1",
        "select x + 2 n from s.a order by n limit 1",
        ["logic"],
    ),
    "field renamed, columns not known": (
        "select x.f as x, s.a.id from s.a",
        "select x.f as y, t.id from s.a t",
        ["rename x y"],
    ),
    "other table outright": ("select a from db.s.t", "select a from db.s.u", ["logic"]),
    "table function": ("select 1 n from range(3)", "select 1 n from range(4)", ["logic"]),
    "values": (
        "select a from (values (1)) v (a)",
        "select a from (values (2)) v (a)",
        ["logic"],
    ),
    "unnest": (
        "select x from @, unnest([id]) u (x)",
        "select x from @, unnest([amount]) u (x)",
        ["logic"],
    ),
    "second side of a union": (
        "select id from @ union all select 1",
        "select id from @ union all select 2",
        ["logic id"],
    ),
    "one side of a union cast": (
        "select id from @ union all select id from @",
        "select id::text as id from @ union all select id from @",
        ["logic id"],
    ),
    "both sides of a union cast": (
        "select id from @ union all select id from @",
        "select id::text as id from @ union all select id::text from @",
        ["retype id TEXT"],
    ),
    "union by name": (
        "select 1 a union all by name select 2 a, 3 b",
        "select 1 a union all by name select 4 a",
        ["drop b", "logic a"],
    ),
    "value made distinct by a union": (
        "select 1 a union select 2",
        "select 1 a, 3 b union select 2, 4",
        ["logic"],
    ),
    "the other of two windows": (
        "select sum(id) over w as n from @ window w as (order by id), v as (order by note)",
        "select sum(id) over v as n from @ window w as (order by id), v as (order by note)",
        ["logic n"],
    ),
    "CTE behind a table function": (
        "with c as (select 3 m) select 1 n from range((select m from c))",
        "with c as (select 4 m) select 1 n from range((select m from c))",
        ["logic"],
    ),
    "star under distinct, columns not known": (
        "with c as (select distinct a.* exclude (x) from s.a) select n from c",
        "with c as (select distinct a.* exclude (y) from s.a) select n from c",
        ["logic"],
    ),
    "another window": (
        "select sum(id) over w as n from @ window w as (order by id), v as (order by id)",
        "select sum(id) over x as n from @ window x as (order by id), v as (order by note)",
        ["logic n"],
    ),
}


@pytest.mark.parametrize(("before", "after", "expected"), CASES.values(), ids=CASES)
def test_one_model(before, after, expected):
    found = changes({"m": before.replace("@", RAW)}, {"m": after.replace("@", RAW)})
    assert found == [f"m {each}" for each in expected]


@pytest.mark.parametrize(
    ("after", "reason"),
    [
        ("select id, 5 ! from @", "does not parse"),
        ("select {{ cents('id') }} from @", "needs dbt"),
        ("select * from elsewhere", "columns are not known"),
        ("select e.* from elsewhere e", "columns are not known"),
        ("select columns('i.*') from @", "pivot or pattern"),
        ("delete from @", "not a query"),
        ("select id from @ {% if is_incremental() %} where id > 5 {% endif %}", "conditional"),
    ],
)
def test_what_cannot_be_compared_is_a_gap(after, reason):
    found = diff({"m": f"select id from {RAW}"}, {"m": after.replace("@", RAW)})
    assert found.changes == []
    assert reason in found.gaps["model.shop.m"]


def test_sql_that_does_not_parse_is_no_gap_while_it_stays_the_same():
    found = diff({"m": f"select id, 5 ! from {RAW}"}, {}, suspects=frozenset({"model.shop.m"}))
    assert found.gaps == {}


@pytest.mark.parametrize(
    ("after", "reason"),
    [
        ("select id,\ninvented from @", "names `invented`, which no input has in the catalog"),
        ("select 1 id,\ninvented", "names `invented`, which no input has"),
        ("select *\nexclude (invented) from @", "names `invented`"),
        ("select id from @\nunion all select 1, 2", "differ in length"),
    ],
)
def test_what_cannot_run_is_refused_with_its_line(after, reason):
    found = diff({"m": f"select id from {RAW}"}, {"m": after.replace("@", RAW)})
    refusal = found.refusals["model.shop.m"]
    assert (found.changes, found.gaps, refusal.line) == ([], {}, 2)
    assert reason in refusal.reason


def test_a_ref_to_nothing_in_a_comment_is_a_gap():
    found = diff({"m": "select 1 id"}, {"m": "select 1 id -- depends_on: {{ ref('typo') }}"})
    assert "reads `typo`" in found.gaps["model.shop.m"]


@pytest.mark.parametrize("before", [{}, {"m": "select 1 id"}])
def test_a_ref_to_nothing_is_a_gap(before):
    found = diff(before, {"m": "select id from {{ ref('typo') }}"})
    assert "reads `typo`" in found.gaps["model.shop.m"]


@pytest.mark.parametrize(
    "consumer",
    [
        "select * from {{ ref('a') }} union all select * from {{ ref('b') }}",
        "select note from {{ ref('a') }} a join {{ ref('b') }} b on a.id = b.id",
    ],
)
def test_an_added_column_that_breaks_a_consumer_is_refused(consumer):
    before = {"a": "select 1 id, 2 other", "b": "select 1 id, 2 note", "c": consumer}
    found = diff(before, {"a": "select 1 id, 2 other, 3 note"})
    assert "after the edit of models/a.sql" in found.refusals["model.shop.c"].reason


def test_named_columns_compare_without_the_sources_schema():
    sql = f"with a as (select * from {RAW}) select id as %s from a"
    assert changes({"m": sql % "a"}, {"m": sql % "b"}, stored={}) == ["m rename a b"]


def test_a_change_passes_through_star_and_stops_where_it_is_named():
    before = {
        "a": f"select id, note from {RAW}",
        "star": "select * from {{ ref('a') }}",
        "names": "select note from {{ ref('star') }}",
        "excludes": "select * exclude (note) from {{ ref('star') }}",
    }
    found = diff(before, {"a": f"select id, note as text from {RAW}"})
    assert said(found.changes) == ["a rename note text", "star rename note text"]
    assert {change.path for change in found.changes} == {"models/a.sql"}
    assert found.head["model.shop.excludes"].sql is None
    assert "*" not in found.head["model.shop.star"].sql


@pytest.mark.parametrize(("condition", "expected"), [("id > 0", []), ("id > 1", ["m logic"])])
def test_a_cte_that_moves_to_a_model_and_back_is_compared_where_it_went(condition, expected):
    query = "select note, sum(amount) n from " + RAW + " where %s group by 1"
    whole = {"m": f"with t as ({query % 'id > 0'}) select note, n * 2 as twice from t"}
    apart = {"t": query % condition, "m": "select note, n * 2 as twice from {{ ref('t') }}"}
    assert changes(whole, apart) == expected
    assert changes(apart, whole | {"t": "deleted"}) == ["t delete", *expected]


@pytest.mark.parametrize(
    ("test", "expected"),
    [("unique", []), ("not_null", ["m logic"]), ("{unique: {where: id > 0}}", ["m logic"])],
)
def test_a_left_join_keeps_the_rows_if_a_test_shows_that_its_key_is_unique(test, expected):
    before = {
        "t": f"select id, note from {RAW}",
        "m": f"select id from {RAW}",
        "models/t.yml": f"models: [{{name: t, columns: [{{name: id, tests: [{test}]}}]}}]",
    }
    after = {"m": f"select a.id, t.note from {RAW} a left join {{{{ ref('t') }}}} t using (id)"}
    assert changes(before, after) == expected


@pytest.mark.parametrize(
    ("broken", "mended", "expected"),
    [
        ("select id, nope from @", "select id, amount from @", []),
        ("select id, nope + 1 as n from @", "select id, amount + 1 as n from @", []),
        ("select id from @ where nope", "select id from @ where amount > 0", []),
        ("select id, nope from @", "select amount from @", ["m drop id"]),
        ("select id, nope from @", "select id, amount from @ where id > 0", ["m logic"]),
    ],
)
def test_mending_what_never_ran_is_no_change_and_hides_no_other(broken, mended, expected):
    parent = "{{ ref('a') }}"
    before = {"a": f"select id, amount from {RAW}", "m": broken.replace("@", parent)}
    assert changes(before, {"m": mended.replace("@", parent)}) == expected


def test_mending_a_yaml_file_is_no_error():
    before = {"m": "select 1 id", "models/m.yml": "models: ["}
    assert changes(before, {"models/m.yml": "models: [{name: m}]"}) == []


def test_todays_catalog_does_not_refuse_an_earlier_commit():
    found = diff({"m": f"select id from {RAW}"}, {"m": f"select id, gone from {RAW}"}, is_past=True)
    assert (found.refusals, found.gaps) == ({}, {})


def test_following_a_rename_is_no_change_of_logic():
    before = {"a": f"select id from {RAW}", "b": "select id from {{ ref('a') }} where id > 0"}
    after = {
        "a": f"select id as key from {RAW}",
        "b": "select key as id from {{ ref('a') }} where key > 0",
    }
    assert changes(before, after) == ["a rename id key"]


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ("\n".join(["id,title", "1,a"]), ["s rename name title"]),
        ("\n".join(["id", "1"]), ["s drop name", "s logic"]),
        ("\n".join(["id,name", "1,b"]), ["s logic"]),
    ],
)
def test_a_seed_is_its_header_and_its_rows(after, expected):
    assert changes({"seeds/s.csv": "id,name\n1,a\n"}, {"seeds/s.csv": after}) == expected


def test_a_contract_narrows_a_type_that_the_sql_does_not_show():
    contract = """models: [{name: m, config: {contract: {enforced: true}},
        columns: [{name: note, data_type: varchar(%d)}]}]"""
    before = {"m": f"select note from {RAW}", "models/m.yml": contract % 40}
    assert changes(before, {"models/m.yml": contract % 20}) == ["m retype note varchar(20)"]


def test_a_new_latest_version_changes_the_models_that_do_not_pin_one():
    versions = "models: [{name: a, latest_version: %d, versions: [{v: 1}, {v: 2}]}]"
    before = {
        "a_v1": "select 1 as id, 2 as old",
        "a_v2": "select 1 as id",
        "pinned": "select * from {{ ref('a', v=1) }}",
        "latest": "select * from {{ ref('a') }}",
        "models/a.yml": versions % 1,
    }
    assert changes(before, {"models/a.yml": versions % 2}) == ["latest drop old"]


def test_a_renamed_file_that_builds_the_same_table_is_no_change():
    before = {"a": "select 1 as id", "b": "select id from {{ ref('a') }}"}
    after = {
        "a": "deleted",
        "c": "{{ config(alias='a') }} select 1 as id",
        "b": "select id from {{ ref('c') }}",
    }
    assert changes(before, after) == []


def test_both_kinds_of_dbt_test_are_read():
    given = {
        "a": "select 1 as id",
        "models/a.yml": "models: [{name: a, columns: [{name: id, data_tests: "
        "[unique, {accepted_values: {arguments: {values: [1]}}}]}]}]",
        "tests/positive.sql": "select * from {{ ref('a') }} where id < 0",
    }
    assert read_projects({}, files(given))[1]["model.shop.a"].tests == (
        DbtTest("unique", "id"),
        DbtTest("accepted_values", "id", {"values": [1]}),
        DbtTest("positive", sql=given["tests/positive.sql"]),
    )


@pytest.mark.parametrize(
    "given",
    [{"models/a.yml": "models: [{name: a, config: x}]"}, {"dbt_project.yml": "model-paths: 5"}],
)
def test_a_setting_of_the_wrong_form_is_bad_input(given):
    with pytest.raises(InputError):
        read_projects({}, files({"a": "select 1"}) | given)


@pytest.mark.parametrize(("depth", "remedy"), [(1, "dbt parse"), (101, "flatten it")])
def test_broken_yaml_names_its_file(depth, remedy):
    with pytest.raises(InputError, match=rf"models/a\.yml.*{remedy}"):
        read_projects({}, files({"models/a.yml": "models: " + "[" * depth}))


SPELLINGS = {
    "exists a": "postgres",
    "`t`": "mysql",
    "change": "mysql",
    "[a]": "tsql",
    "[]": "postgres",
    "`p": "bigquery",
}


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("ALTER TABLE s.t RENAME COLUMN a TO b;", ["t rename a b"]),
        ("alter table s.t drop column if exists a, drop column b", ["t drop a", "t drop b"]),
        ("alter table s.t drop column a, b", ["t drop a", "t drop b"]),
        ("alter table s.t alter column a type varchar(9)", ["t retype a VARCHAR(9)"]),
        ("alter table s.`t` modify column a bigint", ["t retype a BIGINT"]),
        ("alter table s.t change column a b bigint", ["t rename a b", "t retype b BIGINT"]),
        ("alter table s.t rename to u; drop table s.v", ["t delete", "v delete"]),
        ("alter table raw.orders drop column note", ["raw.orders drop note"]),
        ("alter table s.t add column a int; -- alter table s.t drop column b", ["t add a INT"]),
        ("alter table s.t alter column a drop not null", []),
        (
            "alter table s.t add a int;\n-- +goose Down\nalter table s.t drop column a",
            ["t add a INT"],
        ),
        ("alter table s.t drop column earlier", []),
        ("alter table s.t rename constraint a to b", []),
        ("alter table s.t drop constraint a", []),
        ("alter table s.t drop column [a], [b]", ["t drop a", "t drop b"]),
        ("alter table s.t add a int[] default array[1], drop b", ["t add a INT[]", "t drop b"]),
        ("alter table `project.raw.orders` drop column note", ["raw.orders drop note"]),
        ("alter table s.t drop column a, b, c", ["t drop a", "t drop b", "t drop c"]),
        ("create temp table x (a int); drop table x, s.t", ["t delete"]),
        ("alter table orders drop column note", ["raw.orders drop note"]),
        ("alter table other.orders drop column note", ["orders drop note"]),
        ("alter table raw.t drop column note", ["t drop note"]),
        ("alter table s.t owner to someone; drop table s.v", ["v delete"]),
        ("drop view if exists s.v; drop materialized view s.w", ["v delete", "w delete"]),
    ],
)
def test_migrations(sql, expected):
    dialect = next((name for mark, name in SPELLINGS.items() if mark in sql), "snowflake")
    project = read_projects({}, PROJECT)[1]
    migrations = migrated(sql, project, dialect, before="alter table s.t drop column earlier;")
    assert (said(migrations.changes), migrations.gaps) == (expected, [])


@pytest.mark.parametrize(
    "sql",
    [
        "exec sp_rename 't.a', 'b', 'COLUMN'",
        "drop view s.v; create view s.v as select 1",
        "rename table a to b",
        "call sp_rename('a', 'b')",
        "alter table s.t drop column a, drop oddly b",
        "alter table s.t add a int, drop oddly b",
    ],
)
def test_a_migration_that_cannot_be_read_is_a_gap(sql):
    [gap] = migrated(f"-- A comment.\n\n{sql}").gaps
    assert (gap.subject, gap.message[:7]) == ("db/2.sql", "line 3:")


@pytest.mark.parametrize(("path", "count"), [("db/2.down.sql", 0), ("db/2.countdown.sql", 1)])
def test_only_a_file_that_undoes_a_migration_is_passed_over(path, count):
    assert len(migrated("drop table s.t", path=path).changes) == count


def test_a_file_of_another_dbt_project_is_no_migration():
    assert migrated("{{ config(tags='slow') }}\nselect 1", path="other/tests/a.sql").gaps == []


def test_a_migration_is_not_pinned_on_one_of_two_sources_or_on_a_model():
    two = "sources: [{name: a, tables: [{name: t}]}, {name: b, tables: [{name: t}]}]"
    project = read_projects({}, files({"models/sources.yml": two, "m": "select 1"}))[1]
    migrations = migrated("drop table t; drop table m", project)
    assert [each.dataset for each in migrations.changes] == ["table.t", "table.m"]


SOURCE = "source.shop.raw.orders"


@pytest.mark.parametrize(
    ("altered", "stored", "expected"),
    [
        (made(SOURCE, "drop", "note"), "id note", ["star drop note"]),
        (made(SOURCE, "drop", "note"), "id", ["star drop note"]),
        (made(SOURCE, "rename", "note", "t"), "id note", ["star rename note t"]),
        (made(SOURCE, "rename", "note", "t"), "id t", ["star rename note t"]),
        (made(SOURCE, "retype", "note", "INT"), "id note", []),
        (made(SOURCE, "drop"), "id note", []),
        (made("table.other", "drop", "note"), "id note", []),
    ],
)
def test_a_migration_passes_through_star_whichever_state_the_catalog_saw(altered, stored, expected):
    known = {SOURCE: dict.fromkeys(stored.split(), "TEXT")}
    both = [made(SOURCE, "retype", "id", "INT"), altered]
    found = changes({"star": f"select * from {RAW}"}, {}, altered=both, stored=known)
    assert found == [*expected, *said(both)]


def test_a_rename_that_the_catalog_already_saw_hides_no_loss_of_another_column():
    altered = [made(SOURCE, "rename", "note", "t")]
    before, after = ({"m": f"select {each} from {RAW}"} for each in ("*", "t as note"))
    found = changes(before, after, altered=altered, stored={SOURCE: {"id": "INT", "t": "TEXT"}})
    assert found == ["m drop id", *said(altered)]


@pytest.mark.parametrize("to", ["", "t"])
def test_a_migration_does_not_make_a_tables_columns_known(to):
    altered = [made(SOURCE, "rename" if to else "drop", "note", to)]
    assert changes({"m": f"select id from {RAW}"}, {}, altered=altered, stored={}) == said(altered)


def test_a_type_that_changes_upstream_is_judged_there_alone():
    before = {"a": f"select id from {RAW}", "b": "select * from {{ ref('a') }}"}
    assert changes(before, {"a": f"select id::text as id from {RAW}"}) == ["a retype id TEXT"]


def test_the_catalog_gives_the_old_type_that_the_sql_does_not_show():
    before, after = ({"m": f"select f(id){cast} as n from {RAW}"} for cast in ("", "::int"))
    found = diff(before, after, stored=STORED | {"model.shop.m": {"n": "BIGINT"}})
    assert (said(found.changes), found.old_types["model.shop.m"]) == (
        ["m retype n INT"],
        {"n": "BIGINT"},
    )


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "with c as (select *, 1 n from a) select n from c",
            "with c as (select *, 2 n from a) select n from c",
        ),
        ("select n + 1 as n from s.a", "select n + 2 as n from s.a"),
        ("select n + m as n from s.a", "select m + m as n from s.a"),
        ("with c as (select * from s.a, s.b) select x n from c", "select a.x n from s.a, s.b"),
        ("select a.x n from a, b", "select b.x n from a, b"),
        ("select 1 f, x.f n from s.a", "select 1 f, 1 n from s.a"),
        ("select x.f n from s.a", "select y.f n from s.a"),
        ("select x.f.g n from s.a, s.b", "select y.f.g n from s.a, s.b"),
        ("select x.f.g n from s.a", "select x.e.g n from s.a"),
        ("select (select x.f) n from s.a", "select (select y.f) n from s.a"),
        (
            "with c as (select *, f(1) x from s.a) select x.f n from c",
            "with c as (select *, f(2) x from s.a) select x.f n from c",
        ),
    ],
)
def test_logic_is_compared_over_tables_whose_columns_are_not_known(before, after):
    assert changes({"m": before}, {"m": after}) == ["m logic n"]


def test_a_lost_column_is_not_taken_for_one_of_a_table_whose_columns_are_not_known():
    before = {"a": "select 1 id, 2 note", "b": "select note from {{ ref('a') }}, {{ ref('x') }}"}
    found = diff(before, {"a": "select 1 id"})
    assert (found.head["model.shop.b"].sql, found.gaps) == (None, {})


def test_a_column_behind_a_star_over_an_unknown_schema_is_the_same_column():
    before = {"m": f"with a as (select * from {RAW}) select id from a"}
    assert changes(before, {"m": f"select id as key from {RAW}"}, stored={}) == ["m rename id key"]
    assert changes(before, {"m": before["m"].replace("id", "note id")}, stored={}) == ["m logic id"]


@pytest.mark.parametrize(
    ("before", "after", "is_gap"),
    [
        ("select * from elsewhere", "SELECT *\nFROM Elsewhere", False),
        ("select * from elsewhere", "select * from another", True),
        ("select * from elsewhere", "select 1 as a", True),
        ("select {{ cents() }}", "select 1 as a", True),
        ("select (", "select ((", True),
        ("select 1 as a", "select {{ cents() }}", True),
    ],
)
def test_a_side_that_cannot_be_read_is_a_gap_unless_only_the_layout_moved(before, after, is_gap):
    found = diff({"m": before}, {"m": after})
    assert (found.changes, bool(found.gaps)) == ([], is_gap)


def test_a_model_that_could_never_be_read_is_no_gap_until_it_is_edited():
    before = {"a": "select 1 id", "b": "select {{ cents() }} from {{ ref('a') }}"}
    assert changes(before, {"a": "select 1 id, 2 more"}) == []


def test_a_python_model_and_a_model_behind_a_changed_macro_are_gaps():
    assert diff({"models/p.py": "a"}, {"models/p.py": "b"}).gaps == {
        "model.shop.p": "it is not SQL"
    }
    found = diff({"m": "select {{ cents() }}"}, {}, suspects=frozenset({"model.shop.m"}))
    assert list(found.gaps) == ["model.shop.m"]


def test_a_packages_model_is_no_gap_if_it_was_read_before_or_the_catalog_has_it():
    sql = "select id from {{ ref('packaged') }}"
    assert changes({"m": sql}, {"m": f"{sql} where id > 0"}) == ["m logic"]
    assert changes({}, {"m": sql}, stored={"external.packaged": {"id": "INT"}}) == []


def test_a_conditional_part_that_changes_with_a_rename_is_explained_by_it():
    sql = f"select id as X from {RAW} {{% if is_incremental() %}} where X > 0 {{% endif %}}"
    assert changes({"m": sql.replace("X", "a")}, {"m": sql.replace("X", "b")}) == ["m rename a b"]
    retyped = diff({"m": sql}, {"m": sql.replace("id as", "id::text as").replace("0", "1")})
    assert list(retyped.gaps) == ["model.shop.m"]


@pytest.mark.parametrize(
    ("sources", "expected"),
    [
        ("[{name: raw, tables: [{name: orders, identifier: new}]}]", ["raw.orders logic"]),
        ("[]", []),
    ],
)
def test_a_source_that_moves_or_is_no_longer_declared_deletes_no_table(sources, expected):
    assert changes({}, {"models/sources.yml": f"sources: {sources}"}) == expected


def test_a_snapshot_is_compared_and_has_dbts_own_columns():
    block = "{%% snapshot s %%} select %s from " + RAW + " {%% endsnapshot %%}"
    before = {"snapshots/s.sql": block % "id, note", "m": "select dbt_valid_to from {{ ref('s') }}"}
    after = {"snapshots/s.sql": block % "id", "m": before["m"] + " where id > 0"}
    assert changes(before, after) == ["s drop note", "m logic"]


def test_a_seeds_declared_type_and_a_header_that_moves_with_its_rows():
    typed = "seeds: [{name: s, config: {column_types: {ID: %s}}}]"
    before = {"seeds/s.csv": "id,name\n1,a", "seeds/s.yml": typed % "bigint"}
    assert changes(before, {"seeds/s.yml": typed % "int"}) == ["s retype id int"]
    assert changes(before, {"seeds/s.csv": "id,x,y\n1,b,c"}) == ["s drop name", "s logic"]


def test_models_in_a_cycle_are_refused():
    with pytest.raises(InputError, match="cycle"):
        diff({}, {"a": "select 1 from {{ ref('b') }}", "b": "select 1 from {{ ref('a') }}"})


@pytest.mark.parametrize("stored", ["id note", "note"])
def test_a_column_that_takes_a_dropped_ones_name_is_not_taken_for_it(stored):
    altered = [
        made(SOURCE, "drop", "note"),
        made(SOURCE, "rename", "id", "note"),
    ]
    known = {SOURCE: dict.fromkeys(stored.split(), "TEXT")}
    found = changes({"star": f"select * from {RAW}"}, {}, altered=altered, stored=known)
    assert found == ["star drop id", "star logic note", *said(altered)]
