"""Fixtures tried on the user's own project, with real dbt."""

from pathlib import Path

import pytest

from agent_graph.adapters.dbt import has_dbt
from agent_graph.adapters.output import write_texts
from guards.core.urns import dataset_urn
from tests.support.metadata import dataset

SALES, SHOPS = (dataset_urn("duckdb", f"lake.raw.{name}") for name in ("sales", "shops"))
SOURCES = """
sources: [{name: raw, database: lake, tables: [{name: sales}, {name: visits}]}]
models: [{name: joined, columns: [{name: id, data_tests: [unique]}]}]
"""
PROJECT = {
    "dbt_project.yml": "name: shop\nprofile: shop\n",
    "seeds/shops.csv": "id\n-1\n",
    "models/sources.yml": SOURCES,
    "models/joined.sql": "select s.id from {{ source('raw', 'sales') }} s "
    "join {{ ref('shops') }} p on p.id = s.shop_id",
    "models/never.sql": "select * from {{ ref('joined') }} where id < 0",
    "models/visited.sql": "select 1 as n from {{ ref('joined') }}, {{ source('raw', 'visits') }}",
}


@pytest.fixture
def ask(cli, catalog):
    path = catalog(dataset(SALES, {"id": "INT", "shop_id": "INT"}), dataset(SHOPS, {"id": "INT"}))
    return lambda *options: cli("fixtures", SALES, "--catalog", path, *options)


@pytest.mark.slow
@pytest.mark.skipif(not has_dbt(), reason="dbt is not installed")
def test_the_project_builds_on_sources_and_seeds_and_its_failing_test_rejects(ask, cli):
    write_texts(Path("shop"), PROJECT)
    report = ask("--project-dir", "shop", "--json").json
    assert report["checks"][-1]["detail"] == (
        "1 data test passed; 1 of 2 models came out empty: never; "
        "not built, for want of other sources: visited"
    )
    assert Path("shop/seeds/shops.csv").read_text() == "id\n-1\n"
    assert cli("replay", report["trace"]).status == 0

    write_texts(Path("shop"), {"tests/few.sql": "select * from {{ ref('joined') }}"})
    report = ask("--project-dir", "shop", "--json", "--out", "other").json
    assert (report["verdict"], report["checks"][-1]["state"]) == ("rejected", "fail")
    assert "`few` failed" in report["checks"][-1]["detail"]


def test_with_no_engine_the_report_says_so_and_a_wrong_folder_is_an_error(ask):
    assert "The rows met only the listed rules" in " ".join(ask().stdout.split())
    assert "has no dbt_project.yml" in ask("--project-dir", "nowhere", "--json").json["message"]
