import gc
from dataclasses import replace

import pytest

from guards.core.policy import ImpactPolicy
from guards.core.snapshot import Gap, Sql
from guards.impact import trace_impact
from guards.impact.assess import Assessor
from guards.impact.reach import EXPOSED, UNKNOWN, Reach
from guards.impact.tables import Tables
from tests.support.snapshots import asset, snapshot, urn

ORDERS, STG, MART = urn("orders"), urn("stg"), urn("mart")
CHART, BOARD = "urn:li:chart:(looker,sales)", "urn:li:dashboard:(looker,board)"
JOB = "urn:li:dataJob:(urn:li:dataFlow:(airflow,nightly,prod),load)"
SOURCE = asset(ORDERS, "id amount")


def walk(*assets, column="amount", basis="lineage", gaps=()):
    columns = column and [column]
    impact = trace_impact(
        snapshot(*assets, gaps=gaps), ORDERS, columns, ImpactPolicy(clear_basis=basis)
    )
    return {entry.urn: entry for entry in impact.assets}


def exposures(*assets, **options):
    return [entry.exposure for entry in walk(*assets, **options).values()]


def test_stored_edges_name_the_landing_column_and_never_match_by_name():
    stg = asset(STG, "net amount", edges=[(ORDERS, "amount", "net"), (ORDERS, "id", "amount")])
    mart = asset(MART, "revenue", edges=[(STG, "net", "revenue")])
    namesake = asset(urn("other"), "amount", edges=[(STG, "amount", "amount")])
    found = walk(SOURCE, stg, mart, namesake)
    assert (found[MART].columns, found[MART].path) == (("revenue",), (ORDERS, STG, MART))
    assert (found[STG].via, found[MART].via) == ("direct", "derived")
    assert (found[namesake.urn].exposure, found[namesake.urn].basis) == ("clear", "lineage")


def test_an_edge_in_another_case_matches_a_unique_column():
    stg = asset(STG, "Pay", edges=[(ORDERS, "netpay", "pay")])
    assert walk(asset(ORDERS, "NetPay"), stg, column="NetPay")[STG].columns == ("Pay",)


def test_an_edge_that_fits_two_columns_is_unknown_and_an_exact_one_is_not():
    source = asset(ORDERS, "NetPay NETPAY")
    vague = asset(STG, "pay", edges=[(ORDERS, "netpay", "pay")])
    other = asset(MART, "pay", edges=[(ORDERS, "NETPAY", "pay")])
    found = walk(source, vague, other, column="NetPay")
    assert (found[STG].exposure, found[MART].exposure) == ("unknown", "clear")


def test_a_struct_overlaps_its_fields_but_not_a_namesake():
    source = asset(ORDERS, "email buyer buyer.email")
    whole = asset(STG, "b", edges=[(ORDERS, "buyer", "b")])
    namesake = asset(MART, "e", edges=[(ORDERS, "email", "e")])
    found = walk(source, whole, namesake, column="buyer.email")
    assert (found[STG].exposure, found[MART].exposure) == ("exposed", "clear")


def test_a_filter_exposes_everything_behind_it_although_no_edge_shows_it():
    sql = "select count(id) as n from shop.orders where amount > 0"
    stg = asset(STG, "n", edges=[(ORDERS, "id", "n")], sql=sql)
    found = walk(SOURCE, stg, asset(CHART, edges=[(STG, "n")]))
    assert [(e.exposure, e.via) for e in found.values()] == [
        ("exposed", "direct"),
        ("exposed", "rows"),
    ]


def test_a_star_over_an_unknown_schema_is_never_clear():
    sql = "with a as (select * from shop.stg) select amount from a"
    stg = asset(STG, edges=[(ORDERS, "id", "id")], sql="select id from shop.orders")
    assert exposures(
        asset(ORDERS), asset(MART, "amount", inputs=[ORDERS], sql=sql.replace("stg", "orders"))
    ) == ["exposed"]
    starred = asset(MART, "amount", inputs=[ORDERS], sql="select * from shop.orders")
    assert exposures(asset(ORDERS), starred) == ["unknown"]
    assert exposures(SOURCE, stg) == ["clear"]


