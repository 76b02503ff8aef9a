"""Patches as DataHub's own builders write them."""

import json

import pytest
from datahub.metadata import schema_classes as model
from datahub.specific.chart import ChartPatchBuilder
from datahub.specific.dataset import DatasetPatchBuilder
from hypothesis import given
from hypothesis import strategies as st

from agent_graph.local_catalog.patches import apply_patch, as_patch
from guards.core.urns import field_urn
from tests.agent_graph.local_catalog.clients import table
from tests.support.metadata import chart, dataset, tag_list

ORDERS, RAW = table("orders"), table("a/raw~orders")


def records(builder):
    return [json.loads(json.dumps(each.to_obj(), default=bytes.decode)) for each in builder.build()]


@pytest.fixture
def builder():
    return DatasetPatchBuilder(ORDERS)


def test_tags_are_added_and_removed_one_by_one(serve, builder):
    builder.add_tag(model.TagAssociationClass("urn:li:tag:new")).remove_tag("urn:li:tag:old")
    gms = serve(dataset(ORDERS, tags=["old", "kept"]), records(builder), records(builder))
    assert gms.value(ORDERS, "globalTags") == tag_list(["kept", "new"])


def test_owners_properties_and_siblings_keep_what_was_there(serve, builder):
    builder.add_owner(model.OwnerClass("urn:li:corpGroup:b", "DATA_STEWARD"))
    builder.add_custom_property("tags", "2").remove_custom_property("gone").add_sibling(RAW)
    before = dataset(ORDERS, owners=["a"], properties={"kept": "1", "gone": "0"})
    gms = serve(before, records(builder))

    assert len(gms.value(ORDERS, "ownership")["owners"]) == 2
    assert gms.value(ORDERS, "datasetProperties")["customProperties"] == {"kept": "1", "tags": "2"}
    assert gms.value(ORDERS, "siblings") == {"siblings": [RAW], "primary": False}


def test_column_tag_is_added_where_there_was_no_aspect(serve, builder):
    builder.for_field("id").add_tag(model.TagAssociationClass("urn:li:tag:PII"))
    edits = serve(records(builder)).value(ORDERS, "editableSchemaMetadata")
    assert edits["editableSchemaFieldInfo"] == [
        {"fieldPath": "id", "globalTags": tag_list(["PII"])}
    ]


def test_column_edges_gather_under_their_downstream(serve, builder):
    sources, target = [field_urn(RAW, "net"), field_urn(RAW, "tax")], field_urn(ORDERS, "total")
    builder.add_upstream_lineage(model.UpstreamClass(RAW, "TRANSFORMED"))
    builder.add_fine_grained_lineage(
        model.FineGrainedLineageClass("FIELD_SET", "FIELD", upstreams=sources, downstreams=[target])
    )
    lineage = serve(records(builder)).value(ORDERS, "upstreamLineage")

    assert [each["dataset"] for each in lineage["upstreams"]] == [RAW]
    (edge,) = lineage["fineGrainedLineages"]
    assert (edge["upstreams"], edge["downstreams"]) == (sources, [target])


def test_chart_input_is_stored_as_the_union_that_it_is(serve):
    urn = "urn:li:chart:(looker,sales)"
    gms = serve(chart(urn, inputs=[RAW]), records(ChartPatchBuilder(urn).add_inputs([RAW, ORDERS])))
    assert gms.value(urn, "chartInfo")["inputs"] == [{"string": RAW}, {"string": ORDERS}]


_tags = st.lists(st.sampled_from("abc/~"), max_size=4).map(tag_list)
_column = st.fixed_dictionaries(
    {"fieldPath": st.sampled_from(["id", "a/b", "-"])},
    optional={"globalTags": _tags, "description": st.sampled_from(["", "text"])},
)
_edits = st.fixed_dictionaries({"editableSchemaFieldInfo": st.lists(_column, max_size=3)})


@given(before=st.none() | _edits, after=_edits)
def test_difference_gives_exactly_the_new_value_and_spares_the_old(before, after):
    original = json.dumps(before)
    patch = as_patch("editableSchemaMetadata", before, after)
    assert patch is None or apply_patch("editableSchemaMetadata", before, patch) == after
    assert json.dumps(before) == original
