"""Bad rows, run through a project's own SQL and tests."""

from dataclasses import replace

import pytest

from agent_graph.executors.duckdb_executor import open_duckdb
from guards.core.errors import InputError
from guards.core.snapshot import Assertion
from guards.dbt.files import read_projects
from guards.dbt.project import DbtTest, Model
from guards.jobs.prevention.build import Build, Injection, build, generated_table
from guards.jobs.prevention.dbt_tests import failing_rows
from guards.jobs.prevention.replay import ReplayScope, replay
from tests.support.snapshots import asset, snapshot, urn

RAW, STG, MART = "source.shop.raw.orders", "model.shop.stg", "model.shop.mart"
FROM_RAW, FROM_STG = "from {{ source('raw', 'orders') }}", "from {{ ref('stg') }}"
NO_TOTAL, COPIES = {"total": None}, {}
PASSES = Build({}, (RAW, STG, MART), (MART,), {})
FILTERED = Build({}, (RAW,), (), {})


def project(tests="", **files):
    given = {"stg": f"select id, total {FROM_RAW}", "mart": f"select id, total {FROM_STG}"} | files
    texts = {f"{'tests' if n == 'check' else 'models'}/{n}.sql": sql for n, sql in given.items()}
    described = f"""
sources: [{{name: raw, tables: [{{name: orders}}]}}]
models: [{{name: stg, data_tests: [{tests}]}}]"""
    return read_projects({}, texts | {"dbt_project.yml": "name: shop", "models/a.yml": described})[
        1
    ]


@pytest.fixture(scope="module")
def executor():
    with open_duckdb(600) as opened:
        rows = "select range as id, range + 1 as total from range(6)"
        opened.execute(f"create table {generated_table(RAW)} as {rows}")
        opened.execute(f"create table {generated_table(STG)} as {rows}")
        yield opened


def stopped(test):
    return Build({STG: (test,)}, (RAW,), (), {})


@pytest.mark.parametrize(
    ("values", "given", "expected"),
    [
        (NO_TOTAL, {}, PASSES),
        (NO_TOTAL, {"tests": "not_null: {column_name: total}"}, stopped("not_null on total")),
        (NO_TOTAL, {"tests": "not_null: {column_name: id}"}, PASSES),
        (NO_TOTAL, {"tests": "not_null: {column_name: missing}"}, PASSES),
        (NO_TOTAL, {"tests": "not_null: {column_name: total, severity: warn}"}, PASSES),
        (NO_TOTAL, {"tests": "not_null: {column_name: total, config: {where: id < 0}}"}, PASSES),
        (NO_TOTAL, {"check": f"select * {FROM_STG} where total is null"}, stopped("check")),
        (NO_TOTAL, {"check": f"select * {FROM_STG}"}, PASSES),
        (NO_TOTAL, {"stg": f"select id, total {FROM_RAW} where total is not null"}, FILTERED),
        (NO_TOTAL, {"stg": f"select id, 1 as total {FROM_RAW}"}, FILTERED),
        (NO_TOTAL, {"stg": f"select 1 n {FROM_RAW}", "mart": f"select gone {FROM_STG}"}, FILTERED),
        (
            NO_TOTAL,
            {"mart": f"select s.total {FROM_STG} s, {{{{ ref('one') }}}}", "one": "select 1 n"},
            PASSES,
        ),
        ({"total": "-1"}, {"stg": f"select id, total {FROM_RAW} where total > 0"}, FILTERED),
        ({"total": "-1"}, {"tests": "not_null: {column_name: total}"}, PASSES),
        (NO_TOTAL, {"tests": "homemade"}, PASSES),
        (NO_TOTAL, {"check": f"select 1 {FROM_STG}, elsewhere where total is null"}, PASSES),
        (COPIES, {}, PASSES),
        (COPIES, {"stg": f"select mode(id order by id) id, 1 total {FROM_RAW}"}, PASSES),
        (COPIES, {"tests": "unique: {column_name: id}"}, stopped("unique on id")),
        (COPIES, {"stg": f"select distinct id, total {FROM_RAW}"}, FILTERED),
        (COPIES, {"stg": f"select id, total {FROM_RAW} where id % 2 = 1"}, PASSES),
    ],
)
def test_bad_rows_go_on_until_a_filter_or_a_failing_test_stops_them(
    executor, values, given, expected
):
    assert build(executor, project(**given), Injection(RAW, values), "duckdb") == expected


@pytest.mark.parametrize("sql", [f"select {{{{ cents() }}}} {FROM_RAW}", f"select gone {FROM_RAW}"])
def test_a_model_that_cannot_be_run_is_not_taken_to_stop_anything(executor, sql):
    found = build(executor, project(stg=sql), Injection(RAW, NO_TOTAL), "duckdb")
    assert (found.caught, found.carrying, list(found.unrun)) == ({}, (RAW,), [STG])


def test_a_table_that_the_bad_rows_do_not_reach_has_its_generated_rows(executor):
    given = project(mart=f"select total {FROM_STG} where id in (select id {FROM_RAW})")
    found = build(executor, given, Injection(STG, NO_TOTAL), "duckdb")
    assert found == Build({}, (STG, MART), (MART,), {})


def test_nothing_is_built_below_a_failed_test(executor):
    both = f"select o.total {FROM_RAW} o where id in (select id {FROM_STG})"
    given = project("not_null: {column_name: total}", mart=both)
    found = build(executor, given, Injection(RAW, NO_TOTAL), "duckdb")
    assert found == stopped("not_null on total")


