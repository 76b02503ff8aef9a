"""Real dbt renders the models that use macros, with no warehouse and no unused package."""

import pytest

from guards.dbt.tables_only import tables_only
from tests.support.dbt_repository import SOURCE, edit, open_project

ASKS = (
    "select {% for column in adapter.get_columns_in_relation(source('app', 'orders')) %}"
    "{{ column.name }}, {% endfor %} 1 as one from " + SOURCE
)
UNUSED_PACKAGE = {
    "packages.yml": "packages: [{package: some/utilities, version: 1.0.0}]",
    "models/tests.yml": "models: [{name: wide, data_tests: [utilities.has_rows]}]",
}


@pytest.mark.slow
def test_a_macro_gets_the_catalog_s_columns_and_a_failure_has_dbt_s_words(
    tmp_path, monkeypatch, cli
):
    files = {"wide": ASKS, "other": "select 1 as a"} | UNUSED_PACKAGE
    open_project(tmp_path, monkeypatch, files)
    edit("wide", "')) %}", "')) if column.name != 'cents' %}")
    edit("other", "1", "{{ utilities.one() }}")
    results = cli("check", "--json").json["results"]
    found = {each["details"]["path"]: each for each in results}
    assert (len(results), found["models/wide.sql"]["plan"]["column"]) == (2, "cents")
    assert "'utilities' is undefined" in found["models/other.sql"]["message"]


def test_tests_and_metrics_are_left_out_and_settings_stay():
    described = "{name: a, config: {meta: {tests: 1}}, columns: [{name: id, tests: [unique]}]}"
    files = {
        "dbt_project.yml": "name: shop",
        "tests/own.sql": "select 1",
        "models/a.yml": f"models: [{described}]\nmetrics: [{{name: m}}]",
    }
    kept = tables_only(files | UNUSED_PACKAGE)
    assert kept.keys() == {"dbt_project.yml", "models/a.yml", "models/tests.yml"}
    assert kept["models/a.yml"].split() == [
        "models:", "-", "name:", "a", "config:", "meta:", "tests:", "1",
        "columns:", "-", "name:", "id",
    ]  # fmt: skip
