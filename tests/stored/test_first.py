"""What a release stored must open in every later one. Add samples here, and never change one.

`first/` was written by the first release, on the demo catalog: every format in it is version 1.
Its home holds an approved containment, a lease, a change that awaits approval and an open question.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlmodel import SQLModel

from agent_graph.adapters.workflow_file import parse_workflows
from agent_graph.audit.ledger import Ledger
from agent_graph.audit.migrations.versions import format_2
from agent_graph.audit.tables import LEDGER_FORMAT
from agent_graph.config.policy_file import load_policy

SAMPLES = Path(__file__).parent
CONTAINED, LEASED, PENDING, ASKING = "b532ce95bf", "cde650cc07", "c1a91529bb", "9b231b54a5"


@pytest.fixture(autouse=True)
def first_release(isolated, tmp_path, monkeypatch):
    shutil.copytree(SAMPLES / "first", tmp_path, dirs_exist_ok=True)
    shutil.unpack_archive("home.tar.xz", filter="data")
    monkeypatch.setenv("WARRANT_NOW", "2026-12-25T10:00:00Z")
    monkeypatch.setenv("WARRANT_TRUSTED_KEYS", "signer.pem")
    monkeypatch.setenv("WARRANT_CATALOG", "demo")


def ledger_format():
    with closing(sqlite3.connect("home/ledger.db")) as ledger:
        return ledger.execute("select version from format").fetchall()


def test_the_ledger_is_migrated_to_exactly_today_s_tables():
    with closing(Ledger(Path("home"))) as ledger, ledger.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), SQLModel.metadata) == []
    assert ledger_format() == [(LEDGER_FORMAT,)]


def test_a_migration_that_is_cut_off_changes_nothing(monkeypatch):
    create_table = format_2.op.create_table

    def all_but_the_last(name, *columns):
        if name == "stage":
            raise KeyboardInterrupt
        create_table(name, *columns)

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patched.setattr(format_2.op, "create_table", all_but_the_last)
        Ledger(Path("home"))
    assert ledger_format() == [(1,)]
    test_the_ledger_is_migrated_to_exactly_today_s_tables()


def test_every_run_is_listed_shown_and_replayed(cli):
    listed = cli("runs", "--json").json["runs"]
    assert [run["run"] for run in listed] == [ASKING, PENDING, LEASED, CONTAINED]
    for run in listed:
        assert cli("show", run["run"], "--json").json["verdict"] == run["verdict"]
        assert cli("replay", f"home/traces/{run['run']}.jsonl").status == 0
    assert "order_total" in cli("explain", CONTAINED).stdout


def test_checkpoints_go_on_from_where_they_wait(cli):
    assert cli("resume", ASKING, "the shop one", "--json").json["outcome"] == "pass"
    assert {each["state"] for each in cli("undo", CONTAINED, "--json").json["writes"]} == {
        "applied"
    }
    assert {each["state"] for each in cli("approve", PENDING, "--json").json["writes"]} == {
        "applied"
    }


@pytest.mark.parametrize(
    "file", ["held/warrant.json", "held/manifest.json", "totals.sql.lease.json"]
)
def test_signed_records_and_manifests_verify(cli, file):
    assert cli("verify", file).status == 0


def test_the_lease_holds(cli):
    assert cli("lease", "verify", "--json").json["verdict"] == "valid"


def test_the_event_gives_the_same_hold_plan_and_the_catalog_has_its_writes(cli):
    report = cli("incident", "contain", "--event", "event.json", "--out", "again", "--json").json
    before, now = (json.loads(Path(out, "hold_plan.json").read_text()) for out in ("held", "again"))
    assert before.items() <= now.items()
    writes = cli("approve", report["run"], "--json").json["writes"]
    assert {each["state"] for each in writes if each["kind"] in ("tag", "incident")} == {"skipped"}


def test_the_policy_and_the_workflows_are_read():
    assert load_policy(Path("policy.toml")).approval.expires_after_hours == 48
    (workflow,) = parse_workflows(Path("workflows.yml").read_text(), "workflows.yml").workflows
    assert [step.name for step in workflow.steps] == ["pay", "read"]


def test_its_hold_is_listed(cli):
    [hold] = cli("holds", "--json").json["holds"]
    report = cli("show", CONTAINED, "--json").json
    tagged = {write["urn"] for write in report["writes"] if write["kind"] == "tag"}
    assert (hold["run"], set(hold["quarantined"]), hold["unmarked"]) == (CONTAINED, tagged, [])
    assert cli("holds", hold["quarantined"][0]).status == 1


def test_its_hold_is_released_by_a_proved_repair(cli):
    Path("policy.toml").write_text("[incident]\nrerun_assertions = false")
    Path("bad.csv").write_text("order_id,order_total\n1,-5\n")
    Path("good.csv").write_text("order_id,order_total\n1,5\n")
    Path("fix.sql").write_text("select * from trusted")
    files = ("--bad", "bad.csv", "--trusted", "good.csv", "--repair", "fix.sql")
    policy = ("--policy", "policy.toml")
    assert cli("show", CONTAINED, "--json").json["hold"]["state"] == "held"
    assert cli("incident", "recover", CONTAINED, *files, "--key", "order_id", *policy).status == 0
    assert cli("approve", "last", *policy).status == 0
    assert cli("holds", "--json").json["answer"] == "not_held"
    assert cli("show", CONTAINED, "--json").json["hold"]["state"] == "released"
