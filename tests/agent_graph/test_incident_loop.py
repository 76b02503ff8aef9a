"""From an event to a pull request that would let it happen again."""

import json
import subprocess
from pathlib import Path

import pytest

from agent_graph.local_catalog import serve_catalog
from agent_graph.runtime.replay import replay
from guards.core.urns import dataset_urn
from tests.support import metadata as m
from tests.support import workers
from tests.support.incidents import assertion_event, contain
from tests.support.processes import PROCESSES

RAW, STG, MART = (dataset_urn("dbt", f"wh.main.{name}") for name in ("raw", "stg", "mart"))
APP = dataset_urn("postgres", "app.orders")
CHECK = "urn:li:assertion:range"
COLUMNS = {"id": "INT", "amount": "NUMERIC(10,2)"}
SHOP = [
    *m.dataset(APP, {"id": "INT", "total": "NUMERIC(10,2)"}),
    *m.dataset(
        RAW,
        COLUMNS,
        edges=[(APP, "id", "id"), (APP, "total", "amount")],
        properties={"dbt_unique_id": "source.shop.app.raw"},
    ),
    *m.dataset(
        STG,
        COLUMNS,
        edges=[(RAW, c, c) for c in COLUMNS],
        properties={"dbt_unique_id": "model.shop.stg"},
    ),
    *m.dataset(
        MART,
        {"total": "NUMERIC"},
        edges=[(STG, "amount", "total")],
        properties={"dbt_unique_id": "model.shop.mart"},
    ),
]
SELECT = "select id, amount from {{ source('app', 'raw') }}"
TEST = "select * from {{ ref('stg') }} where amount < 0"
PROJECT = {
    "dbt_project.yml": "name: shop",
    "models/sources.yml": "sources: [{name: app, tables: [{name: raw}]}]",
    "models/stg.sql": SELECT,
    "models/mart.sql": "select sum(amount) as total from {{ ref('stg') }}",
}
TESTED = {"tests/no_negatives.sql": TEST}
FILTERED = {"models/stg.sql": f"{SELECT} where amount >= 0"}


def ranged(**config):
    test = {"dbt_utils.accepted_range": {"min_value": 0} | config}
    return {
        "models/stg.yml": json.dumps(
            {"models": [{"name": "stg", "columns": [{"name": "amount", "tests": [test]}]}]}
        )
    }


def write(folder, files):
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink() if text is None else path.write_text(text)


def pull_request(folder, base, head):
    write(folder, PROJECT | base)
    for command in (
        "init -q -b main",
        "add .",
        "-c user.name=a -c user.email=a@example.com commit -qm base",
    ):
        subprocess.run(["git", *command.split()], cwd=folder, check=True)
    write(folder, head)
    return ["check", "--base", "main", "--project-dir", str(folder)]


def rows(column="amount"):
    return {
        "bad.csv": f"id,{column}\n1,5\n2,-6172.83\n",
        "trusted.csv": f"id,{column}\n2,8\n",
        "clamp.sql": f"select id, greatest({column}, 0) as {column} from bad",
        "real.sql": f"select id, coalesce(t.{column}, b.{column}) as {column} "
        "from bad b left join trusted t using (id)",
    }


def replayed(report):
    found = [each for each in report["results"] if (each["plan"] or {}).get("job") == "prevention"]
    assert len(found) == 1, [each["message"] for each in (report, *report["results"])]
    return found[0]


def test_the_whole_loop_in_separate_processes(tmp_path, catalog):
    failing = {"operator": "GREATER_THAN_OR_EQUAL_TO", "parameters": {"value": "0"}}
    source = catalog(SHOP, m.assertion(CHECK, STG, "amount", results=["FAILURE"], **failing))
    write(
        tmp_path,
        rows() | {"event.json": json.dumps(assertion_event(CHECK, STG, assertionResult="FAILURE"))},
    )
    with serve_catalog([source], tmp_path / "server") as served:

        def warrant(*arguments, home="on-call"):
            environment = {
                "DATAHUB_GMS_URL": served.url,
                "WARRANT_HOME": str(tmp_path / home),
                "WARRANT_PLANNER": "rules",
            }
            with PROCESSES.Pool(1) as pool:
                return pool.apply(workers.command, ([*arguments, "--json"], environment, tmp_path))

        status, contained = warrant("incident", "contain", "--event", "event.json")
        assert (status, contained["verdict"], warrant("approve", "last")[0]) == (1, "quarantine", 0)
        recover = [
            "incident",
            "recover",
            contained["run"],
            "--bad",
            "bad.csv",
            "--trusted",
            "trusted.csv",
            "--key",
            "id",
        ]
        assert warrant(*recover, "--repair", "clamp.sql")[1]["verdict"] == "rejected"
        m.write_catalog(
            Path(source),
            SHOP,
            m.assertion(CHECK, STG, "amount", results=["FAILURE", "SUCCESS"], **failing),
        )
        assert warrant(*recover, "--repair", "real.sql")[1]["verdict"] == "verified"
        status, released = warrant("approve", "last")
        applied = {write["kind"] for write in released["writes"] if write["state"] == "applied"}
        assert (status, {"tag_removal", "incident_resolution"} <= applied) == (0, True)
        assert "6172" not in json.dumps(released["writes"]) + Path(released["warrant"]).read_text()

        removal = pull_request(tmp_path / "shop", TESTED, {"tests/no_negatives.sql": None})
        status, checked = warrant(*removal, home="new")
        assert (status, replayed(checked)["verdict"]) == (1, "blocked")
        assert warrant("approve", replayed(checked)["run"], home="new")[1]["error"] is None
        [covered] = warrant("incident", "coverage", home="third")[1]["details"]["protections"]
        assert (covered["protects"], covered["last_replay"]) == ([MART], "blocked")

        bundled = warrant("explain", contained["run"], "--out", "bundle")[1]
        kinds = [
            record["kind"] for record in json.loads((tmp_path / "bundle/records.json").read_text())
        ]
        assert kinds == ["containment", "certificate", "prevention"]
        assert warrant("verify", bundled["warrant"])[1]["verdict"] == "valid"


