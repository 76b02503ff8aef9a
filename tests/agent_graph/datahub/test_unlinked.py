"""Readers that table lineage leaves out, and texts that are not SQL, each through a whole run."""

import httpx
import pytest

from agent_graph.runtime.request import Request
from guards.core.changes import Change
from guards.core.urns import dataset_urn
from guards.jobs.change.step import ChangeStep
from tests.support import metadata as m
from tests.support.faults import failing, intercepted
from tests.support.incidents import contain
from tests.support.runs import change, exposures, rules

ORDERS, STG, MART, SIDE = (
    dataset_urn("postgres", f"shop.{name}") for name in ("orders", "stg", "mart", "side")
)
CHART = "urn:li:chart:(superset,sales)"
JOB = "urn:li:dataJob:(urn:li:dataFlow:(airflow,nightly,prod),load)"
COLUMNS = {"id": "INT", "amount": "INT"}
SOURCE = m.dataset(ORDERS, COLUMNS, owners=["shop"]) + m.assertion("urn:li:assertion:1", ORDERS)
DROP = change(ORDERS, "amount")
PURGE = "delete from shop.stg where id in (select id from shop.orders where amount < 0)"


@pytest.fixture
def judge(catalog, open_warrant):
    return lambda *parts, request=DROP: open_warrant(catalog(SOURCE, *parts)).run(request)


def copy_of(urn, source=ORDERS, column="id"):
    return m.dataset(urn, {column: "INT"}, edges=[(source, column, column)])


def loaded(urn=STG, sql="insert into shop.stg select id from shop.orders"):
    """As a warehouse's connector writes it: the edge names the one statement that it keeps."""
    upstream = {"dataset": ORDERS, "type": "TRANSFORMED", "query": "urn:li:query:load"}
    lineage = m.aspect(urn, "upstreamLineage", {"upstreams": [upstream]})
    return (
        m.dataset(urn, {"id": "INT"}) + lineage + m.query("urn:li:query:load", sql, [ORDERS, urn])
    )


def logged(sql, *subjects):
    return m.query("urn:li:query:other", sql, subjects or [ORDERS])


def without_table_edge(made):
    made[-1]["aspect"]["json"]["upstreams"] = []
    return made


def test_the_statement_on_an_edge_is_no_consumer_and_no_gap(judge):
    report = judge(loaded())
    assert (report.verdict, exposures(report), report.gaps) == ("low_risk", {STG: "clear"}, ())


@pytest.mark.parametrize(
    ("sql", "exposure"),
    [
        (PURGE, "exposed"),
        (PURGE.replace("shop.stg", "stg"), "exposed"),
        ("insert into shop.stg select amount from shop.orders", "exposed"),
        ("update shop.stg s set id = o.amount from shop.orders o where o.id = s.id", "exposed"),
        ("insert into shop.stg select ((( from shop.orders", "unknown"),
        (PURGE.replace("amount", "id"), "clear"),
        ("select s.id from shop.stg s join shop.orders o on o.amount = s.id", "clear"),
        ("create temp table scratch as select amount from shop.orders", "clear"),
    ],
)
def test_every_statement_that_writes_a_table_is_its_sql(judge, sql, exposure):
    report = judge(loaded(), logged(sql))
    assert (exposures(report), report.gaps) == ({STG: exposure}, ())


def test_a_soft_deleted_statement_no_longer_counts(judge):
    report = judge(loaded(), logged(PURGE), m.common("urn:li:query:other", removed=True))
    assert exposures(report) == {STG: "clear"}


@pytest.mark.parametrize("request_", [DROP, contain(ORDERS, "amount")], ids=["change", "incident"])
def test_a_table_that_only_a_statement_links_is_a_consumer_with_its_downstream(judge, request_):
    report = judge(
        m.dataset(STG, {"id": "INT"}), logged(PURGE), copy_of(MART, STG), request=request_
    )
    assert exposures(report).items() >= {STG: "exposed", MART: "exposed"}.items()


def test_a_second_statement_is_found_at_any_depth(judge):
    purge = "delete from shop.mart where id in (select amount from shop.stg)"
    stg = m.dataset(STG, COLUMNS, edges=[(ORDERS, name, name) for name in COLUMNS])
    assert exposures(judge(stg, copy_of(MART, STG), logged(purge, STG)))[MART] == "exposed"


@pytest.mark.parametrize(
    "loader",
    [
        m.dataset(STG, {"id": "INT"}, upstreams=[ORDERS]),
        m.dataset(STG, {"id": "INT"}) + m.job(JOB, inputs=[ORDERS], outputs=[STG]),
    ],
    ids=["an edge", "a job"],
)
def test_a_harmless_statement_does_not_vouch_for_a_loader_that_is_not_seen(judge, loader):
    assert exposures(judge(loader, logged(PURGE.replace("amount", "id"))))[STG] == "unknown"


