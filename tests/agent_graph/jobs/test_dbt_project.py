"""A dbt project's own readers, from its manifest or from its files, in each job that walks."""

import json

import pytest

from agent_graph.adapters.output import write_texts
from guards.core.urns import dataset_urn
from tests.support import metadata
from tests.support.dbt_breaks import FILES


def node(id, **rest):
    kind, package, name = id.split(".")
    known = {"resource_type": kind, "name": name, "package_name": package, "language": "sql"}
    return {id: known | {"original_file_path": f"models/{name}.yml"} | rest}


X = "model.shop.x"
MANIFEST = {
    "metadata": {"dbt_schema_version": "/manifest/v12.json", "adapter_type": "duckdb"},
    "nodes": node(X, schema="main", raw_code="select 1", config={"unique_key": "id"})
    | node(
        "model.shop.fresh",
        schema="main",
        raw_code="select 1 as n from {{ ref('x') }} {{ newer() }}",
        compiled_code="select 1 as n from main.x",
        depends_on={"nodes": [X]},
    ),
    "macros": node("macro.shop.newer", macro_sql="{% if a %} where loaded > 0 {% endif %}"),
    "semantic_models": node(
        "semantic_model.shop.sales", model="ref('x')", measures=[{"name": "sum", "expr": "amt"}]
    ),
    "metrics": node("metric.shop.revenue", type_params={"measure": {"name": "sum"}}),
    "exposures": node("exposure.shop.board", depends_on={"nodes": ["metric.shop.revenue"]}),
}
COLUMNS = {name: {"name": name, "type": "int"} for name in ("id", "amt", "loaded", "spare")}
LAYER = {"dbt semantic model sales", "dbt metric revenue", "dbt exposure board"}


@pytest.fixture
def prod(tmp_path):
    """As a team keeps production's artifacts: not a `target` folder, and not only the manifest."""
    documents = {"manifest.json": MANIFEST, "catalog.json": {"nodes": {X: {"columns": COLUMNS}}}}
    write_texts(tmp_path / "prod", {name: json.dumps(each) for name, each in documents.items()})
    return tmp_path / "prod"


def reached(report, exposure):
    entries = (each for each in report["impact"] if each["via"] != "sibling")
    return {each["name"].partition(" (")[0] for each in entries if each["exposure"] == exposure}


def blockers(report):
    return [each["message"] for each in report["findings"] if each["severity"] == "block"]


@pytest.mark.parametrize(
    ("column", "outcome", "exposed", "unknown"),
    [
        ("amt", "block", LAYER, set()),
        ("id", "block", set(), set()),
        ("loaded", "review", set(), {"dbt fresh"}),
        ("spare", "pass", set(), set()),
    ],
)
def test_a_change_meets_a_manifests_readers(cli, prod, column, outcome, exposed, unknown):
    report = cli("change", "drop", "main.x", column, "--catalog", prod, "--json").json
    assert report["outcome"] == outcome
    assert (reached(report, "exposed"), reached(report, "unknown")) == (exposed, unknown)


def test_an_incident_reaches_the_metric_and_the_exposure_on_it(cli, prod):
    report = cli("incident", "contain", "main.x", "amt", "--catalog", prod, "--json").json
    assert reached(report, "exposed") == LAYER


@pytest.mark.parametrize(
    ("column", "reason"),
    [
        ("key_col", "models/orders.sql:3: its unique_key names key_col"),
        ("measure_col", "dbt semantic model sales (models/semantic.yml:10): reads measure_col"),
        ("id", "dbt lines: reads id"),
    ],
)
def test_a_project_adds_the_readers_that_the_catalog_lacks(cli, tmp_path, column, reason):
    write_texts(tmp_path / "shop", FILES)
    table = metadata.dataset(
        dataset_urn("duckdb", "wh.main.orders"),
        dict.fromkeys(("id", "key_col", "measure_col"), "int"),
    )
    catalog = tmp_path / "catalog.json"
    catalog.write_text(json.dumps(table))
    command = ("change", "drop", "orders", column, "--catalog", catalog, "--json")
    assert not blockers(cli(*command).json)
    report = cli(*command, "--project-dir", tmp_path / "shop").json
    assert reason in blockers(report)
    assert cli("explain", report["run"], "--catalog", catalog).status != 2