def test_sql_that_does_not_parse_is_unknown_whatever_the_edges_say_and_so_are_its_rows():
    stg = asset(STG, "id", edges=[(ORDERS, "id", "id")], sql="selec oops (")
    mart = asset(MART, "n", inputs=[STG], sql="select count(*) as n from shop.stg")
    assert exposures(SOURCE, stg, mart) == ["unknown", "unknown"]


def test_unknown_spreads_by_column():
    stg = asset(STG, "id extra", edges=[(ORDERS, "id", "id")])
    found = walk(
        SOURCE, stg, asset(CHART, edges=[(STG, "id")]), asset(BOARD, edges=[(STG, "extra")])
    )
    assert [found[each].exposure for each in (STG, CHART, BOARD)] == ["unknown", "clear", "unknown"]


def test_an_edge_to_a_missing_column_exposes_but_is_not_coverage():
    stg = asset(STG, "measure", edges=[(ORDERS, "amount", "gone"), (ORDERS, "id", "lost")])
    assert exposures(SOURCE, stg, asset(CHART, edges=[(STG, "measure")])) == ["exposed", "unknown"]
    assert exposures(SOURCE, stg, asset(CHART, edges=[(STG, "gone")])) == ["exposed", "exposed"]


def test_an_edge_between_siblings_is_not_coverage():
    twin = asset(urn("stg", "dbt"), "id a", edges=[(STG, "id", "id"), (STG, "a", "a")])
    stg = asset(STG, "id a", edges=[(ORDERS, "id", "id")], siblings=(twin.urn,))
    assert exposures(SOURCE, stg, twin) == ["unknown", "unknown"]


def test_an_input_that_feeds_no_column_may_be_a_join():
    other = asset(urn("users"), "id")
    stg = asset(STG, "id", inputs=[ORDERS], edges=[(other.urn, "id", "id")])
    assert exposures(SOURCE, other, stg) == ["unknown"]


def test_sql_clears_only_the_inputs_that_it_names():
    stg = asset(STG, "id", inputs=[ORDERS], sql="select 1 as id")
    assert exposures(SOURCE, stg) == ["unknown"]


def test_sql_is_believed_where_lineage_has_no_edge():
    stg = asset(STG, "id", inputs=[ORDERS], sql="select id from shop.orders")
    sql = "select amount from shop.stg join shop.orders using (id)"
    assert exposures(SOURCE, stg, asset(MART, "amount", inputs=[STG], sql=sql)) == [
        "clear",
        "exposed",
    ]


def test_an_inlined_ephemeral_model_counts_as_read():
    stg = asset(STG, "id amount", inputs=[ORDERS], sql="select * from shop.orders")
    sql = "with __dbt__cte__stg as (select * from shop.orders) select id from __dbt__cte__stg"
    assert exposures(SOURCE, stg, asset(MART, "id", inputs=[STG], sql=sql)) == ["exposed", "clear"]


def test_an_incremental_filter_on_its_own_exposed_column_taints_rows():
    sql = "select id, amount as a from shop.orders where id > (select max(a) from shop.stg)"
    stg = asset(STG, "id a", inputs=[ORDERS], sql=sql)
    assert exposures(SOURCE, stg, asset(CHART, edges=[(STG, "id")])) == ["exposed", "exposed"]


def test_policy_can_demand_sql():
    stg = asset(STG, "id", edges=[(ORDERS, "id", "id")])
    mart = asset(MART, "id", inputs=[ORDERS], sql="select id from shop.orders")
    found = walk(SOURCE, stg, mart, basis="sql")
    assert (found[STG].exposure, found[MART].exposure) == ("unknown", "clear")


def test_a_job_carries_its_edges_and_stands_in_the_path():
    job = asset(JOB, edges=[(ORDERS, "amount"), (ORDERS, "id")])
    stg = asset(STG, "id a", inputs=[JOB], edges=[(ORDERS, "amount", "a"), (ORDERS, "id", "id")])
    found = walk(SOURCE, job, stg, asset(CHART, edges=[(STG, "id")]))
    assert (found[STG].path, found[STG].columns) == ((ORDERS, JOB, STG), ("a",))
    assert found[CHART].exposure == "clear"