def test_a_column_edge_alone_makes_a_consumer_at_any_depth(judge):
    report = judge(
        without_table_edge(copy_of(STG, ORDERS, "amount")),
        without_table_edge(copy_of(MART, STG, "amount")),
        copy_of(SIDE, MART, "amount"),
    )
    assert (exposures(report), report.gaps) == (dict.fromkeys([STG, MART, SIDE], "exposed"), ())


@pytest.mark.parametrize(("column", "exposure"), [("amount", "exposed"), ("id", "clear")])
def test_a_chart_that_lists_a_field_and_no_input_is_a_consumer(judge, column, exposure):
    chart = m.chart(CHART, fields=[(ORDERS, column)])
    chart[0]["aspect"]["json"]["inputs"] = []
    assert exposures(judge(chart)) == {CHART: exposure}


@pytest.mark.parametrize("operation", ["ScrollEntities", "Referrers"])
def test_a_failed_search_for_these_readers_is_a_gap(judge, operation):
    with intercepted(failing(operation, httpx.Response(400))):
        assert "evidence-gap" in rules(judge(loaded()))


@pytest.mark.parametrize(
    ("request_", "is_referred_to"),
    [
        (DROP, True),
        (change(ORDERS, "amount", "retype", "bigint"), True),
        (Request(plan=ChangeStep.stating((Change(operation="drop", dataset=ORDERS),))), True),
        (change(ORDERS, "id"), False),
    ],
)
def test_another_tables_foreign_key_is_not_passed(judge, request_, is_referred_to):
    child = m.dataset(SIDE, {"paid": "INT"}, foreign_keys=[(["paid"], ORDERS, ["amount"])])
    report = judge(child, request=request_)
    found = [finding.subject for finding in report.findings if finding.rule == "foreign-key"]
    assert (found, report.outcome) == (([SIDE], "review") if is_referred_to else ([], "pass"))


def defined_in(language):
    def defined(text):
        view = {"materialized": False, "viewLanguage": language, "viewLogic": text}
        return copy_of(STG) + m.aspect(STG, "viewProperties", view)

    return defined


def chart_with_property(text):
    chart = m.chart(CHART, fields=[(ORDERS, "id")])
    chart[0]["aspect"]["json"]["customProperties"] = {"Filters": text, "url": "https://b.i/amount"}
    return chart


def chart_with_query(text):
    query = m.aspect(CHART, "chartQuery", {"rawQuery": text, "type": "SQL"})
    return m.chart(CHART, fields=[(ORDERS, "id")]) + query


def with_formula(text):
    edges, described = [(ORDERS, "id", "id")], {"id": f"The amount.\nformula: {text}"}
    return m.dataset(STG, {"id": "INT"}, edges=edges, column_descriptions=described)


@pytest.mark.parametrize(
    ("reader", "text", "place"),
    [
        (defined_in("lookml"), "dimension: id { sql: ${TABLE}.amount ;; }", "its LookML"),
        (defined_in("m_query"), "Table.SelectRows(Source, each [amount] > 0)", "its M"),
        (defined_in("dax"), "FILTER(orders, orders[Amount] > 0)", "its DAX"),
        (chart_with_property, "amount > 0", "its property Filters"),
        (chart_with_query, "select id from orders where amount > 0", "its query"),
        (with_formula, "IF [amount] > 0 THEN [id] END", "the formula of id"),
    ],
)
def test_a_mention_in_any_stored_text_makes_a_reader_unknown(judge, reader, text, place):
    [entry] = judge(reader(text)).impact
    assert (entry.exposure, entry.reason.partition(" names")[0]) == ("unknown", place)
    [entry] = judge(reader(text.lower().replace("amount", "amounts"))).impact
    assert entry.exposure == "clear"


def test_only_a_columns_name_in_a_property_moves_the_evidence(catalog, open_warrant, tmp_path):
    path = catalog(SOURCE, chart_with_property("seen 3 times"))
    warrant = open_warrant(path)
    first, second = warrant.run(DROP), warrant.run(DROP)
    m.write_catalog(tmp_path / path, SOURCE, chart_with_property("amount > 0"))
    assert warrant.approve(first.run).decision_status == 1
    m.write_catalog(tmp_path / path, SOURCE, chart_with_property("seen 4 times"))
    assert warrant.approve(second.run).decision_status == 0


def test_a_statement_logged_after_the_verdict_moves_the_evidence(catalog, open_warrant, tmp_path):
    path = catalog(SOURCE, loaded())
    warrant = open_warrant(path)
    run = warrant.run(DROP).run
    late = logged("update shop.stg set id = 0", STG)
    m.write_catalog(tmp_path / path, SOURCE, loaded(), late)
    assert warrant.approve(run).decision_status == 1
