import pytest

from agent_graph.runtime.request import Request
from guards.core.errors import WarrantError
from guards.core.plan import Plan
from guards.core.urns import dataset_urn
from tests.support.metadata import SHOWCASE, aspect, dataset, needs_shared

SNOWFLAKE = dataset_urn("snowflake", "db.shop.orders")
DBT = dataset_urn("dbt", "db.shop.orders")
POSTGRES = dataset_urn("postgres", "shop.orders")
PAIR = (
    dataset(SNOWFLAKE, {"id": "INT", "NetPay": "INT"}, siblings=[DBT]),
    dataset(DBT, {"id": "INT", "netpay": "INT"}, siblings=[SNOWFLAKE]),
)


def drop(table, column="id"):
    return Request(plan=Plan(job="change", operation="drop", datasets=(table,), column=column))


def test_siblings_are_one_table_and_a_platform_picks_the_member(catalog, open_warrant):
    warrant = open_warrant(catalog(*PAIR))
    for name in ("orders", "ORDERS", "shop.orders", "snowflake:orders", SNOWFLAKE):
        planned = warrant.plan(drop(name, "netpay"))
        assert (planned["datasets"], planned["column"]) == ([SNOWFLAKE], "NetPay")
    assert warrant.plan(drop("dbt:orders"))["datasets"] == [DBT]


def test_a_column_that_only_one_table_has_orders_the_question_and_does_not_settle_it(
    catalog, open_warrant
):
    warrant = open_warrant(catalog(*PAIR, dataset(POSTGRES, {"id": "INT", "note": "TEXT"})))
    assert warrant.plan(drop("orders", "note"))["candidates"] == [POSTGRES, SNOWFLAKE]
    assert warrant.plan(drop("orders", "NetPay"))["candidates"] == [SNOWFLAKE, POSTGRES]
    assert warrant.plan(Request(goal="drop note"))["candidates"] == [POSTGRES]


def test_a_soft_deleted_table_is_no_candidate(catalog, open_warrant):
    warrant = open_warrant(catalog(*PAIR, dataset(POSTGRES, {"id": "INT"}, removed=True)))
    assert warrant.plan(drop("orders"))["datasets"] == [SNOWFLAKE]
    with pytest.raises(WarrantError, match="soft-deleted"):
        warrant.plan(drop(POSTGRES))


def test_a_display_name_and_an_awkward_name_are_found(catalog, open_warrant):
    opaque, awkward = dataset_urn("tableau", "4a3f-77"), dataset_urn("hive", "db.sales (eu), a+b")
    title = aspect(opaque, "datasetProperties", {"name": "Sales by Day"})
    tables = (dataset(opaque, {"id": "INT"}), title, dataset(awkward, {"sum(x,y)": "INT"}))
    warrant = open_warrant(catalog(*tables))
    assert warrant.plan(Request(goal="drop id from sales by day"))["datasets"] == [opaque]
    assert warrant.plan(drop("sales (eu), a+b", "sum(x,y)"))["datasets"] == [awkward]
    assert warrant.plan(Request(goal=f"drop `sum(x,y)` from {awkward}"))["column"] == "sum(x,y)"


def test_a_namesake_beyond_the_first_page_of_search_is_still_a_candidate(catalog, open_warrant):
    others = [dataset(dataset_urn("hive", f"s{n}.orders"), {"id": "INT"}) for n in range(60)]
    warrant = open_warrant(catalog(*others))
    assert "fits 60 tables" in warrant.plan(drop("orders"))["message"]
    assert warrant.plan(drop("s59.orders"))["job"] == "change"


def test_columns_match_exactly_then_by_case_and_nested_ones_stay_distinct(catalog, open_warrant):
    nested = "[version=2.0].[type=struct].buyer.[type=string].email"
    columns = dict.fromkeys([nested, "Tax", "TAX", "date_of_birth"], "TEXT")
    warrant = open_warrant(catalog(dataset(POSTGRES, columns)))
    for name, column in {nested: "buyer.email", "buyer.email": "buyer.email", "Tax": "Tax"}.items():
        assert warrant.plan(drop("orders", name))["column"] == column
    assert warrant.plan(drop("orders", "email"))["candidates"] == ["buyer.email"]
    assert warrant.plan(drop("orders", "tax"))["candidates"] == ["Tax", "TAX"]
    assert warrant.plan(Request(goal="drop orders.buyer.email"))["column"] == "buyer.email"
    assert warrant.plan(Request(goal="drop date of birth from orders"))["column"] == "date_of_birth"


@pytest.mark.parametrize(
    ("table", "column", "nearest"),
    [
        ("ordrs", "coupon", POSTGRES),
        (dataset_urn("postgres", "shop.order"), "coupon", POSTGRES),
        ("orders", "cupon", "coupon"),
    ],
)
def test_a_misspelt_name_lists_the_near_matches(demo, table, column, nearest):
    assert demo.plan(drop(table, column))["candidates"][0] == nearest


def test_a_name_like_nothing_in_the_catalog_is_an_error_for_a_subcommand(demo):
    assert demo.run(drop("zzzz")).error["code"] == "unknown_dataset"


@pytest.mark.parametrize(
    "goal", ["drop the billing email from customers", "drop orders.coupon and zorp"]
)
def test_a_word_that_cannot_be_placed_is_asked_about(demo, goal):
    assert "could not place" in demo.plan(Request(goal=goal))["message"]


def test_the_half_of_a_goal_that_was_not_understood_is_named(demo):
    report = demo.run(Request(goal="who owns orders and bake a cake for them"))
    assert report.plan["topic"] == "owner"
    assert 'I found no request in "bake a cake for them", so I left it.' in report.notes


def test_no_catalog_is_an_error_before_any_question(open_warrant):
    assert open_warrant().run(Request(goal="hello")).error["code"] == "no_catalog"


@needs_shared
def test_the_headline_goal_is_a_rename_on_the_snowflake_table(open_warrant):
    goal = "can I rename cust_email to contact_email in the snowflake customers table?"
    assert open_warrant(SHOWCASE).plan(Request(goal=goal)) == {
        "job": "change",
        "datasets": [dataset_urn("snowflake", "b2fd91.order_entry_db.order_entry.customers")],
        "column": "cust_email",
        "operation": "rename",
        "to": "contact_email",
    }