def test_a_clear_job_does_not_clear_an_output_column_that_has_no_edge():
    job = asset(JOB, edges=[(ORDERS, "id")])
    stg = asset(STG, "id a", inputs=[JOB], edges=[(ORDERS, "id", "id")])
    assert exposures(SOURCE, job, stg) == ["clear", "unknown"]


def test_a_job_without_edges_is_unknown_but_its_output_can_show_its_own_sql():
    stg = asset(STG, "id", inputs=[JOB], sql="select id from shop.orders")
    assert exposures(SOURCE, asset(JOB, inputs=[ORDERS]), stg) == ["unknown", "clear"]


def test_a_dashboard_is_as_bad_as_its_worst_chart():
    blind = asset("urn:li:chart:(looker,blind)", inputs=[ORDERS])
    clear = asset(CHART, edges=[(ORDERS, "id")])
    board = asset(BOARD, inputs=[CHART, blind.urn])
    assert walk(SOURCE, blind, clear, board)[BOARD].exposure == "unknown"
    assert (
        walk(SOURCE, blind, asset(CHART, edges=[(ORDERS, "amount")]), board)[BOARD].exposure
        == "exposed"
    )


def test_siblings_are_expanded_at_every_hop_and_counted_once():
    model = asset(
        urn("stg", "dbt"),
        "amount",
        inputs=[ORDERS],
        siblings=(STG,),
        sql="select amount from shop.orders",
    )
    assets = snapshot(SOURCE, model, asset(STG, "AMOUNT"), asset(CHART, edges=[(STG, "AMOUNT")]))
    impact = trace_impact(assets, ORDERS, ["amount"], ImpactPolicy())
    assert {entry.urn for entry in impact.assets} == {model.urn, STG, CHART}
    assert [entry.urn for entry in impact.consumers("exposed")] == [model.urn, CHART]


def test_the_targets_sibling_is_listed_but_is_no_consumer():
    twin = asset(urn("orders", "dbt"), "id amount", edges=[(ORDERS, "amount", "amount")])
    source = asset(ORDERS, "id amount", siblings=(twin.urn,))
    impact = trace_impact(snapshot(source, twin), ORDERS, ["amount"], ImpactPolicy())
    assert [(entry.via, entry.exposure) for entry in impact.assets] == [("sibling", "exposed")]
    assert impact.consumers("exposed") == []


def test_a_wrong_pairing_never_removes_a_consumer():
    sql = "select amount from shop.orders"
    model = asset(urn("orders", "dbt"), "amount", inputs=[ORDERS], sql=sql)
    stg = asset(STG, "amount", edges=[(ORDERS, "amount", "amount")])
    far = asset(urn("refunds", "dbt"), "amount", edges=[(STG, "amount", "amount")])
    found = walk(asset(ORDERS, "amount", siblings=(model.urn, far.urn)), model, stg, far)
    assert (found[model.urn].via, found[far.urn].via) == ("direct", "derived")


def test_removed_and_dangling_assets_are_listed_apart_and_hide_nothing_behind_them():
    removed = asset(STG, "a", edges=[(ORDERS, "amount", "a")], presence="removed")
    dangling = asset(MART, inputs=[ORDERS], presence="missing")
    assets = snapshot(SOURCE, removed, dangling, asset(CHART, edges=[(STG, "a")]))
    impact = trace_impact(assets, ORDERS, ["amount"], ImpactPolicy())
    assert [(entry.urn, entry.exposure) for entry in impact.assets] == [(CHART, "exposed")]
    assert set(impact.absent) == {STG, MART}


def test_an_asset_with_a_gap_is_never_clear():
    stg = asset(STG, "id", inputs=[ORDERS], sql="select id from shop.orders")
    mart = asset(MART, "id", edges=[(STG, "id", "id")])
    assert exposures(SOURCE, stg, mart, gaps=(Gap(MART, "cut short"),)) == ["clear", "unknown"]


def test_a_cycle_ends_and_carries_the_column_round():
    stg = asset(STG, "a b", edges=[(ORDERS, "amount", "a"), (MART, "x", "b")])
    mart = asset(MART, "x", edges=[(STG, "a", "x")])
    assert walk(SOURCE, stg, mart)[STG].columns == ("a", "b")


