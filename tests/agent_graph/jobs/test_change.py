"""`change --out`, through the graph. dbt is slow, so only the tests about it run it."""

import json
import subprocess
from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml

from agent_graph.adapters.dbt import DbtResult
from agent_graph.jobs import change_package
from agent_graph.runtime.replay import replay
from guards.core.urns import dataset_urn
from tests.support.metadata import SHOWCASE, assertion, dataset, needs_shared
from tests.support.runs import change

needs_dbt = pytest.mark.skipif(not find_spec("dbt"), reason="the dbt extra is not installed")
RAW_CUSTOMERS = "snowflake:warehouse.raw.raw_customers"
STG_ORDERS = "snowflake:warehouse.staging.stg_orders"


@pytest.fixture
def no_dbt(monkeypatch):
    monkeypatch.setattr(change_package, "dbt_build", lambda _: DbtResult("not_run", "left out"))


def not_passed(report):
    return {check.name: check.state for check in report.checks if check.state != "pass"}


@pytest.mark.slow
@needs_dbt
@needs_shared
def test_real_dbt_builds_the_showcase_rename(open_warrant):
    request = change("snowflake:customers", "cust_email", "rename", "contact_email", out="out")
    report = open_warrant(SHOWCASE).run(request)
    assert report.verdict == "blocked"
    assert not_passed(report) == {"warehouse": "not_run"}
    assert {"dbt build of the sample project", "same rows: order_details"} <= {
        check.name for check in report.checks
    }
    assert Path("out/rehearsal/tests/same_rows_order_details.sql").is_file()
    assert "c.contact_email AS cust_email," in Path("out/2_migrate/order_details.sql").read_text()


@pytest.mark.parametrize(
    ("arguments", "consumer"),
    [
        ((RAW_CUSTOMERS, "email", "rename", "contact_email"), "stg_customers"),
        ((RAW_CUSTOMERS, "phone", "drop", None), "stg_customers"),
        ((STG_ORDERS, "order_amount", "retype", "FLOAT"), "fct_revenue"),
    ],
    ids=["rename", "drop", "retype"],
)
def test_each_operation_is_proved_on_the_demo(open_warrant, no_dbt, arguments, consumer):
    warrant = open_warrant("demo")
    alone, report = warrant.run(change(*arguments)), warrant.run(change(*arguments, out="out"))
    assert not alone.artifacts
    assert (report.verdict, report.score, report.findings, report.impact) == (
        "blocked", alone.score, alone.findings, alone.impact,
    )  # fmt: skip
    assert not_passed(report) == {
        "dbt build of the sample project": "not_run",
        "warehouse": "not_run",
    }
    files = json.loads(Path("out/manifest.json").read_bytes())["files"]
    evidence = {file["path"]: file["evidence"] for file in files}
    assert all(evidence.values())
    assert any(consumer in urn for urn in evidence[f"2_migrate/{consumer}.sql"])


def test_a_failed_proof_leaves_the_verdict(open_warrant, no_dbt):
    warrant, arguments = open_warrant("demo"), ("shop.orders", "gift_message", "retype", "INT")
    report = warrant.run(change(*arguments, out="out"))
    assert not_passed(report)["migration builds"] == "fail"
    assert report.verdict == warrant.run(change(*arguments)).verdict != "blocked"


def test_nothing_is_built_for_a_name_that_is_taken(open_warrant):
    report = open_warrant("demo").run(change(RAW_CUSTOMERS, "email", "rename", "phone", out="out"))
    assert (report.verdict, report.artifacts, Path("out").exists()) == ("blocked", (), False)


@pytest.mark.slow
@needs_dbt
def test_hostile_text_stays_text_in_real_dbt(open_warrant, catalog):
    trap = "{{ exceptions.raise_compiler_error('ran') }}"
    old, new = f'a"; drop table t; -- {trap}', "{% endraw %}*/ #} ü: 'b' {"
    table, reader = (dataset_urn("cockroachdb", f"shop.{name}") for name in ("t", "reader"))
    quoted = old.replace('"', '""')
    source = catalog(
        dataset(table, {"id": "INT", old: "TEXT", "s": "TEXT"}, column_descriptions={old: trap}),
        dataset(reader, {old: "TEXT"}, upstreams=[table], sql=f'select "{quoted}" from shop.t'),
        assertion("urn:li:assertion:a", table, old),
        assertion(
            "urn:li:assertion:b",
            table,
            "s",
            operator="IN",
            parameters={"value": json.dumps([trap])},
        ),
    )
    report = open_warrant(source).run(change(table, old, "rename", new, out="out"))
    assert not_passed(report) == {"warehouse": "not_run"}
    assert "same rows: reader" in {check.name for check in report.checks}
    assert len(list(Path("out/tests").iterdir())) == 3


