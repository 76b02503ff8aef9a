import json
import shutil
import socket
from pathlib import Path
from xml.etree import ElementTree

import httpx
import pytest
from filelock import FileLock

from agent_graph.adapters import dbt_compile
from agent_graph.adapters.output import write_texts
from agent_graph.config.settings import Settings
from agent_graph.datahub.transport import GmsTransport
from agent_graph.runtime.request import Request
from agent_graph.runtime.service import Warrant
from agent_graph.views.gate import exit_status
from guards.core.errors import UnavailableError
from guards.core.urns import dataset_urn, name_of
from tests.support import metadata
from tests.support.dbt_shop import build_shop, commit_all, git, new_repository
from tests.support.faults import failing, intercepted
from tests.support.runs import check

RENAME = ("stg_orders", "note, day", "note as remark, day")
FIX = ("notes", "id, note", "id, remark as note")


@pytest.fixture(scope="session")
def built(tmp_path_factory, worker_id):
    top = tmp_path_factory.getbasetemp()
    home = (top if worker_id == "master" else top.parent) / "dbt-shop"
    with FileLock(home.with_suffix(".lock")):
        if not home.exists():
            build_shop(home)
    return home


@pytest.fixture(scope="module")
def warrant(built, tmp_path_factory):
    manifest = str(built / "target" / "manifest.json")
    home = tmp_path_factory.mktemp("home")
    with Warrant(Settings(home=home, catalog=(manifest,), planner="rules")) as opened:
        yield opened


@pytest.fixture
def shop(built, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(built / "shop", tmp_path / "shop"))
    monkeypatch.setenv("WARRANT_CATALOG", str(built / "target" / "manifest.json"))
    return tmp_path / "shop"


def edit(*edits):
    for name, old, new in edits:
        path = Path(name if "/" in name else f"models/{name}.sql")
        assert old in path.read_text()
        path.unlink() if new is None else path.write_text(path.read_text().replace(old, new))


def judged(report):
    return [
        (r.outcome, r.details.get("change"), (r.plan or {}).get("column")) for r in report.results
    ]


def broken(report):
    findings = (finding for result in report.results for finding in result.findings)
    return {name_of(f.subject).split(".")[-1] for f in findings if f.rule == "breaking-lineage"}


SCENARIOS = {
    "rename": ([RENAME], 1, [("block", "rename", "note")], {"notes", "all_notes"}),
    "drop": (
        [("stg_orders", "note, day", "day")],
        1,
        [("block", "drop", "note")],
        {"notes", "all_notes"},
    ),
    "drop of an unread column": (
        [("stg_orders", ", day", "")],
        0,
        [("pass", "drop", "day")],
        set(),
    ),
    "retype in a CTE": (
        [("stg_orders", "decimal(10, 2)", "text")],
        1,
        [("block", "retype", "amount")],
        {"fct_revenue"},
    ),
    "one number for another": (
        [("stg_orders", "decimal(10, 2)", "integer")],
        3,
        [("review", "retype", "amount")],
        set(),
    ),
    "retype that is only handed on": (
        [("stg_orders", "note, day", "cast(note as blob) as note, day")],
        3,
        [("review", "retype", "note")],
        set(),
    ),
    "retype that a star takes into a CTE and nothing uses": (
        [("stg_orders", "note, day", "note, cast(day as text) as day")],
        0,
        [("pass", "retype", "day")],
        set(),
    ),
    "widening": (
        [("stg_orders", "varchar(20)", "varchar(40)")],
        0,
        [("pass", "retype", "status")],
        set(),
    ),
    "narrowing": (
        [("stg_orders", "varchar(20)", "varchar(10)")],
        3,
        [("review", "retype", "status")],
        set(),
    ),
    "deleted model": ([("notes", "", None)], 1, [("block", "delete", None)], {"all_notes"}),
    "deleted with its reader": (
        [("notes", "", None), ("all_notes", "", None)],
        3,
        [("review", "delete", None), ("pass", "delete", None)],
        set(),
    ),
    "rename with its consumer fixed": ([RENAME, FIX], 0, [("pass", "rename", "note")], set()),
    "consumer edited but not fixed": (
        [RENAME, ("notes", "id, note", "id, note, 1 as one")],
        1,
        [("block", "rename", "note")],
        {"notes", "all_notes"},
    ),
    "drop in an ephemeral model": (
        [("paid", "id, amount", "id")],
        1,
        [("block", "drop", "amount")],
        {"fct_revenue"},
    ),
    "changed filter": ([("paid", "'paid'", "'sent'")], 3, [("review", "logic", None)], set()),
    "reformat": ([("stg_orders", "select * from typed", "SELECT t.*\nFROM typed t")], 0, [], set()),
    "unparsable": ([("notes", "select", "select select")], 1, [("block", None, None)], set()),
}