def test_models_in_a_cycle_are_refused(executor):
    given = project(stg=f"select 1 {FROM_RAW}, {{{{ ref('mart') }}}}")
    with pytest.raises(InputError, match="cycle"):
        build(executor, given, Injection(RAW, NO_TOTAL), "duckdb")


@pytest.mark.parametrize(
    ("setting", "value", "stops"),
    [
        ("severity", "ERROR", True),
        ("severity", "warn", False),
        ("enabled", False, False),
        ("error_if", "> 0", True),
        ("error_if", ">100", False),
        ("fail_calc", "0", False),
        ("limit", 0, False),
        ("limit", 5, True),
    ],
)
def test_only_a_test_that_one_bad_row_fails_is_a_protection(setting, value, stops):
    tests = [
        DbtTest("not_null", "id", {setting: value}),
        DbtTest("not_null", "id", {"config": {"severity": None, setting: value}}),
        DbtTest("check", sql=f"{{{{ config({setting}={value!r}) }}}} select 1"),
    ]
    model = Model(STG, "stg", "stg")
    assert [bool(failing_rows(test, model, {}, "duckdb")) for test in tests] == [stops] * 3


def test_a_test_that_only_dbt_could_turn_into_sql_is_no_protection():
    assert failing_rows(DbtTest("homemade", "id"), Model(STG, "stg", "stg"), {}, "duckdb") is None


@pytest.mark.parametrize(
    ("call", "id"),
    [
        ("source('raw', 'orders')", RAW),
        ("ref('orders')", "model.shop.orders"),
        ("ref('shop', 'orders')", "model.shop.orders"),
    ],
)
def test_a_singular_test_reads_the_table_that_it_names(call, id):
    models = {each: Model(each, "orders", "orders") for each in ("source.shop.old.orders", RAW)}
    models["model.shop.orders"] = Model("model.shop.orders", "orders", "orders")
    sql = failing_rows(DbtTest("check", sql=f"from {{{{ {call} }}}}"), models[id], models, "duckdb")
    assert sql == f"from {models[id].relation}"


APP = asset(urn("app"), "id sum")
ORDERS = asset(urn("orders"), "id total", edges=[(APP.urn, "id", "id"), (APP.urn, "sum", "total")])
STAGED = asset(urn("stg"), "id total", edges=[(ORDERS.urn, c, c) for c in ("id", "total")])


def replayed(dataset, regression, orders=ORDERS, head=None):
    assets = {RAW: orders.urn, STG: STAGED.urn}
    proposed = ReplayScope(certificate="id", base=project(), head=head or project(), assets=assets)
    failures = [{"dataset": dataset.urn, "regression": regression}]
    with open_duckdb(600) as executor:
        return replay(executor, snapshot(APP, orders, STAGED), proposed, failures)


@pytest.mark.parametrize(
    ("dataset", "regression", "entries"),
    [
        (ORDERS, {"rows": [NO_TOTAL]}, [(RAW, (MART,))]),
        (STAGED, {"rows": [NO_TOTAL]}, [(STG, ()), (RAW, (MART,))]),
        (STAGED, {"rule": "unique"}, [(STG, (MART,))]),
        (APP, {"rows": [{"sum": None}]}, [(RAW, (MART,))]),
    ],
    ids=["a source", "a model and its parent", "copies", "before the project"],
)
def test_bad_rows_enter_at_the_failed_table_or_where_it_lands(dataset, regression, entries):
    found = replayed(dataset, regression)
    assert [(run.head.carrying[0], run.head.ends) for run in found.runs] == entries
    assert found.obstacles == ()


def test_bad_rows_enter_no_parent_that_lacks_one_of_their_columns():
    found = replayed(STAGED, {"rows": [{"id": "1", "total": None}]}, asset(ORDERS.urn, "id"))
    assert [(run.head.carrying[0], run.head.ends) for run in found.runs] == [(STG, (MART,))]


@pytest.mark.parametrize(
    ("regression", "orders"),
    [
        (None, ORDERS),
        ({"rows": [{"sum": None, "gone": None}]}, ORDERS),
        ({"rows": [{"sum": None}]}, asset(ORDERS.urn, "id total", inputs=[APP.urn])),
        ({"rows": [{"sum": None}]}, asset(ORDERS.urn, "id total", edges=[(APP.urn, "id", "id")])),
        ({"rule": "unique"}, asset(ORDERS.urn, "id total")),
    ],
    ids=["no row", "a column lands nowhere", "no lineage", "unknown lineage", "not downstream"],
)
def test_rows_that_cannot_be_placed_are_an_obstacle_and_never_a_pass(regression, orders):
    found = replayed(APP, regression, orders)
    assert (found.runs, len(found.obstacles)) == ((), 1)


def test_a_table_that_no_rows_can_be_made_for_is_an_obstacle():
    rules = (
        Assertion(op, columns=("id",), operator=op, parameters={"value": "1"})
        for op in ("GREATER_THAN", "LESS_THAN")
    )
    found = replayed(
        ORDERS, {"rows": [NO_TOTAL]}, replace(ORDERS, primary_key=("id",), assertions=tuple(rules))
    )
    assert found.runs == ()
    assert found.obstacles[0].startswith("no rows can be made")


def test_a_table_that_left_the_project_builds_nothing():
    [run] = replayed(STAGED, {"rule": "unique"}, head={RAW: project()[RAW]}).runs
    assert (run.base.ends, run.head) == ((MART,), Build({}, (), (), {}))
