"""`third/` is a folder as release e7cb440 left it, without its private key: ledger 2, trace 1."""

import shutil
from pathlib import Path

import pytest

ASKING, PENDING, LEASED, CONTAINED = "c1b47390dc", "dd879ace77", "e62ee9d2fc", "bfe5aaa10f"


@pytest.fixture(autouse=True)
def release(isolated, monkeypatch):
    shutil.unpack_archive(Path(__file__).with_name("third") / "workspace.tar.xz", filter="data")
    monkeypatch.setenv("WARRANT_NOW", "2026-12-26T10:00:00Z")
    monkeypatch.setenv("WARRANT_TRUSTED_KEYS", "signer.pem")
    monkeypatch.setenv("WARRANT_CATALOG", "demo")


@pytest.mark.parametrize("run", [PENDING, LEASED, CONTAINED])
def test_an_older_trace_is_judged_again_and_says_so(cli, run):
    replayed = cli("replay", f"home/traces/{run}.jsonl", "--json")
    assert (replayed.status, replayed.json["verdict"]) == (
        0,
        cli("show", run, "--json").json["verdict"],
    )
    assert "recorded evidence the same verdict" in " ".join(replayed.json["notes"])


def test_the_runs_that_waited_can_be_finished(cli):
    assert cli("resume", ASKING, "the shop one", "--json").json["outcome"] == "pass"
    approved = cli("approve", PENDING, "--json").json
    assert approved["approval"]["state"] == "approved"
    assert {write["state"] for write in approved["writes"]} <= {"applied", "skipped"}


def test_the_containment_can_be_undone(cli):
    assert cli("undo", CONTAINED, "--json").json["approval"]["state"] == "undone"


def test_the_records_verify_and_the_lease_holds(cli):
    assert cli("verify", "held").status == 0
    assert cli("verify", "totals.sql.lease.json").status == 0
    assert cli("lease", "verify", "--json").json["verdict"] == "valid"


def test_what_prune_keeps_can_still_be_finished(cli, monkeypatch):
    monkeypatch.setenv("WARRANT_NOW", "2026-12-26T23:00:00Z")
    pruned = cli("prune", "--older-than", "0", "--yes", "--json").json
    assert {ASKING, PENDING, CONTAINED} <= pruned["kept"].keys()
    assert cli("resume", ASKING, "the shop one").status == 0
    assert cli("approve", PENDING).status == 0
    assert cli("undo", CONTAINED).status == 0