@pytest.mark.parametrize(("edits", "status", "results", "hurt"), SCENARIOS.values(), ids=SCENARIOS)
def test_a_committed_change(shop, warrant, edits, status, results, hurt):
    edit(*edits)
    commit_all(shop)
    report = check(warrant, shop, "main")
    assert (report.exit_status, judged(report), broken(report)) == (status, results, hurt)


def test_the_command_reports_everywhere_and_disturbs_nothing(shop, cli, tmp_path, monkeypatch):
    def state():
        return {path: path.read_bytes() for path in shop.rglob("*") if path.is_file()}

    edit(RENAME)
    before = state()
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary.md"))
    done = cli("check", "--json", "--github", "--junit", tmp_path / "junit.xml", "--comment", 1)

    assert (done.status, done.json["verdict"], state()) == (1, "blocked", before)
    assert "::error file=models/stg_orders.sql,line=5,title=" in done.stderr
    assert "comment was not posted" in done.json["notes"][0]
    assert (tmp_path / "summary.md").read_text().startswith("### Warrant: blocked")
    assert ElementTree.parse(tmp_path / "junit.xml").find("testsuite").get("failures") == "1"
    assert cli("replay", done.json["results"][0]["trace"]).status == 0
    shown = cli("check", "--fail-on", "never", "--github")
    _, stop, verdict, *_, resume = shown.stdout.splitlines()
    assert (shown.status, verdict.split()[0]) == (0, "BLOCKED")
    assert stop == f"::stop-commands::{resume.strip(':')}"


