"""The unmodified official MCP server, on a small catalog."""

import pytest

from guards.core.errors import UnavailableError
from guards.core.urns import dataset_urn, field_urn, name_of
from tests.agent_graph.local_catalog.clients import open_gms, open_mcp, table
from tests.support.metadata import (
    aspect,
    assertion,
    chart,
    dataset,
    incident,
    job,
    query,
    tag,
    tag_list,
    write_catalog,
)

ORDERS, ITEMS = table("orders"), table("order_items")
REVENUE = dataset_urn("snowflake", "mart.revenue", "DEV")
LOAD = "urn:li:dataJob:(urn:li:dataFlow:(airflow,nightly,prod),load)"
CHART = "urn:li:chart:(looker,sales)"
SCORE = "urn:li:structuredProperty:score"
CATALOG = [
    dataset(
        ORDERS,
        {"id": "INT", "amt": "NUMERIC", "buyer_email": "TEXT"},
        column_tags={"buyer_email": ["PII"]},
        owners=["storefront"],
    ),
    dataset(ITEMS, {"sku": "TEXT"}, terms=["basket"], foreign_keys=[(["sku"], ORDERS, ["id"])]),
    dataset(REVENUE, {"amount": "NUMERIC"}, description="Sums of orders.", deprecated="Old."),
    dataset(table("orders_old"), removed=True),
    job(LOAD, edges=[(ORDERS, "amt", REVENUE, "amount")]),
    chart(CHART, fields=[(REVENUE, "amount")]),
    query("urn:li:query:big", "select amt from shop.orders", [ORDERS, field_urn(ORDERS, "amt")]),
    assertion("urn:li:assertion:id", ORDERS, "id", results=["SUCCESS", "FAILURE"]),
    incident("urn:li:incident:late", ITEMS),
    tag("PII"),
    tag("hold"),
    aspect(
        SCORE,
        "propertyDefinition",
        {
            "qualifiedName": "score",
            "valueType": "urn:li:dataType:datahub.number",
            "entityTypes": ["urn:li:entityType:datahub.dataset"],
        },
    ),
]


@pytest.fixture(scope="module")
def call(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reads")
    with (
        open_gms(folder, write_catalog(folder / "c.json", *CATALOG)) as gms,
        open_mcp(gms) as session,
    ):
        yield lambda tool, **arguments: session.call(tool, arguments)


@pytest.fixture
def gms(serve):
    return serve(*CATALOG)


@pytest.fixture
def write(gms):
    with open_mcp(gms) as session:
        yield lambda tool, **arguments: session.call(tool, arguments)


def found(reply):
    return [each["entity"]["urn"] for each in reply.get("searchResults", [])]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("orders", [ORDERS, ITEMS, REVENUE]),
        ("MART.REVENUE", [REVENUE]),
        (ITEMS, [ITEMS]),
        ("buyer_email", [ORDERS]),
        ("buyer email", [ORDERS]),
        ("email_buyer", []),
        ("/q order+item", [ITEMS]),
        ("/q rev*", [REVENUE]),
        ("/q *mail", [ORDERS]),
        ("/q (sku OR amt) AND NOT email", [ITEMS]),
        ("/q order -sku -sums", [ORDERS]),
        ('/q "sums of"', [REVENUE]),
        ("/q fieldPaths:amount", [REVENUE]),
        ("/q name:amount", []),
        ("/q tag:PII", [ORDERS]),
        ("/q fieldTags:urn:li:tag:PII", [ORDERS]),
        ("orders_old", []),
    ],
)
def test_search_text(call, text, expected):
    assert found(call("search", query=text, filter="entity_type = dataset")) == expected


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("platform = postgres", {ORDERS, ITEMS}),
        ("entity_type IN (chart, dataJob)", {CHART, LOAD}),
        ("env = DEV", {REVENUE}),
        ("entity_type = dataset AND NOT platform = postgres", {REVENUE}),
        ("tag = urn:li:tag:PII", {ORDERS}),
        ("glossary_term = urn:li:glossaryTerm:basket OR deprecated = true", {ITEMS, REVENUE}),
        ("owner IS NOT NULL", {ORDERS}),
        ("hasActiveIncidents = true", {ITEMS}),
        ("hasFailingAssertions = true", {ORDERS}),
        ("status = ONLY_SOFT_DELETED", {table("orders_old")}),
    ],
)
def test_search_filter(call, where, expected):
    assert set(found(call("search", filter=where))) == expected


def test_search_pages_and_sorts(call):
    asked = {"filter": "entity_type = dataset", "num_results": 2, "sort_by": "name"}
    pages = [call("search", offset=offset, **asked) for offset in (0, 2)]
    assert [found(page) for page in pages] == [[REVENUE, ORDERS], [ITEMS]]
    assert pages[1]["total"] == 3


@pytest.mark.parametrize("arguments", [{"query": "/q (orders"}, {"filter": "colour = red"}])
def test_search_that_cannot_be_answered_fails(call, arguments):
    with pytest.raises(UnavailableError):
        call("search", **arguments)