PROJECT = {
    "dbt_project.yml": "name: shop\nprofile: shop\nmodel-paths: [sql]\n",
    "sql/stg_orders.sql": (
        "\ufeffselect\r\n\torder_id,\r\n\torder_total as order_amount, -- gross\r\n\tstatus\r\n"
        "from {{ source('raw', 'raw_orders') }}"
    ),
    "sql/marts/fct_revenue.sql": "select sum( order_amount ) r from {{ ref('stg_orders') }}\n",
    "sql/marts/new one.sql": "select o.order_amount from {{ref('stg_orders')}} o\n",
    "sql/marts/other.sql": "select order_amount from {{ ref('elsewhere') }}\n",
    "sql/schema.yml": (
        "models:\n  - name: stg_orders\n    columns:\n      - name: order_amount  # money\n"
        "        data_tests:\n          - not_null\n      - name: status\n"
    ),
}


@pytest.fixture
def project(tmp_path):
    """A dbt project in a folder of a larger repository."""
    subprocess.run(["git", "init", "-q", tmp_path / "repository"], check=True)
    folder = tmp_path / "repository" / "dbt"
    for name, text in PROJECT.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    return folder


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes().decode() for path in files}


def apply_patches(folder):
    for patch in sorted(Path("out/patches").resolve().iterdir()):
        subprocess.run(["git", "apply", patch], cwd=folder, check=True, capture_output=True)


@pytest.mark.slow
def test_patches_edit_the_users_own_files(cli, no_dbt, project):
    arguments = ("rename", STG_ORDERS, "order_amount", "gross", "--catalog", "demo", "--json")
    report = cli("change", *arguments, "--out", "out", "--project-dir", project).json
    assert {c["name"]: c["state"] for c in report["checks"]}["patches apply"] == "pass"
    assert contents(project) == PROJECT
    assert str(project) not in "".join(contents(Path("out")).values())
    apply_patches(project)
    expected = {name: text.replace("order_amount", "gross") for name, text in PROJECT.items()}
    assert contents(project) == expected | {
        "sql/marts/new one.sql": "select o.gross as order_amount from {{ref('stg_orders')}} o\n",
        "sql/marts/other.sql": PROJECT["sql/marts/other.sql"],
    }


@pytest.mark.slow
def test_a_drop_takes_the_column_out_of_the_model_and_its_yaml(open_warrant, no_dbt, project):
    request = change(STG_ORDERS, "order_amount", out="out", inputs={"project_dir": str(project)})
    report = open_warrant("demo").run(request)
    assert not_passed(report)["same rows: fct_revenue"] == "not_run"
    apply_patches(project)
    files = contents(project)
    assert "order_amount" not in files["sql/stg_orders.sql"]
    assert yaml.safe_load(files["sql/schema.yml"])["models"][0]["columns"] == [{"name": "status"}]


@pytest.mark.slow
def test_a_replay_needs_neither_dbt_nor_the_project(open_warrant, monkeypatch, project):
    monkeypatch.setattr(change_package, "dbt_build", lambda _: DbtResult("pass", "recorded"))
    inputs = {"project_dir": str(project)}
    report = open_warrant("demo").run(
        change(STG_ORDERS, "order_amount", "rename", "gross", out="out", inputs=inputs)
    )
    project.rename(project.with_name("moved"))
    monkeypatch.setattr(change_package, "dbt_build", None)
    again = replay(Path(report.trace))
    assert report.artifacts
    assert (again.artifacts, again.checks) == (report.artifacts, report.checks)


def test_a_folder_that_is_no_dbt_project_is_an_error(open_warrant):
    request = change(RAW_CUSTOMERS, "phone", out="out", inputs={"project_dir": "."})
    assert "no dbt_project.yml" in open_warrant("demo").run(request).message