@pytest.mark.parametrize("fail_on", ["block", "review", "never"])
def test_an_unreachable_catalog_is_an_error_whatever_fail_on_says(shop, cli, monkeypatch, fail_on):
    monkeypatch.delenv("WARRANT_CATALOG")
    monkeypatch.setattr("time.sleep", lambda _: None)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("DATAHUB_GMS_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        done = cli("check", "--fail-on", fail_on, "--json", "--junit", "../junit.xml")
    assert (done.status, done.json["outcome"]) == (2, "error")
    assert ElementTree.parse("../junit.xml").find("testsuite").get("errors") == "1"


@pytest.mark.parametrize("failing_in", ["jobs.check.from_git", "runtime.service.Warrant.run"])
@pytest.mark.parametrize("before", [0, 270], ids=["whole", "cut short"])
def test_an_unforeseen_error_shows_no_secret(shop, cli, monkeypatch, failing_in, before):
    def quoting(*_):
        raise RuntimeError("x" * before + "planted-" * 5)

    monkeypatch.setenv("GITHUB_TOKEN", "planted-" * 5)
    monkeypatch.setattr(f"agent_graph.{failing_in}", quoting)
    done = cli("check", "--json", "--junit", "../junit.xml")
    assert (done.status, done.json["error"]["code"]) == (2, "internal")
    assert "planted" not in done.stdout + Path("../junit.xml").read_text()


def test_an_outage_in_the_middle_of_a_run_is_an_error_too(shop, warrant, monkeypatch):
    def without_graphql(transport, path, *rest, **named):
        if path == "/api/graphql":
            raise UnavailableError("DataHub did not answer")
        return send(transport, path, *rest, **named)

    send = GmsTransport.send
    monkeypatch.setattr(GmsTransport, "send", without_graphql)
    edit(("stg_orders", ", day", ""))
    report = check(warrant, shop, "main")
    assert (report.exit_status, judged(report)[-1]) == (2, ("review", "drop", "day"))


@pytest.mark.parametrize("operation", ["ScrollLineage", "Neighbours", "Assertions"])
@pytest.mark.parametrize(
    "reply", [httpx.Response(200, json={"errors": [{"message": "timed out"}]}), httpx.Response(501)]
)
def test_a_failed_read_is_an_error_whatever_fail_on_says(shop, warrant, operation, reply):
    edit(("stg_orders", ", day", ""))
    with intercepted(failing(operation, reply)):
        report = check(warrant, shop, "main")
    assert (exit_status(report, "never"), report.error["code"]) == (2, "catalog_failed")


@pytest.mark.parametrize(
    "test",
    [
        {"tests/dated.sql": "select 1 from {{ ref('stg_orders') }} where day is null"},
        {
            "models/schema.yml": "models: [{name: stg_orders, columns: "
            "[{name: day, data_tests: [unique]}]}]"
        },
    ],
)
def test_a_dbt_test_left_on_a_dropped_column_blocks(shop, warrant, test):
    write_texts(shop, test)
    edit(("stg_orders", ", day", ""))
    report = check(warrant, shop, "main")
    [finding] = (f for each in report.results for f in each.findings if f.rule == "named-in-dbt")
    assert (report.outcome, finding.message.split(":")[:2]) == ("block", [*test, "1"])


def test_a_new_schema_is_a_lost_table_that_ref_follows(shop, warrant):
    edit(("notes", "select", "{{ config(schema='archive') }} select"))
    (result,) = check(warrant, shop, "main").results
    assert (result.outcome, result.details["change"]) == ("pass", "delete")
    assert result.message.startswith("The model stays")


def test_a_lease_cannot_be_deleted_quietly(shop, warrant):
    write_texts(shop, {"models/notes.sql.lease.json": "{}"})
    commit_all(shop)
    Path("models/notes.sql.lease.json").unlink()
    (result,) = check(warrant, shop, "HEAD").results
    assert (result.outcome, result.details["path"]) == ("review", "models/notes.sql")


def test_a_lease_is_verified_although_its_file_did_not_change(shop, cli, catalog, built):
    assert cli("lease", "take", "models/notes.sql").status == 0
    assert cli("check", "--json").json["results"][0]["verdict"] == "valid"
    steward = catalog(metadata.common(dataset_urn("dbt", "wh.main.stg_orders"), deprecated="gone"))
    done = cli("check", "--catalog", built / "target", "--catalog", steward)
    assert (done.status, "UNSAFE TO MERGE" in done.stdout) == (1, True)


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["--base", "nowhere"], "fetch it"),
        (["--rename", "note"], "MODEL.OLD=NEW"),
        (["--rename", "notes.a=b"], "correct --rename"),
        (["--base-manifest", "dbt_project.yml"], "not a dbt manifest"),
        (["--project-dir", "missing"], "check the path"),
    ],
)
def test_bad_input_names_its_remedy(shop, cli, arguments, remedy):
    done = cli("check", "--json", *arguments)
    assert done.status == 2
    assert remedy in done.json["error"]["message"]


def test_what_main_gained_after_the_branch_left_it_is_not_a_change(shop, warrant):
    git(shop, "switch", "--quiet", "main")
    edit(("notes", "id, note", "id, note, day"))
    commit_all(shop)
    git(shop, "switch", "--quiet", "feature")
    assert check(warrant, shop / "models", None).results == ()


@pytest.mark.slow
def test_real_dbt_renders_a_consumer_that_uses_a_macro(shop, warrant):
    edit(("stg_rates", "cents", "cents as minor"), ("rates", "'cents'", "'minor'"))
    write_texts(shop, {"models/asks.sql": "{% do run_query('from elsewhere') %} select 1 as a"})
    report = check(warrant, shop, "main")
    assert judged(report) == [("review", None, None), ("pass", "rename", "cents")]
    assert report.results[0].details["path"] == "models/asks.sql"
    assert report.results[1].details["fixed"] == [dataset_urn("dbt", "wh.main.rates")]


def test_without_dbt_a_changed_macro_is_a_gap(shop, warrant, monkeypatch):
    monkeypatch.setattr(dbt_compile, "has_dbt", lambda: False)
    edit(("macros/units.sql", "100", "1000"))
    assert judged(check(warrant, shop, "main")) == [("review", None, None)]


def test_manifests_compare_and_the_catalog_may_describe_the_head(built, cli, tmp_path):
    manifest = json.loads((built / "target" / "manifest.json").read_text())
    rates = manifest["nodes"]["model.shop.rates"]
    for code in ("raw_code", "compiled_code"):
        rates[code] = rates[code].replace("as rate", "as factor")
    (tmp_path / "head.json").write_text(json.dumps(manifest))
    sides = "--base-manifest", built / "target" / "manifest.json", "--head-manifest", "head.json"
    done = cli("check", "--json", "--catalog", "head.json", *sides)
    (result,) = done.json["results"]
    assert (done.status, result["plan"]["to"], result["gaps"]) == (3, "factor", [])
    assert result["impact"][-1]["owners"] == ["cfo@example.com"]


