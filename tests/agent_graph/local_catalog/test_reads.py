"""The requests that Warrant's own reader sends."""

import pytest

from agent_graph.local_catalog.api import queries
from guards.core.urns import dataset_urn, field_urn
from tests.agent_graph.local_catalog.clients import table
from tests.support.metadata import (
    aspect,
    assertion,
    chart,
    dashboard,
    dataset,
    incident,
    job,
    query,
    tag_list,
)

A, B, C, D = map(table, "abcd")
SCROLL = """query ($urn: String!, $direction: LineageDirection = DOWNSTREAM, $count: Int = 100,
                   $scrollId: String, $degrees: [String!] = ["1", "2", "3+"]) {
  scrollAcrossLineage(input: {urn: $urn, direction: $direction, query: "*", count: $count,
      scrollId: $scrollId, orFilters: [{and: [{field: "degree", values: $degrees}]}]}) {
    nextScrollId total isPartial searchResults { degree entity { urn } }
  }
}"""
HOP = """query ($urns: [String!]!, $ghosts: Boolean, $start: Int) {
  entities(urns: $urns) { urn ... on EntityWithRelationships {
    lineage(input: {direction: DOWNSTREAM, start: $start, includeGhostEntities: $ghosts}) {
      total relationships { entity { urn } }
    }
  } }
}"""


def degrees(gms, urn, **variables):
    results = gms.graphql(SCROLL, urn=urn, **variables)["searchResults"]
    return {each["entity"]["urn"]: each["degree"] for each in results}


def test_lineage_runs_through_every_kind_of_asset_in_both_directions(serve):
    load = "urn:li:dataJob:(urn:li:dataFlow:(airflow,nightly,prod),load)"
    look, board = "urn:li:chart:(looker,1)", "urn:li:dashboard:(looker,1)"
    feature = "urn:li:mlFeature:(shop,spend)"
    model, group = (
        f"urn:li:{x}:(urn:li:dataPlatform:mlflow,m,PROD)" for x in ("mlModel", "mlModelGroup")
    )
    gms = serve(
        dataset(A),
        job(load, inputs=[A], outputs=[B]),
        dataset(B),
        chart(look, inputs=[B]),
        dashboard(board, charts=[look]),
        aspect(feature, "mlFeatureProperties", {"sources": [B]}),
        aspect(model, "mlModelProperties", {"mlFeatures": [feature], "groups": [group]}),
        aspect(group, "mlModelGroupProperties", {}),
    )

    assert degrees(gms, A) == {load: 1, B: 2, look: 3, feature: 3, board: 4, model: 4, group: 5}
    assert degrees(gms, A, degrees=["1", "2"]) == {load: 1, B: 2}
    assert degrees(gms, group, direction="UPSTREAM") == {model: 1, feature: 2, B: 3, load: 4, A: 5}


def test_walk_ends_on_a_cycle_and_does_not_step_across_siblings(serve):
    gms = serve(
        dataset(A, upstreams=[B]),
        dataset(B, upstreams=[A], siblings=[C]),
        dataset(C, siblings=[B]),
        dataset(D, upstreams=[C]),
    )
    assert degrees(gms, A) == {B: 1}


def test_removed_and_dangling_assets_show_only_as_ghosts(serve):
    load = "urn:li:dataJob:(urn:li:dataFlow:(airflow,nightly,prod),load)"
    gms = serve(job(load, outputs=[A, B]), dataset(B, removed=True), dataset(C, upstreams=[A, B]))

    def hop(urn, **variables):
        (entity,) = gms.graphql(HOP, urns=[urn], **variables)
        return [each["entity"]["urn"] for each in entity["lineage"]["relationships"]]

    assert degrees(gms, load) == {C: 2}
    assert hop(load) == []
    assert hop(load, ghosts=True) == [A, B]
    assert hop(load, ghosts=True, start=1) == [B]
    assert hop(A, ghosts=True) == [C]


def test_scroll_gives_each_asset_once_from_one_walk(serve, monkeypatch):
    consumers = [table(f"t{number}") for number in range(250)]
    gms = serve(dataset(A), *(dataset(urn, upstreams=[A]) for urn in consumers))
    walks, walk = [], queries.walk
    monkeypatch.setattr(queries, "walk", lambda *given: walks.append(given) or walk(*given))

    pages = [gms.graphql(SCROLL, urn=A)]
    while pages[-1]["nextScrollId"]:
        pages.append(gms.graphql(SCROLL, urn=A, scrollId=pages[-1]["nextScrollId"]))

    found = [each["entity"]["urn"] for page in pages for each in page["searchResults"]]
    assert sorted(found) == sorted(consumers)
    assert [page["total"] for page in pages] == [250] * 3
    assert len(walks) == 1