def test_with_no_column_everything_downstream_is_exposed():
    stg = asset(STG, "n", inputs=[ORDERS], sql="select count(*) as n from shop.orders")
    assert exposures(SOURCE, stg, asset(CHART, inputs=[STG]), column=None) == ["exposed", "exposed"]


@pytest.mark.parametrize(
    ("extra", "exposure"),
    [
        ("{% if is_incremental() %} where amount > 0 {% endif %}", "unknown"),
        ("{{ config(unique_key=['id', 'amount']) }}", "unknown"),
        ("{{ config(amount=1) }} {# amount #} {{ amount() }} -- amount", "clear"),
    ],
)
def test_what_compiling_a_dbt_model_leaves_out_still_counts(extra, exposure):
    sql = Sql("select id from shop.orders", f"select id from {{{{ ref('orders') }}}} {extra}")
    assert exposures(SOURCE, replace(asset(STG, "id", inputs=[ORDERS]), sql=(sql,))) == [exposure]


def test_edges_do_not_clear_sql_that_filters_the_input_under_another_name():
    sql = "select id from orders_synonym where amount > 0"
    assert exposures(SOURCE, asset(STG, "id", edges=[(ORDERS, "id", "id")], sql=sql)) == ["unknown"]


def test_sql_that_cannot_be_followed_is_not_called_absent():
    stg = asset(STG, "id", inputs=[ORDERS], sql="select from (")
    assert walk(SOURCE, stg)[STG].reason == "its SQL does not parse"


@pytest.mark.parametrize("spelling", ["*", '"AMOUNT"', "`amount`"])
def test_an_edge_from_a_star_or_a_quoted_name_reads_the_column(spelling):
    assert exposures(SOURCE, asset(STG, "x", edges=[(ORDERS, spelling, "x")])) == ["exposed"]


USERS = urn("users")
FILTERED = asset(STG, "id", inputs=[ORDERS], sql="select id from shop.orders where amount > 0")
COPY = asset(STG, "id a", edges=[(ORDERS, "id", "id"), (ORDERS, "amount", "a")])


def chart(source, column):
    return asset(CHART, edges=[(source, column)])


def outline(entry):
    return entry.exposure, entry.basis, entry.columns


def test_affected_rows_pass_through_a_table_that_has_only_edges():
    mart = asset(MART, "id", edges=[(STG, "id", "id")])
    assert exposures(SOURCE, FILTERED, mart, chart(MART, "id")) == ["exposed"] * 3


def test_affected_rows_follow_sql_where_lineage_lists_no_input():
    sql = "select o.id from shop.orders o join shop.stg s on s.id = o.id"
    mart = asset(MART, "id", inputs=[ORDERS], sql=sql)
    found = walk(SOURCE, FILTERED, mart, chart(MART, "id"))
    assert (found[MART].exposure, found[CHART].exposure) == ("exposed", "exposed")
    assert found[MART].path == (ORDERS, STG, MART)


def test_a_column_that_is_read_for_no_output_may_decide_the_rows():
    stg = asset(STG, "id", edges=[(ORDERS, "id", "id"), (ORDERS, "amount")])
    assert exposures(SOURCE, stg, chart(STG, "id")) == ["exposed", "unknown"]


def test_an_output_is_as_bad_as_the_worst_column_in_it():
    stg = asset(STG, "n id", inputs=[ORDERS], sql="select id + amount as n, id from shop.orders")
    assert exposures(SOURCE, stg, chart(STG, "n")) == ["exposed", "exposed"]
    assert exposures(SOURCE, stg, chart(STG, "id")) == ["exposed", "clear"]


@pytest.mark.parametrize(
    ("output", "read", "exposure"),
    [
        ("amount * 2", "total", "unknown"),
        ("amount * 2", "id", "clear"),
        ("amount as twice", "total", "unknown"),
        ("amount as total", "extra", "clear"),
    ],
)
def test_a_value_that_lands_under_no_known_name_may_be_any_unnamed_column(output, read, exposure):
    stg = asset(STG, "id total extra", inputs=[ORDERS], sql=f"select id, {output} from shop.orders")
    assert walk(SOURCE, stg, chart(STG, read))[CHART].exposure == exposure


