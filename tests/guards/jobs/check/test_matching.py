import pytest

from guards.core.snapshot import Asset, Column
from guards.core.urns import dataset_urn
from guards.dbt.project import Model
from guards.jobs.check.matching import DBT_ID, DOCUMENTED_ONLY, Match, match_model, one_owner_each

MODEL = Model("model.shop.orders", "orders", "fct_orders")


def asset(name, environment="PROD", id=None, **rest):
    return Asset(
        dataset_urn("dbt", name, environment), properties={DBT_ID: id} if id else {}, **rest
    )


PROD, DEV = asset("a.old_name", id=MODEL.id), asset("a.old_name", "DEV", MODEL.id)
ALIASED, FOREIGN = asset("a.fct_orders"), asset("a.fct_orders", id="model.other.orders")


@pytest.mark.parametrize(
    ("assets", "environment", "expected", "doubt"),
    [
        ([ALIASED, DEV, PROD], None, PROD, ""),
        ([DEV, PROD], "dev", DEV, ""),
        ([DEV], None, DEV, ""),
        ([ALIASED, asset("a.orders")], None, ALIASED, ""),
        ([FOREIGN], None, FOREIGN, "only its name"),
        ([PROD], "QA", None, "is not in"),
        ([asset("a.fct_orders", presence="removed")], None, None, "is not in"),
        ([ALIASED, asset("b.fct_orders")], None, None, "fits several"),
    ],
)
def test_a_model_matches_by_id_then_alias_within_an_environment(
    assets, environment, expected, doubt
):
    by_urn = {each.urn: each for each in assets}
    match = match_model(MODEL, list(by_urn), by_urn, environment)
    assert match.members == ((expected,) if expected else ())
    assert doubt in match.doubt if doubt else not match.doubt


def matched(model, *assets):
    by_urn = {each.urn: each for each in assets}
    return match_model(model, list(by_urn), by_urn, None)


@pytest.mark.parametrize(
    ("id", "schema", "names", "expected"),
    [
        ("model.shop.t", "a", ["a.t", "b.t"], ["a.t"]),
        ("model.shop.t", "dev", ["b.t"], ["b.t"]),
        ("source.shop.raw.t", "a", ["b.t"], []),
        ("table.a.t", "a", ["b.t"], []),
        ("table.t", "", ["b.t"], ["b.t"]),
        ("source.shop.raw.t", "{{ var('s') }}", ["b.t"], ["b.t"]),
    ],
)
def test_a_schema_that_is_named_outright_must_fit(id, schema, names, expected):
    match = matched(Model(id, "t", "t", schema), *map(asset, names))
    assert match.members == tuple(map(asset, expected))
    assert bool(match.doubt) == (not expected)


def test_siblings_are_one_table_and_a_source_may_be_another_projects_model():
    table = asset("b.fct_orders", siblings=(FOREIGN.urn, "urn:li:dataset:unseen"))
    node = asset("a.fct_orders", id="model.other.orders", siblings=(table.urn,))
    assert matched(Model("source.shop.a.t", "t", "fct_orders"), table, node) == Match((node, table))


def test_the_columns_are_top_level_with_the_warehouses_types_and_never_from_a_partial_schema():
    node = asset("a", platform="dbt", columns=(Column("id", native_type="TEXT"),))
    table = asset("b", columns=(Column("ID", native_type="VARCHAR(9)"), Column("id.part")))
    partial = Asset("c", properties={DOCUMENTED_ONLY: "true"}, columns=(Column("some"),))
    assert Match((table, node, partial)).columns == {"id": "VARCHAR(9)"}


@pytest.mark.parametrize(
    ("table", "ids", "kept"),
    [
        (ALIASED, ["model.shop.orders", "source.shop.a.t"], ["source.shop.a.t"]),
        (PROD, ["model.shop.orders", "source.shop.a.t"], ["model.shop.orders"]),
        (ALIASED, ["model.shop.orders", "table.t"], ["model.shop.orders", "table.t"]),
    ],
)
def test_a_table_has_one_owner_and_the_other_is_left_in_doubt(table, ids, kept):
    matches = one_owner_each(dict.fromkeys(ids, Match((table, FOREIGN))) | {"model.x": Match()})
    assert [id for id in ids if matches[id].members] == kept
    assert all(matches[id].doubt for id in ids if id not in kept)