@pytest.mark.parametrize(("divisor", "results"), [("100", []), ("10", [("review", None, None)])])
def test_an_uncompiled_manifest_is_a_gap_only_if_a_macro_changed(built, warrant, divisor, results):
    manifest = json.loads((built / "target" / "manifest.json").read_text())
    del manifest["nodes"]["model.shop.rates"]["compiled_code"]
    macro = manifest["macros"]["macro.shop.units"]
    macro["macro_sql"] = macro["macro_sql"].replace("100", divisor)
    Path("head.json").write_text(json.dumps(manifest))
    manifests = {
        "base_manifest": str(built / "target" / "manifest.json"),
        "head_manifest": "head.json",
    }
    assert judged(check(warrant, ".", **manifests)) == results


def test_a_reader_outside_the_project_is_found_through_star(shop, built, catalog, open_warrant):
    twin = dataset_urn("duckdb", "wh.main.all_notes")
    export = metadata.dataset(
        dataset_urn("s3", "export"), {"n": "TEXT"}, edges=[(twin, "note", "n")]
    )
    warrant = open_warrant(built / "target", catalog(export))
    edit(("notes", "id, note", "id"))
    report = check(warrant, shop, "main")
    assert judged(report) == [("block", "drop", "note"), ("pass", "drop", "note")]
    assert (broken(report), report.results[0].details["path"]) == ({"export"}, "models/notes.sql")


def test_a_model_that_the_catalog_lacks_is_never_a_pass(shop, open_warrant):
    edit(("all_notes", "*", "id"))
    report = check(open_warrant("local"), shop, "main")
    assert judged(report) == [("review", "drop", "note")]
    assert "is not in the catalog" in report.gaps[0].message


def test_columns_of_one_model_share_their_reads(shop, warrant, monkeypatch):
    sent, send = [], GmsTransport.send
    monkeypatch.setattr(GmsTransport, "send", lambda *a, **k: sent.append(a) or send(*a, **k))
    counts = []
    for dropped in (", day", ", note"):
        edit(("stg_orders", dropped, ""))
        sent.clear()
        counts.append((len(check(warrant, shop, "main").results), len(sent)))
    assert counts == [(1, len(sent)), (2, len(sent))]


def test_a_migration_is_judged_with_no_dbt_project(tmp_path, open_warrant):
    folder = tmp_path / "service"
    new_repository(folder, {"db/1.sql": "alter table shop.orders drop column status;"})
    write_texts(folder, {"db/2.sql": "alter table shop.orders drop coupon, drop gift_message;"})
    report = check(open_warrant("demo"), folder, "main")
    assert judged(report) == [("block", "drop", "coupon"), ("pass", "drop", "gift_message")]


def test_a_source_that_a_migration_alters_is_fixed_by_its_models(
    shop, built, catalog, open_warrant
):
    table = metadata.dataset(dataset_urn("duckdb", "wh.app.users"), {"mail": "TEXT"}, owners=["a"])
    warrant = open_warrant(built / "target", catalog(table))
    project = {
        "models/app.yml": "sources: [{name: app, tables: [{name: users}]}]",
        "models/users.sql": "select mail from {{ source('app', 'users') }}",
    }
    write_texts(shop, project)
    commit_all(shop)
    write_texts(shop, {"db/1.sql": "alter table app.users rename column mail to email"})
    assert broken(check(warrant, shop, "HEAD")) == {"users"}
    edit(("users", "mail", "email as mail"))
    assert judged(check(warrant, shop, "HEAD")) == [("pass", "rename", "mail")]


def test_a_lost_column_is_not_taken_for_one_of_an_unknown_table(shop, warrant):
    sql = "select day from {{ ref('stg_orders') }} o join other.table_ t on t.id = o.id"
    write_texts(shop, {"models/joined.sql": sql})
    edit(("stg_orders", ", day", ""))
    assert broken(check(warrant, shop, "main")) == {"joined"}


def test_a_manifest_serves_as_a_catalog(warrant):
    assert "data-team" in warrant.run(Request(goal="who owns stg_orders?")).message
    report = warrant.run(Request(goal="can I drop note from stg_orders?"))
    assert {finding.rule for finding in report.findings} == {"breaking-lineage", "sensitive-data"}