@pytest.mark.parametrize(
    ("select", "exposure"),
    [
        ('"NetPay"', "exposed"),
        ('"NETPAY"', "clear"),
        ('"NetPay" + "NETPAY"', "exposed"),
        ("netpay", "unknown"),
    ],
)
def test_sql_tells_apart_columns_that_differ_only_in_case(select, exposure):
    stg = asset(STG, "pay", inputs=[ORDERS], sql=f"select {select} as pay from shop.orders")
    assert exposures(asset(ORDERS, "NetPay NETPAY"), stg, column="NetPay") == [exposure]


def test_an_edge_that_fits_two_landing_columns_leaves_both_unknown():
    stg = asset(STG, "Pay PAY", edges=[(ORDERS, "amount", "pay"), (ORDERS, "id", "PAY")])
    assert exposures(SOURCE, stg, chart(STG, "PAY")) == ["exposed", "unknown"]


def test_an_exposed_column_stays_so_when_an_unknown_one_feeds_it_too():
    stg = asset(STG, "a b", edges=[(ORDERS, "amount", "a")])
    mart = asset(MART, "x", edges=[(STG, "a", "x"), (STG, "b", "x")])
    assert exposures(SOURCE, stg, mart, chart(MART, "x")) == ["exposed"] * 3


@pytest.mark.parametrize("spelling", ["*", "BUYER"])
def test_a_name_that_covers_several_columns_is_as_bad_as_the_worst(spelling):
    stg = asset(STG, "buyer.a buyer.b", edges=[(ORDERS, "amount", "buyer.a")])
    assert exposures(SOURCE, stg, chart(STG, spelling)) == ["exposed", "exposed"]


@pytest.mark.parametrize(
    ("columns", "fed", "unknown"),
    [
        ("id", "ID", ()),
        ("id Id", "ID", ("Id", "id")),
        ("id Id", "id", ("Id",)),
        ("buyer buyer.email", "buyer", ()),
        ("buyer buyer.email buyer.name", "buyer.email", ("buyer.name",)),
        ("id idle", "id", ("idle",)),
    ],
)
def test_an_edge_covers_only_the_column_that_it_must_mean(columns, fed, unknown):
    entry = walk(SOURCE, asset(STG, columns, edges=[(ORDERS, "id", fed)]))[STG]
    assert (entry.exposure, entry.columns) == ("unknown" if unknown else "clear", unknown)


def test_an_edge_from_a_table_to_itself_is_not_coverage():
    stg = asset(STG, "id a", edges=[(ORDERS, "id", "id"), (STG, "a", "a")])
    assert outline(walk(SOURCE, stg)[STG]) == ("unknown", None, ("a",))


def test_edges_clear_no_table_whose_columns_are_not_known():
    assert exposures(SOURCE, asset(STG, edges=[(ORDERS, "id", "id")])) == ["unknown"]


def test_sql_that_names_the_column_but_not_the_input_is_not_cleared_by_edges():
    synonym = asset(urn("synonym"), "id amount")
    sql = "select id from shop.synonym where amount > 0"
    stg = asset(STG, "id", edges=[(ORDERS, "id", "id")], sql=sql)
    assert exposures(SOURCE, synonym, stg) == ["unknown"]


def test_one_statement_that_cannot_be_followed_is_the_reason_given():
    stg = replace(asset(STG, "id", inputs=[ORDERS]), sql=(Sql("select 1 as id"), Sql("select (")))
    assert walk(SOURCE, stg)[STG].reason == "its SQL does not parse"


def test_a_clear_input_needs_no_evidence():
    stg = asset(STG, "id", inputs=[ORDERS], sql="select id from shop.orders")
    found = walk(SOURCE, stg, asset(USERS, "n", inputs=[STG], edges=[(ORDERS, "id", "n")]))
    assert (outline(found[STG]), outline(found[USERS])) == (
        ("clear", "sql", ()),
        ("clear", "lineage", ()),
    )


def test_the_basis_says_what_an_exposure_rests_on():
    both = replace(COPY, sql=(Sql("select id, amount as a from shop.orders"),))
    assert outline(walk(SOURCE, COPY)[STG]) == ("exposed", "lineage", ("a",))
    assert outline(walk(SOURCE, both)[STG]) == ("exposed", "sql", ("a",))


