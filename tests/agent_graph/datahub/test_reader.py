"""The ways in which DataHub loses evidence, each through a whole run on the embedded catalog."""

import httpx
import pytest

from agent_graph.datahub import paging
from guards.core.urns import dataset_urn, field_urn
from tests.support import metadata as m
from tests.support.faults import editing, failing, intercepted, operation_of
from tests.support.runs import change, exposures, rules

ORDERS, STG, MART = (dataset_urn("postgres", f"shop.{name}") for name in ("orders", "stg", "mart"))
BOARD = "urn:li:dashboard:(looker,zz_critical)"
JOB = "urn:li:dataJob:(urn:li:dataFlow:(airflow,nightly,prod),export)"
COLUMNS = {"id": "INT", "amount": "INT"}
SOURCE = m.dataset(ORDERS, COLUMNS, owners=["shop"]) + m.assertion("urn:li:assertion:1", ORDERS)
DROP = change(ORDERS, "amount")


def copy_of(urn, column="amount", source=ORDERS, **rest):
    return m.dataset(urn, {column: "INT"}, edges=[(source, column, column)], **rest)


@pytest.fixture
def judge(catalog, open_warrant):
    return lambda *parts, request=DROP: open_warrant(catalog(*parts)).run(request)


def test_a_column_that_nothing_reads_passes(judge):
    report = judge(SOURCE, copy_of(STG, "id"))
    assert (report.verdict, report.gaps, exposures(report)) == ("low_risk", (), {STG: "clear"})


def test_the_last_consumer_on_the_last_page_is_found(judge, monkeypatch):
    monkeypatch.setattr(paging, "PAGE_SIZE", 30)
    harmless = [copy_of(dataset_urn("postgres", f"shop.t{n:02}"), "id") for n in range(30)]
    chart = "urn:li:chart:(looker,zz)"
    report = judge(SOURCE, *harmless, m.chart(chart, fields=[(ORDERS, "amount")]))
    assert (report.verdict, report.gaps, len(report.impact)) == ("blocked", (), 31)
    assert exposures(report)[chart] == "exposed"


@pytest.mark.parametrize(
    ("operation", "edit"),
    [
        ("ScrollLineage", lambda reply: reply["data"]["scrollAcrossLineage"].update(total=9)),
        ("ScrollLineage", lambda reply: reply["data"].update(scrollAcrossLineage=None)),
        ("ScrollLineage", lambda reply: reply.update(errors=[{"message": "shard failed"}])),
        ("Neighbours", lambda reply: reply["data"]["entities"][0]["lineage"].update(total=9)),
        ("Neighbours", lambda reply: reply["data"].update(entities=[None])),
        ("DatasetIncidents", lambda reply: reply["data"]["entities"][0].update(incidents=None)),
        (
            "DatasetAssertions",
            lambda reply: reply["data"]["entities"][0]["assertions"].update(total=9),
        ),
        ("DatasetQueries", lambda reply: reply["data"]["listQueries"].update(total=9)),
    ],
)
def test_a_short_null_or_partial_answer_is_a_gap(judge, operation, edit):
    with intercepted(editing(operation, edit)):
        report = judge(SOURCE, copy_of(STG, "id"))
    assert report.verdict == "review_required"
    assert report.gaps


def test_deciding_reads_bypass_the_lineage_cache(judge):
    def stale_unless_bypassed(request, forward):
        if operation_of(request) == "ScrollLineage" and b"skipCache: true" not in request.content:
            empty = {"nextScrollId": None, "total": 0, "searchResults": []}
            return httpx.Response(200, json={"data": {"scrollAcrossLineage": empty}})
        return forward()

    with intercepted(stale_unless_bypassed):
        report = judge(SOURCE, copy_of(STG))
    assert (exposures(report), report.gaps) == ({STG: "exposed"}, ())


def test_a_consumer_added_between_two_runs_is_seen_at_once(catalog, open_warrant, tmp_path):
    path = catalog(SOURCE)
    warrant = open_warrant(path)
    assert warrant.run(DROP).verdict == "low_risk"
    m.write_catalog(tmp_path / path, SOURCE, copy_of(STG))
    assert warrant.run(DROP).verdict == "blocked"


def test_a_consumer_that_the_index_lacks_is_unknown(judge):
    def unindexed(reply):
        reply["data"]["scrollAcrossLineage"].update(total=0, searchResults=[])

    with intercepted(editing("ScrollLineage", unindexed)):
        report = judge(SOURCE, copy_of(STG, "id"))
    assert (report.verdict, exposures(report)) == ("review_required", {STG: "unknown"})


