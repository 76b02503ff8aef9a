"""Goals about a small catalog, typed in plain words, with what each answer must say."""

from pathlib import Path

import pytest

from agent_graph import Request
from agent_graph.runtime.dialogue import Dialogue
from agent_graph.runtime.replay import replay
from guards.core.urns import dataset_urn
from tests.support import metadata as m

STOCK, PRICES = dataset_urn("postgres", "depot.stock"), dataset_urn("postgres", "depot.prices")
WORTH = dataset_urn("postgres", "depot.worth")


@pytest.mark.parametrize(
    ("goal", "said"),
    [
        ("what columns does products have?", "list_price"),
        ("how is revenue calculated in fct_revenue?", "SUM("),
        ("how do I join order_items to orders?", "`order_items.order_id = orders."),
        ("path from orders to fct_revenue", "load_orders → snowflake raw_orders"),
        ("which columns of orders are unused?", "gift_message"),
        ("what queries run against orders?", "1 query"),
        ("most queried tables?", "postgres orders"),
        ("is this query ok? select o.total from shop.orders o", "`o.total`"),
        ("is this query ok? select email from shop.customers", "sensitive: email"),
        ("is this query ok? select 1 from nowhere", "no table `nowhere`"),
        ("where do we store the gift message?", "gift_message"),
        ("what does Finance own?", "fct_revenue"),
        ("which tables are tagged critical?", "marked critical"),
        ("how do we define revenue?", '"Revenue" says'),
        ("is there a runbook for wrong revenue?", "load_orders"),
        ("can I trust returns today?", "is open"),
        ("can I trust fct_revenue today?", "When its rows last changed was not read"),
        ("are there any nulls in orders.coupon?", "or deprecation for postgres orders"),
        ("compare stg_orders and raw_orders", "More depends on snowflake raw_orders"),
        ("the revenue dashboard looks wrong", "the runbook says to check order_total"),
    ],
)
def test_an_answer_has_sources_proposes_nothing_and_replays(open_warrant, goal, said):
    report = open_warrant("demo").run(Request(goal=goal))
    assert said in f"{report.message} {report.tables}"
    assert (report.outcome, report.writes) == ("pass", ())
    assert report.sources or "nowhere" in goal
    assert replay(Path(report.trace)).message == report.message


@pytest.fixture
def depot(open_warrant, catalog):
    edges = [(STOCK, "units", "units"), (PRICES, "price", "price")]
    return open_warrant(
        catalog(
            m.dataset(STOCK, {"units": "INT"}),
            m.dataset(PRICES, {"price": "INT"}),
            m.dataset(WORTH, {"units": "INT", "price": "INT"}, edges=edges),
            m.assertion("urn:li:assertion:units", STOCK, "units", results=["FAILURE"]),
            m.assertion("urn:li:assertion:price", PRICES, "price", results=["FAILURE"]),
        )
    )


@pytest.mark.parametrize(("column", "cause"), [("units", STOCK), ("price", PRICES)])
def test_the_failure_that_feeds_the_named_column_is_the_likeliest_cause(depot, column, cause):
    dialogue = Dialogue()
    assert dialogue.pursue(f"worth.{column} looks wrong", depot).sources[0] == cause
    contained = dialogue.pursue("contain it", depot)
    assert (contained.plan["datasets"], contained.plan["column"]) == ([cause], column)


def test_trust_tells_of_what_failed_upstream_and_of_a_hold(depot):
    assert "upstream, on postgres" in depot.run(Request(goal="can I trust worth?")).message
    depot.approve(depot.run(Request(goal="stock.units went negative")).run)
    assert "held by tester" in str(depot.run(Request(goal="can I trust worth?")).tables)


def test_nothing_recorded_is_not_called_healthy(open_warrant, catalog):
    warrant = open_warrant(catalog(m.dataset(STOCK, {"units": "INT"})))
    assert (
        "nothing shows that it is sound" in warrant.run(Request(goal="is stock healthy?")).message
    )
    assert "does not show" in warrant.run(Request(goal="stock is late")).message
    assert "stock" in warrant.run(Request(goal="what tables have no owner")).message