def test_the_worst_exposure_is_kept_with_its_most_direct_cause():
    blind = asset(USERS, "x", inputs=[ORDERS])
    edges = [(ORDERS, "amount", "a"), (STG, "a", "b"), (USERS, "x", "c")]
    for ordered in (edges, edges[::-1]):
        entry = walk(SOURCE, COPY, blind, asset(MART, "a b c", edges=ordered))[MART]
        assert (entry.exposure, entry.via, entry.path) == ("exposed", "direct", (ORDERS, MART))


def test_a_direct_doubt_never_outranks_a_farther_exposure():
    mart = asset(MART, "b", edges=[(STG, "a", "b")], sql="select (", inputs=[ORDERS])
    assert walk(SOURCE, COPY, mart)[MART].exposure == "exposed"
    source = asset(ORDERS, "Pay PAY")
    stg = asset(STG, "a", edges=[(ORDERS, "Pay", "a")])
    mart = asset(MART, "a b", edges=[(ORDERS, "pay", "a"), (STG, "a", "b")])
    assert walk(source, stg, mart, column="Pay")[MART].exposure == "exposed"


def test_a_job_that_runs_after_an_affected_one_is_unknown_unless_it_lists_its_reads():
    later = JOB.replace("load", "later")

    def after(read, **rest):
        job = asset(JOB, edges=[(ORDERS, read)])
        return walk(SOURCE, job, asset(later, inputs=[JOB], **rest))[later].exposure

    assert after("amount") == "unknown"
    assert after("amount", edges=[(ORDERS, "id")]) == "clear"
    assert after("id") == "clear"
    assert after("id", edges=[(ORDERS, "amount")]) == "exposed"


def test_a_policy_that_demands_sql_does_not_clear_a_chart_by_its_fields():
    entry = walk(SOURCE, chart(ORDERS, "id"), basis="sql")[CHART]
    assert entry.exposure == "unknown"
    assert "policy" in entry.reason
    assert "policy" not in walk(SOURCE, asset(CHART, inputs=[ORDERS]))[CHART].reason


def test_a_jobs_sql_clears_its_output_or_stands_in_its_path():
    def behind(select, **output):
        job = asset(JOB, inputs=[ORDERS], sql=f"select {select} from shop.orders")
        entry = walk(SOURCE, job, asset(STG, "a", inputs=[JOB], **output))[STG]
        return entry.exposure, entry.path

    assert behind("id") == ("clear", (ORDERS, JOB, STG))
    assert behind("amount", edges=[(ORDERS, "amount", "a")]) == ("exposed", (ORDERS, JOB, STG))


def test_a_jobs_output_is_assessed_again_when_the_jobs_input_gains_a_column():
    far = asset(USERS, "x", edges=[(ORDERS, "amount", "x")])
    farther = asset(urn("visits"), "x", edges=[(USERS, "x", "x")])
    farthest = asset(urn("weeks"), "x", edges=[(farther.urn, "x", "x")])
    stg = asset(STG, "a b", edges=[(ORDERS, "amount", "a"), (farthest.urn, "x", "b")])
    job = asset(JOB, edges=[(STG, "a"), (STG, "b")])
    mart = asset(MART, "b", inputs=[JOB], edges=[(STG, "b", "b")])
    assert walk(SOURCE, far, farther, farthest, stg, job, mart)[MART].exposure == "exposed"


def test_an_edge_between_a_consumers_siblings_carries_the_column():
    twin = asset(urn("stg", "dbt"), "id a b", edges=[(STG, "a", "b")], siblings=(STG,))
    found = walk(SOURCE, COPY, replace(twin, inputs=()), chart(twin.urn, "b"))
    assert found[CHART].exposure == "exposed"


def test_a_field_is_affected_with_the_struct_around_it():
    source = asset(ORDERS, "buyer buyer.email")
    assert exposures(source, chart(ORDERS, "buyer.email"), column="buyer") == ["exposed"]