def test_a_consumer_that_cannot_be_read_is_still_listed(judge):
    def handler(request, forward):
        lost = "/chart/" in request.url.path or operation_of(request) == "Neighbours"
        return httpx.Response(400) if lost else forward()

    chart = "urn:li:chart:(looker,sales)"
    with intercepted(handler):
        report = judge(SOURCE, m.chart(chart, fields=[(ORDERS, "id")]))
    assert (report.verdict, exposures(report)) == ("review_required", {chart: "unknown"})


def test_an_older_server_without_ghost_entities_is_asked_again(judge):
    def older(request, forward):
        if b"includeGhostEntities" in request.content:
            errors = [{"message": "field name 'includeGhostEntities' is not defined"}]
            return httpx.Response(200, json={"errors": errors})
        return forward()

    with intercepted(older):
        assert judge(SOURCE, copy_of(STG, "id")).verdict == "low_risk"


@pytest.mark.parametrize(
    ("status", "code"),
    [(401, "catalog_refused"), (403, "catalog_refused"), (503, "catalog_failed")],
)
def test_a_catalog_that_refuses_or_fails_is_an_error(judge, status, code):
    with intercepted(failing("/", httpx.Response(status, headers={"Retry-After": "0"}))):
        report = judge(SOURCE)
    assert (report.exit_status, report.error["code"], report.verdict) == (2, code, None)


def test_a_passing_failure_is_retried(judge):
    refusals = [httpx.Response(429, headers={"Retry-After": "0"})] * 2
    with intercepted(lambda request, forward: refusals.pop() if refusals else forward()):
        assert judge(SOURCE).verdict == "low_risk"
    assert not refusals


@pytest.mark.parametrize(
    ("name", "twin"), [("Shop.Orders", "shop.orders"), ("shop.orders", "Shop.Orders")]
)
def test_a_twin_in_another_case_withholds_no_consumers(judge, name, twin):
    target, other = dataset_urn("postgres", name), dataset_urn("postgres", twin)
    parts = (
        m.dataset(target, COLUMNS, owners=["shop"]),
        m.dataset(other),
        copy_of(STG, source=other),
    )
    report = judge(*parts, request=change(target, "amount"))
    assert (report.verdict, report.plan["datasets"]) == ("review_required", [target])
    assert other in report.gaps[0].message


V2 = "[version=2.0].[type=struct].[type=string].email"
NESTED = "[version=2.0].[type=struct].[type=struct].buyer.[type=string].email"
PII = m.tag_list(["PII"])


@pytest.mark.parametrize(
    "tagging",
    [
        m.dataset(ORDERS, {V2: "string", NESTED: "string"}, column_tags={V2: ["PII"]}),
        m.aspect(
            ORDERS,
            "editableSchemaMetadata",
            {"editableSchemaFieldInfo": [{"fieldPath": "email", "globalTags": PII}]},
        ),
        m.aspect(field_urn(ORDERS, "email"), "globalTags", PII),
        m.aspect(field_urn(ORDERS, V2), "globalTags", PII),
    ],
    ids=["schema", "edited", "column entity", "column entity, v2"],
)
def test_a_tag_counts_wherever_it_is_stored_and_however_the_path_is_spelt(
    catalog, open_warrant, tagging
):
    table = m.dataset(ORDERS, {V2: "string", NESTED: "string"})
    reader = m.dataset(STG, {"e": "string"}, edges=[(ORDERS, V2, "e")])
    warrant = open_warrant(catalog(table, reader, tagging))
    assert {"sensitive-data", "breaking-lineage"} <= rules(warrant.run(change(ORDERS, "email")))
    assert not {"sensitive-data", "breaking-lineage"} & rules(
        warrant.run(change(ORDERS, "buyer.email"))
    )


def test_a_term_is_recognised_by_its_display_name(judge):
    term = "urn:li:glossaryTerm:9f1c"
    named = m.aspect(
        term,
        "glossaryTermInfo",
        {"name": "Personal Data", "definition": "", "termSource": "INTERNAL"},
    )
    report = judge(SOURCE, named, m.common(ORDERS, terms=[term]))
    assert "Personal Data" in report.findings[0].message


def test_lineage_continues_from_a_twin_two_hops_down(judge):
    model, twin = dataset_urn("dbt", "shop.mart"), MART
    chart = "urn:li:chart:(looker,sales)"
    report = judge(
        SOURCE,
        copy_of(STG),
        copy_of(model, source=STG, siblings=[twin]),
        m.dataset(twin, {"amount": "INT"}, siblings=[model]),
        m.chart(chart, fields=[(twin, "amount")]),
        m.dashboard(BOARD, charts=[chart]),
    )
    assert exposures(report) == dict.fromkeys([STG, model, twin, chart, BOARD], "exposed")
    assert (len(report.findings), report.gaps) == (4, ())


