"""Real dbt, on projects that Warrant emits and on ones that must not pass."""

from importlib.util import find_spec

import duckdb
import pytest

from agent_graph.adapters import dbt
from agent_graph.adapters.dbt import dbt_build
from agent_graph.adapters.fixture_files import write_fixtures
from tests.guards.builders.fixtures.shop import asserted, specified, table

needs_dbt = pytest.mark.skipif(not find_spec("dbt"), reason="the dbt extra is not installed")

HOSTILE = '["it\'s", "{{ 1 / 0 }}", "env_var(\'X\')", "a\\\\b", "null", "no"]'
ORDER = table(
    "order",
    {
        "id": "INT",
        "n": "INT",
        "select": "TEXT!",
        '{{ 1 / 0 }} "x"': "NUMERIC(9,2)!",
        "tags": "TEXT[]",
        "at": "TIMESTAMPTZ",
        "ok": "BOOLEAN",
        "raw": "BYTEA",
        "zip": "TEXT",
    },
    key=["id", "n"],
    assertions=(asserted("select", "IN", value=HOSTILE), asserted("ok", "IS_TRUE")),
)
RETURNS = table("returns", "order_id INT!; n INT!", refers=[("order_id n", "order", "id n")])
UNIT_TEST = """
unit_tests:
  - name: counts_returns
    model: return_count
    given: [{input: "ref('returns')", format: csv, fixture: returns}]
    expect: {rows: [{n: 25}]}
"""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "out").mkdir()
    write_fixtures(specified(RETURNS, ORDER), tmp_path / "out")
    return tmp_path / "out" / "dbt"


def add_models(project, **files):
    (project / "models").mkdir()
    for name, text in files.items():
        (project / "models" / ".".join(name.rsplit("_", 1))).write_text(text)


@pytest.mark.slow
@needs_dbt
def test_hostile_names_and_values_stay_text_and_unit_fixtures_load(project):
    model = "select count(*) as n from {{ ref('returns') }}"
    # dbt reports an exposure as `no-op`, which is neither a failure nor something built.
    exposure = "exposures: [{name: board, type: dashboard, owner: {name: shop}}]"
    add_models(project, return_count_sql=model, unit_yml=UNIT_TEST, exposures_yml=exposure)
    before = sorted(project.rglob("*"))
    result = dbt_build(project)
    assert result == dbt.DbtResult(
        "pass", "1 model, 2 seeds, 9 tests and 1 unit test, with no warning"
    )
    assert sorted(project.rglob("*")) == before


@pytest.mark.slow
@needs_dbt
def test_the_composite_tests_can_fail(project):
    seed = project / "seeds" / "order.csv"
    header, first, *rest = seed.read_text().splitlines(keepends=True)
    seed.write_text("".join([header, first, first, *rest[:3]]))
    result = dbt_build(project)
    assert result.state == "fail"
    assert "unique_together" in result.detail
    assert "relationships_together" in result.detail


@pytest.mark.slow
@needs_dbt
def test_a_warning_fails_a_build_that_reads_the_given_database(tmp_path):
    with duckdb.connect(tmp_path / "shop.duckdb") as connection:
        connection.execute("CREATE TABLE orders AS SELECT 1 AS id")
    project = tmp_path / "project"
    project.mkdir()
    (project / "dbt_project.yml").write_text("name: shop\nprofile: warehouse\n")
    add_models(project, ids_sql="{% do exceptions.warn('careful') %} from shop.main.orders")
    result = dbt_build(project, database=tmp_path / "shop.duckdb")
    assert result.state == "fail"
    assert "careful" in result.detail


def test_without_the_extra_nothing_is_claimed(project, monkeypatch):
    monkeypatch.setattr(dbt, "find_spec", lambda _: None)
    assert dbt_build(project).state == "not_run"