def test_a_cycle_through_the_target_leaves_its_other_columns_alone():
    first = asset(urn("first"), "a b", edges=[(ORDERS, "amount", "a"), (MART, "x", "b")])
    mart = asset(MART, "x", edges=[(first.urn, "a", "x")])
    found = walk(replace(SOURCE, inputs=(first.urn,)), first, mart, chart(ORDERS, "id"))
    assert (found[first.urn].columns, found[CHART].exposure) == (("a", "b"), "clear")


def test_assessing_a_table_again_takes_nothing_back():
    assessor = Assessor(Tables(snapshot(SOURCE, COPY).assets), {}, ORDERS, set(), needs_sql=False)
    again = assessor.assess(COPY, Reach(COPY, rows=UNKNOWN, columns={"a": EXPOSED}))
    assert (again.rows, again.columns) == (UNKNOWN, {"a": EXPOSED})


def test_the_config_of_a_model_that_was_never_compiled_counts_too():
    sql = "{{ config(unique_key='amount') }} select id from {{ ref('orders') }}"
    assert exposures(SOURCE, asset(STG, "id", inputs=[ORDERS], sql=sql)) == ["unknown"]


@pytest.mark.parametrize(
    ("twin", "source", "via"),
    [
        (urn("orders", "dbt"), {}, "sibling"),
        (urn("ORDERS"), {}, "sibling"),
        (urn("refunds", "dbt"), {}, "direct"),
        (urn("archive.orders"), {}, "direct"),
        (urn("refunds", "dbt"), {"inputs": (urn("refunds", "dbt"),)}, "sibling"),
    ],
)
def test_a_downstream_sibling_with_another_tables_name_is_a_consumer(twin, source, via):
    reader = asset(twin, "amount", edges=[(ORDERS, "amount", "amount")])
    assert walk(replace(SOURCE, siblings=(twin,), **source), reader)[twin].via == via


@pytest.mark.parametrize(
    ("twin", "source"),
    [
        (asset(urn("orders", "dbt"), "amount", sql="select 1 as amount"), SOURCE),
        (asset(urn("alias", "dbt"), "amount"), SOURCE),
        (
            asset(urn("orders", "dbt"), "amount", inputs=[ORDERS], sql="select 1 as amount"),
            asset(ORDERS, "amount", sql="select 1 as amount"),
        ),
    ],
    ids=["its own model", "an aliased model", "a view and its model"],
)
def test_the_readers_of_the_targets_true_sibling_are_reached(twin, source):
    found = walk(replace(source, siblings=(twin.urn,)), twin, chart(twin.urn, "amount"))
    assert found[twin.urn].via == "sibling"
    assert (found[CHART].exposure, found[CHART].path) == ("exposed", (ORDERS, twin.urn, CHART))


def test_an_asset_that_could_not_be_read_is_unknown_even_behind_a_clear_one():
    stg = asset(STG, "id", edges=[(ORDERS, "id", "id")])
    unread = asset(MART, inputs=[STG], presence="unread")
    entry = walk(SOURCE, stg, unread)[MART]
    assert (entry.exposure, entry.path) == ("unknown", (ORDERS, STG, MART))


def test_the_order_of_the_evidence_does_not_show_in_the_result():
    readers = [asset(each, inputs=[ORDERS]) for each in (MART, STG)]
    assert list(walk(SOURCE, *readers)) == list(walk(SOURCE, *readers[::-1]))


def test_the_walk_leaves_garbage_collection_as_it_found_it():
    assert gc.isenabled()
    walk(SOURCE, COPY)
    assert gc.isenabled()


@pytest.mark.parametrize(
    "evidence",
    [
        {"edges": [(ORDERS, "amount", "a")]},
        {"sql": "select amount as a from shop.orders"},
        {"sql": "select ("},
    ],
)
def test_a_direct_reader_stays_direct_when_a_job_feeds_it_too(evidence):
    stg = asset(STG, "a", inputs=[JOB, ORDERS], **evidence)
    entry = walk(SOURCE, asset(JOB, edges=[(ORDERS, "amount")]), stg)[STG]
    assert (entry.via, entry.path) == ("direct", (ORDERS, STG))


def test_a_table_with_no_sql_is_not_said_to_be_cleared_by_sql():
    assessor = Assessor(Tables(snapshot(SOURCE, COPY).assets), {}, ORDERS, set(), needs_sql=False)
    assert assessor.assess(COPY, None).basis == "inputs"