@pytest.fixture
def after_an_incident(open_warrant, catalog, tmp_path, cli):
    def check(base, head, *, table=STG, column="amount", since=(), rule=None):
        source = catalog(SHOP)
        write(tmp_path, rows(column))
        warrant = open_warrant(source)
        contained = warrant.run(contain(table, column, rule or f"{column} >= 0"))
        run = warrant.approve(contained.run).run
        files = {"bad": "bad.csv", "trusted": "trusted.csv", "repairs": ["real.sql"]}
        warrant.approve(warrant.recover(run, key=["id"], **files).run)
        m.write_catalog(Path(source), SHOP, *since)
        return replayed(
            cli(*pull_request(tmp_path / "shop", base, head), "--catalog", source, "--json").json
        )

    return check


@pytest.mark.slow
@pytest.mark.parametrize(
    ("base", "head", "verdict"),
    [
        (TESTED, {"tests/no_negatives.sql": TEST.replace("< 0", "< -5")}, "blocked"),
        (TESTED, {"tests/no_negatives.sql": "{{ config(severity='warn') }}" + TEST}, "blocked"),
        (
            TESTED,
            {"models/mart.sql": "select sum(amount) as total from {{ source('app', 'raw') }}"},
            "blocked",
        ),
        (
            TESTED,
            {"tests/no_negatives.sql": "{{ config({'severity': 'warn'}) }}" + TEST},
            "blocked",
        ),
        (ranged(), ranged(config={"where": "id < 0"}), "blocked"),
        (ranged(), ranged(config={"where": "amount > -1"}), "blocked"),
        (ranged(), ranged(config={"fail_calc": "0"}), "blocked"),
        (ranged(), ranged(config={"error_if": ">1000"}), "blocked"),
        (FILTERED, {"models/stg.sql": SELECT}, "blocked"),
        (TESTED, {"tests/no_negatives.sql": None} | ranged(), "protected"),
        (FILTERED, {"models/stg.sql": f"{SELECT} where not amount < 0"}, "protected"),
        (
            TESTED,
            {"dbt_project.yml": "{name: shop, data_tests: {+severity: warn}}"},
            "revalidation_required",
        ),
        (
            {},
            {"models/mart.sql": "select avg(amount) as total from {{ ref('stg') }}"},
            "revalidation_required",
        ),
    ],
)
def test_only_what_really_stops_the_rows_counts(after_an_incident, base, head, verdict):
    result = after_an_incident(base, head, table=RAW if "models/mart.sql" in head and base else STG)
    assert result["verdict"] == verdict, result["findings"]
    assert bool(result["warrant"]) == (verdict == "protected")


def test_each_bound_of_a_range_is_protected(after_an_incident):
    result = after_an_incident(ranged(max_value=9000), ranged(), rule="amount between 0 and 9000")
    assert result["verdict"] == "blocked"


def test_an_incident_before_the_project_enters_at_its_source(after_an_incident):
    result = after_an_incident(FILTERED, {"models/stg.sql": SELECT}, table=APP, column="total")
    assert (result["verdict"], replay(Path(result["trace"])).verdict) == ("blocked", "blocked")


def test_a_new_reader_since_the_repair_needs_revalidation(after_an_incident):
    chart = m.chart("urn:li:chart:(looker,new)", fields=[(STG, "amount")])
    result = after_an_incident(TESTED, ranged(), since=[chart])
    assert (result["verdict"], "chart new" in result["findings"][0]["message"]) == (
        "revalidation_required",
        True,
    )
