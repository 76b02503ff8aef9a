"""A reader is bound before the change and after it, and every mention is accounted for."""

from dataclasses import replace

import pytest

from guards.core.changes import Change
from guards.core.policy import ImpactPolicy
from guards.core.snapshot import Sql, StoredText
from guards.impact import trace_impact
from tests.support.snapshots import asset, snapshot, urn

A, VIEW, READER = urn("a"), urn("v"), urn("reader")
CHART = "urn:li:chart:(looker,sales)"
STORED = (
    asset(A, "id note amt"),
    asset(urn("b"), "id note amt"),
    asset(urn("c"), "cid status"),
    asset(VIEW, "id note amt", inputs=[A], sql="select * from shop.a"),
)
UNITED = "with u as (select * from shop.a union all select * from shop.b) select id from u"


def judged(words, *assets, **options):
    operation, column, to = (*words.split(), None)[:3]
    options = options or {"change": Change(operation=operation, dataset=A, column=column, to=to)}
    columns = [] if "reorder" in options else [column]
    impact = trace_impact(snapshot(*STORED, *assets), A, columns, ImpactPolicy(), **options)
    return {entry.urn: entry for entry in impact.assets}


def reader(sql, columns="id"):
    return asset(READER, columns, inputs=[VIEW if "shop.v" in sql else A], sql=sql)


@pytest.mark.parametrize(
    ("change", "sql", "exposure"),
    [
        ("drop note", UNITED, "exposed"),
        ("drop note", UNITED.replace("shop.a", "shop.v"), "exposed"),
        ("drop note", UNITED.replace("shop.b", "shop.a"), "clear"),
        ("drop note", UNITED.replace("all", "all by name"), "clear"),
        ("add extra", UNITED, "exposed"),
        ("add extra", UNITED.replace("shop.a", "shop.v"), "exposed"),
        ("retype note date", UNITED, "exposed"),
        ("rename note memo", UNITED, "clear"),
        ("rename note memo", UNITED.replace("shop.a", "shop.v"), "clear"),
        ("rename note memo", UNITED.replace(" all", ""), "clear"),
        ("require note", "select note as id from shop.a", "clear"),
        ("drop note", "with s as (select * from shop.a) select id from s", "clear"),
        ("retype note date", "with s as (select * from shop.a) select id from s", "clear"),
        ("drop id", "with s (p, q) as (select * from shop.a) select q as id from s", "exposed"),
        ("drop amt", "with s (p, q) as (select * from shop.a) select q as id from s", "clear"),
        ("drop note", "select id from (select * from shop.a order by 3 limit 1)", "exposed"),
        ("drop note", "select t from (select *, 1, 2, 3 from shop.a) s (p, q, r, w, t)", "exposed"),
        ("add extra", "insert into shop.b select * from shop.a", "exposed"),
        ("add extra", "insert into shop.b select id, note, amt from shop.a", "clear"),
        ("add extra", "insert into shop.a select 1, 2, 3", "exposed"),
        ("drop note", "update shop.a set note = 1", "exposed"),
        ("add extra", "select * from shop.a", "clear"),
        ("add extra", "select distinct * from shop.a", "exposed"),
        ("add extra", "select to_json(t) as id from shop.a t", "exposed"),
        ("rename note memo", "select to_json(t) as id from shop.a t", "exposed"),
        ("add cid", "select id from shop.a natural join shop.c", "exposed"),
        ("add cid", "select * from shop.a, shop.c", "exposed"),
        ("add status", "select status as id from shop.a, shop.c", "exposed"),
        ("add status", "select c.status as id from shop.a, shop.c", "clear"),
        ("rename note status", "select status as id from shop.v, shop.c", "exposed"),
        ("rename note n", "select id + 1 as n, n * 2 as id from shop.a", "exposed"),
        ("rename note n", "select id + 1 as n from shop.a order by n", "clear"),
        ("rename note u", UNITED.replace("select id", "select u.note as id"), "exposed"),
        ("drop note", "select s.id from shop.a s join shop.a t (p, q) using (amt)", "exposed"),
        ("add cid", "select (select max(cid) from shop.a) as id from shop.c", "exposed"),
    ],
)
def test_a_reader_is_exposed_if_it_would_bind_otherwise(change, sql, exposure):
    assert judged(change, reader(sql))[READER].exposure == exposure


def test_a_name_that_moves_to_another_reading_of_its_table_is_exposed():
    sql = "select id from shop.a where 2 in (select amt from shop.a t (p))"
    behind = asset(urn("behind"), "id", inputs=[READER], sql="select id from shop.reader")
    order = (["id", "note", "amt"], ["amt", "note", "id"])
    found = judged("reorder amt", reader(sql), behind, reorder=order)
    assert (found[READER].exposure, found[behind.urn].exposure) == ("exposed", "exposed")


@pytest.mark.parametrize(
    ("sql", "exposure"),
    [
        (UNITED, "exposed"),
        ("select * from shop.a union all select 7, 8, 9", "exposed"),
        ("select amt as id from shop.v", "clear"),
    ],
)
@pytest.mark.parametrize("step", [1, -1], ids=["catalog before", "catalog after"])
def test_swapped_columns_expose_only_a_reader_that_takes_them_by_position(sql, exposure, step):
    orders = (["id", "note", "amt"], ["id", "amt", "note"])[::step]
    assert judged("swap amt", reader(sql), reorder=orders)[READER].exposure == exposure


def test_a_copy_that_would_lose_the_column_exposes_a_union_behind_it():
    copy = asset(urn("copy"), "id note amt", edges=[(A, n, n) for n in ("id", "note", "amt")])
    united = asset(READER, "id", inputs=[copy.urn], sql=UNITED.replace("shop.a", "shop.copy"))
    assert judged("drop note", copy, united)[READER].exposure == "exposed"