def test_removed_and_dangling_consumers_are_listed_apart(judge):
    dangling = dataset_urn("postgres", "shop.never_ingested")
    writes_nowhere = m.job(JOB, edges=[(ORDERS, "id", dangling, "id")])
    report = judge(SOURCE, copy_of(STG, "id"), copy_of(MART, removed=True), writes_nowhere)
    assert (report.verdict, set(exposures(report))) == ("low_risk", {STG, JOB})
    assert set(report.details["absent"]) == {MART, dangling}


def test_commas_brackets_and_plus_signs_survive(judge):
    odd = dataset_urn("postgres", "sales (eu), a+b")
    parts = m.dataset(odd, {"sum(x,y)": "INT"}), copy_of(STG, "sum(x,y)", odd)
    report = judge(*parts, request=change(odd, "sum(x,y)"))
    assert (report.impact[0].columns, report.impact[0].path) == (("sum(x,y)",), (odd, STG))
    assert report.gaps == ()


def test_a_job_with_only_a_urn_is_listed_and_counted(cli, catalog):
    bare = m.aspect(JOB, "dataJobInputOutput", {"inputDatasets": [ORDERS], "outputDatasets": []})
    done = cli("change", "drop", "orders", "amount", "--catalog", catalog(SOURCE, bare))
    assert done.status == 3
    assert "1 downstream asset: 1 unknown" in done.stdout
    assert "export" in done.stdout


def test_incidents_and_queries_on_a_sibling_count(judge):
    twin = dataset_urn("dbt", "shop.orders")
    report = judge(
        m.dataset(ORDERS, COLUMNS, siblings=[twin]),
        m.dataset(twin, COLUMNS, siblings=[ORDERS], owners=["shop"]),
        m.incident("urn:li:incident:open", twin),
        m.incident("urn:li:incident:over", twin, state="RESOLVED"),
        m.query("urn:li:query:1", "select amount from shop.orders", [ORDERS]),
    )
    assert [(f.rule, f.subject) for f in report.findings if f.points > 10] == [
        ("open-incident", "urn:li:incident:open"),
        ("observed-queries", ORDERS),
    ]


def test_a_logged_statement_serves_as_a_tables_sql(judge):
    lineage = {"upstreams": [{"dataset": ORDERS, "type": "TRANSFORMED", "query": "urn:li:query:1"}]}
    sql = "insert into shop.stg select id from shop.orders where amount > 0"
    parts = m.dataset(STG, {"id": "INT"}), m.aspect(STG, "upstreamLineage", lineage)
    report = judge(SOURCE, *parts, m.query("urn:li:query:1", sql, [STG]))
    assert (report.impact[0].exposure, report.impact[0].basis) == ("exposed", "sql")


def test_requests_are_made_by_the_page_and_not_by_the_asset(judge):
    def requests_for(count):
        seen = []
        chain = [ORDERS, *(dataset_urn("postgres", f"shop.t{n}") for n in range(count))]
        copies = [copy_of(urn, source=chain[n]) for n, urn in enumerate(chain[1:])]
        with intercepted(lambda request, forward: seen.append(request) or forward()):
            assert len(judge(SOURCE, *copies).impact) == count
        return len(seen)

    assert requests_for(120) == requests_for(3)


def _with_edge(**edge):
    """STG copies `id`, and also has this entry in its column lineage."""
    made = copy_of(STG, "id")
    lineage = next(each for each in made if each["aspectName"] == "upstreamLineage")
    entry = {"upstreamType": "FIELD_SET", "downstreamType": "FIELD_SET"} | edge
    lineage["aspect"]["json"]["fineGrainedLineages"].append(entry)
    return made


def test_an_edge_that_lands_on_no_column_is_still_a_read(judge):
    stg = _with_edge(upstreams=[field_urn(ORDERS, "amount")], downstreams=[])
    report = judge(SOURCE, stg, copy_of(MART, "id", STG))
    assert exposures(report) == {STG: "exposed", MART: "unknown"}


def test_a_statement_that_only_a_column_edge_names_is_read(judge):
    logged = m.query("urn:li:query:1", "select id from shop.orders where amount > 0", [STG])
    report = judge(SOURCE, _with_edge(query="urn:li:query:1"), logged)
    assert exposures(report) == {STG: "exposed"}


def test_a_column_that_a_job_reads_and_lands_nowhere_reaches_its_output(judge):
    job = m.job(JOB, edges=[(ORDERS, "id", STG, "id")])
    job[1]["aspect"]["json"]["inputDatasetFields"] = [field_urn(ORDERS, c) for c in COLUMNS]
    assert exposures(judge(SOURCE, job, m.dataset(STG, {"id": "INT"})))[STG] == "exposed"


def test_an_edge_from_a_whole_dataset_carries_every_column(judge):
    table = copy_of(STG, "id")
    edges = table[-1]["aspect"]["json"]["fineGrainedLineages"]
    edges.append(edges[0] | {"upstreamType": "DATASET", "upstreams": [ORDERS]})
    assert exposures(judge(SOURCE, table)) == {STG: "exposed"}