def test_write_between_pages_makes_the_scroll_skip_nothing(serve):
    gms = serve(dataset(A), *(dataset(urn, upstreams=[A]) for urn in (B, C, D)))
    first = gms.graphql(SCROLL, urn=A, count=1)
    gms.upsert(B, "status", {"removed": True})
    assert set(degrees(gms, A, scrollId=first["nextScrollId"])) == {C, D}


def test_awkward_urn_round_trips(serve):
    urn = dataset_urn("s3", "sales (eu), a+b/100%")
    column = field_urn(urn, "sum(x,y)")
    gms = serve(aspect(column, "globalTags", tag_list(["PII"])))
    gms.upsert(urn, "globalTags", tag_list(["a"]))

    assert gms.tags(urn) == {"a"}
    assert gms.value(column, "schemaFieldKey") == {"parent": urn, "fieldPath": "sum(x,y)"}


def test_batch_get_has_keys_and_leaves_out_what_is_not_stored(serve):
    (found,) = serve(dataset(A)).batch_get([A, B], "datasetKey", "chartKey", "siblings", "nope")
    key = {"platform": "urn:li:dataPlatform:postgres", "name": "shop.a", "origin": "PROD"}
    assert list(found) == ["urn", "datasetKey"]
    assert found["datasetKey"]["value"] == key


def test_queries_are_listed_by_dataset_and_paged(serve):
    urns = [f"urn:li:query:{number}" for number in range(4)]
    gms = serve(
        *(query(urn, "select 1", [A]) for urn in urns),
        aspect(urns[0], "status", {"removed": True}),
        query("urn:li:query:other", "select 2", [B]),
    )
    found = gms.graphql(
        "query ($urn: String!) { listQueries(input: {datasetUrn: $urn, start: 1, count: 1})"
        " { total queries { urn } } }",
        urn=A,
    )
    assert found == {"total": 3, "queries": [{"urn": urns[2]}]}


def test_assertion_gives_its_latest_run_whatever_the_order_in_the_file(serve):
    info, *runs = assertion("urn:li:assertion:a", A, "id", results=["SUCCESS", "ERROR"])
    found = serve([info, *reversed(runs)]).graphql(
        "query ($urn: String!) { dataset(urn: $urn) { assertions { total assertions {"
        " runEvents(status: COMPLETE, limit: 1) { runEvents { result { type } } } } } } }",
        urn=A,
    )
    latest = {"runEvents": {"runEvents": [{"result": {"type": "ERROR"}}]}}
    assert found["assertions"] == {"total": 1, "assertions": [latest]}


def test_incidents_come_newest_first_twenty_to_a_page(serve):
    gms = serve(
        *(incident(f"urn:li:incident:{n}", A, title=str(n), created=n) for n in range(25)),
        incident("urn:li:incident:over", A, state="RESOLVED", created=99),
    )
    found = gms.graphql(
        "query ($urn: String!) { dataset(urn: $urn) { incidents(state: ACTIVE)"
        " { total incidents { title incidentType status { state } } } } }",
        urn=A,
    )["incidents"]

    assert found["total"] == 25
    assert [each["title"] for each in found["incidents"]] == [str(n) for n in range(24, 4, -1)]
    assert found["incidents"][0]["status"] == {"state": "ACTIVE"}


def test_aliases_and_repeated_fields_are_merged_by_type(serve):
    found = serve(dataset(A, description="Rows.")).graphql(
        "query ($urn: String!) { entity(urn: $urn) { kind: type properties { name } ...more"
        " ... on Chart { chartId } } } fragment more on Dataset { properties { description } }",
        urn=A,
    )
    assert found == {"kind": "DATASET", "properties": {"name": "a", "description": "Rows."}}


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("{ browse { total } }", "does not serve `browse`"),
        (f'{{ entity(urn: "{A}") {{ onwership {{ owners }} }} }}', "field `onwership`"),
        ('{ entity(urn: "orders") { urn } }', "is not a URN"),
        ("{ scrollAcrossLineage(input: {}) { total } }", "request of this shape"),
        ("{ entity(", "is not GraphQL"),
    ],
)
def test_what_is_not_served_is_an_error(serve, text, problem):
    assert problem in serve(dataset(A)).graphql_error(text)