def test_a_shifted_value_reaches_only_the_readers_of_that_column():
    shifted = reader("select q, 1 as one from shop.a t (p, q)", "q one")
    for column, exposure in (("q", "exposed"), ("one", "clear")):
        found = judged("drop id", shifted, asset(CHART, edges=[(READER, column)]))
        assert found[CHART].exposure == exposure


def test_an_added_column_leaves_a_chart_clear_and_a_table_without_sql_unknown():
    found = judged("add extra", asset(CHART, inputs=[A]), asset(READER, "id", inputs=[VIEW]))
    assert [found[each].exposure for each in (VIEW, CHART, READER)] == ["clear", "clear", "unknown"]


@pytest.mark.parametrize(
    ("platform", "value"),
    [
        ("postgres", "query_to_xml('select note from shop.a', true, true, '')"),
        ("postgres", "table_to_xml('shop.a', true, true, '')"),
        ("postgres", "(json_populate_record(null::shop.a, '{}')).note"),
        ("mysql", "id /*!50000 + note */"),
        ("databricks", "identifier('no' || 'te')"),
    ],
)
def test_a_read_through_a_string_a_row_type_or_a_comment_that_runs_is_unknown(platform, value):
    table, sql = urn("a", platform), f"select {value} as id from shop.a"
    view = asset(urn("v", platform), "id", inputs=[table], sql=sql)
    impact = trace_impact(snapshot(asset(table, "id note"), view), table, ["note"], ImpactPolicy())
    assert impact.assets[0].exposure == "unknown"


def test_a_renamed_side_of_using_is_exposed_though_a_union_gives_the_other_side_its_values():
    table, other = urn("a", "postgres"), urn("b", "postgres")
    sql = (
        "with u as (select * from shop.b union all select * from shop.a) "
        "select u.id from u join shop.a using (id)"
    )
    view = asset(urn("v", "postgres"), "id", inputs=[table, other], sql=sql)
    catalog = snapshot(asset(table, "id note"), asset(other, "id note"), view)
    rename = Change(operation="rename", dataset=table, column="id", to="key")
    impact = trace_impact(catalog, table, ["id"], ImpactPolicy(), change=rename)
    assert impact.assets[0].exposure == "exposed"


def test_a_name_that_no_known_table_explains_is_quoted():
    sql = "select a.id from shop.a join a_synonym s on s.note = a.id"
    entry = judged("drop note", reader(sql))[READER]
    assert entry.exposure == "unknown"
    assert "s.note = a.id`" in entry.reason


@pytest.mark.parametrize(
    ("text", "exposure"),
    [
        ("dimension: memo { sql: ${TABLE}.note ;; }", "unknown"),
        ("SUMX('a', [NOTE])", "unknown"),
        ('#"Kept" = Table.SelectColumns(a, {"note"})', "unknown"),
        ("dimension: footnote { sql: ${TABLE}.id ;; }", "clear"),
        ("# note\n// note\n{# note #}", "clear"),
    ],
)
@pytest.mark.parametrize("change", ["drop note", "recompute note"])
def test_other_stored_text_that_names_the_column_outweighs_lineage(text, exposure, change):
    looker = asset(READER, "id", edges=[(A, "id", "id")], texts=(StoredText("its model", text),))
    entry = judged(change, looker)[READER]
    assert entry.exposure == exposure
    assert entry.reason.startswith("its model names note") == (exposure == "unknown")


def test_text_about_a_known_read_casts_no_doubt_on_the_other_columns():
    edges, texts = [(A, "id", "id"), (A, "note", "memo")], (StoredText("its model", "note"),)
    looker = asset(READER, "id memo", edges=edges, texts=texts)
    assert (
        judged("drop note", looker, asset(CHART, edges=[(READER, "id")]))[CHART].exposure == "clear"
    )


def test_a_branch_that_was_not_compiled_may_decide_rows_although_the_column_is_selected():
    source = "select id, note from {{ ref('a') }} {% if x %} where note > 0 {% endif %}"
    model = replace(reader("", "id note"), sql=(Sql("select id, note from shop.a", source),))
    found = judged("drop note", model, asset(CHART, edges=[(READER, "id")]))
    assert (found[READER].exposure, found[CHART].exposure) == ("exposed", "unknown")


def test_a_models_source_is_explained_by_its_compiled_form():
    sql = "select b.note as id from {} a join shop.b using (id) -- note"
    model = replace(reader(""), sql=(Sql(sql.format("shop.a"), sql.format("{{ ref('a') }}")),))
    assert judged("drop note", model)[READER].exposure == "clear"


def test_every_statement_that_writes_a_table_counts():
    fill = Sql("insert into shop.reader select id from shop.a")
    erase = Sql("delete from shop.reader where id in (select id from shop.a where note > 0)")
    assert judged("drop note", replace(reader(""), sql=(fill,)))[READER].exposure == "clear"
    assert judged("drop note", replace(reader(""), sql=(fill, erase)))[READER].exposure == "exposed"


@pytest.mark.parametrize("table", ["events_*", "events_2024*", "events_20240101"])
def test_a_shard_stands_for_the_catalogs_one_table(table):
    events, view = urn("events", "bigquery"), urn("v", "bigquery")
    for column, exposure in (("amt", "exposed"), ("id", "clear")):
        sql = f"select {column} from `shop.{table}` where _table_suffix > '1'"
        catalog = snapshot(asset(events, "id amt"), asset(view, column, inputs=[events], sql=sql))
        assert trace_impact(catalog, events, ["amt"], ImpactPolicy()).assets[0].exposure == exposure