def test_entities_of_every_kind_come_back_and_a_missing_one_is_marked(call):
    urns = sorted({each["entityUrn"] for part in CATALOG for each in part})
    *known, missing = call("get_entities", urns=[*urns, table("nope")])
    assert [each for each in known if "error" in each] == []
    assert "not found" in missing["error"]

    by_urn = {each["urn"]: each for each in known}
    assert [each["status"] for each in by_urn[ORDERS]["health"]] == ["PASS", "FAIL"]
    (key,) = by_urn[ITEMS]["schemaMetadata"]["foreignKeys"]
    assert (key["foreignDataset"]["urn"], key["foreignFields"]) == (ORDERS, [{"fieldPath": "id"}])


def test_column_lineage_passes_through_a_job_to_a_chart(call):
    reply = call("get_lineage", urn=ORDERS, column="amt", upstream=False, max_hops=3)["downstreams"]
    assert found(reply) == [REVENUE, CHART]
    assert [each["lineageColumns"] for each in reply["searchResults"]] == [["amount"]] * 2


def test_paths_between_tables_and_between_columns(call):
    def path(**columns):
        reply = call("get_lineage_paths_between", source_urn=ORDERS, target_urn=REVENUE, **columns)
        return [name_of(step["urn"]) for step in reply["paths"][0]["path"]]

    assert path() == ["shop.orders", "load", "mart.revenue"]
    assert path(source_column="amt", target_column="amount") == ["amt", "load", "amount"]


def test_queries_by_dataset_column_and_source(call):
    (seen,) = call("get_dataset_queries", urn=ORDERS, column="amt")["queries"]
    assert seen["properties"]["statement"]["value"] == "select amt from shop.orders"
    assert call("get_dataset_queries", urn=ORDERS, column="id")["total"] == 0
    assert call("get_dataset_queries", urn=ORDERS, source="MANUAL")["total"] == 0


def test_tags_are_added_once_and_removed(gms, write):
    both = {"tag_urns": ["urn:li:tag:hold"], "entity_urns": [ORDERS, ORDERS]}
    for _ in range(2):
        write("add_tags", column_paths=[None, "amt"], **both)
    assert gms.value(ORDERS, "globalTags") == tag_list(["hold"])
    fields = write("list_schema_fields", urn=ORDERS)["fields"]
    assert {x["fieldPath"]: x["editedTags"] for x in fields if "editedTags" in x} == {
        "amt": ["hold"]
    }

    write("remove_tags", column_paths=[None, "amt"], **both)
    assert found(write("search", filter="tag = urn:li:tag:hold")) == []


@pytest.mark.parametrize(
    ("name", "urn", "column"),
    [("nope", ORDERS, None), ("hold", table("nope"), None), ("hold", ORDERS, "AMT")],
)
def test_unknown_tag_asset_or_column_is_refused_whole(gms, write, name, urn, column):
    targets = {"entity_urns": [ITEMS, urn], "column_paths": [None, column]}
    with pytest.raises(UnavailableError):
        write("add_tags", tag_urns=[f"urn:li:tag:{name}"], **targets)
    assert gms.tags(ITEMS) == set()


def test_description_is_edited_beside_the_ingested_one(gms, write):
    write("update_description", entity_urn=REVENUE, description="One.")
    write("update_description", entity_urn=REVENUE, description=" Two.", operation="append")
    write("update_description", entity_urn=REVENUE, description="Net.", column_path="amount")

    entity = write("get_entities", urns=REVENUE)
    assert entity["properties"]["description"] == "Sums of orders."
    assert entity["editableProperties"]["description"] == "One. Two."
    assert entity["schemaMetadata"]["fields"][0]["editedDescription"] == "Net."


def test_structured_property_is_replaced_and_must_fit_its_definition(gms, write):
    def assign(values, urn=ORDERS, name=SCORE):
        write("add_structured_properties", property_values={name: values}, entity_urns=[urn])

    assign([10])
    assign([80])
    for refused in [([1, 2],), ([1], CHART), ([1], ORDERS, f"{SCORE}2")]:
        with pytest.raises(UnavailableError):
            assign(*refused)

    (held,) = gms.value(ORDERS, "structuredProperties")["properties"]
    assert held["values"] == [{"double": 80}]
    assert found(write("search", filter="structuredProperties.score > 50")) == [ORDERS]


def test_saved_document_is_found_read_and_updated(write):
    note = {"document_type": "Decision", "title": "Hold", "related_assets": [ORDERS]}
    urn = write("save_document", content="Wait for finance.", **note)["urn"]
    write("save_document", content="Wait for logistics.", urn=urn, **note)

    assert found(write("search_documents", query="logistics")) == [urn]
    (result,) = write("grep_documents", urns=[urn], pattern="for \\w+")["results"]
    assert result["matches"][0]["excerpt"] == "Wait for logistics."
    assert write("get_entities", urns=ORDERS)["relatedDocuments"]["total"] == 1
