"""What runs store, and what is said when it cannot be read or written."""

import errno
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import Pool, event

from agent_graph.audit import recorder, trace
from tests.support.runs import change

DROP = change("orders", "coupon")


def test_a_reply_that_two_runs_got_is_stored_once(open_warrant, monkeypatch):
    monkeypatch.setattr(recorder, "_MOST_INLINE_BYTES", 200)
    warrant = open_warrant("demo")
    runs = [warrant.run(change("orders", column)).run for column in ("coupon", "order_total")]
    with closing(sqlite3.connect("home/ledger.db")) as connection:
        uses = connection.execute("select run, digest from evidence_use").fetchall()
    shared = set.intersection(*({key for run, key in uses if run == each} for each in runs))
    evidence = warrant.stored(runs[0]).evidence
    assert any(b"schemaMetadata" in evidence.get(key) for key in shared)


def test_a_long_trace_is_one_compressed_file_that_replays_anywhere(open_warrant, monkeypatch, cli):
    monkeypatch.setattr(trace, "_MOST_PLAIN_BYTES", 1000)
    report = open_warrant("demo").run(DROP)
    assert [path.name for path in Path("home/traces").iterdir()] == [f"{report.run}.jsonl.zst"]
    assert cli("replay", "last").status == 0
    moved = Path(report.trace).rename("handed-over")
    monkeypatch.setenv("WARRANT_HOME", "elsewhere")
    assert cli("replay", moved, "--json").json["verdict"] == "blocked"


@pytest.mark.parametrize("most_plain", [1000, 2**30], ids=["compressed", "plain"])
def test_a_cut_trace_is_called_cut(open_warrant, monkeypatch, cli, most_plain):
    monkeypatch.setattr(trace, "_MOST_PLAIN_BYTES", most_plain)
    path = Path(open_warrant("demo").run(DROP).trace)
    os.truncate(path, path.stat().st_size // 2)
    error = cli("replay", path, "--json").json["error"]["message"]
    assert (str(path) in error, "cut short" in error, "copy it again" in error) == (True,) * 3


@pytest.mark.parametrize("name", ["checkpoints.db", "ledger.db"])
def test_a_cut_database_is_named_with_the_remedy(open_warrant, cli, name):
    with open_warrant("demo") as warrant:
        warrant.run(DROP)
    os.truncate(f"home/{name}", 5000)
    done = cli("change", "drop", "orders", "coupon", "--catalog", "demo")
    assert (done.status, f"{name}`" in done.stderr, "restore it" in done.stderr) == (2, True, True)


def test_a_full_database_is_named_with_the_remedy(cli):
    def fill(connection, _):
        connection.execute("pragma max_page_count = 1")

    assert cli("runs").status == 0
    event.listen(Pool, "connect", fill)
    done = cli("change", "drop", "orders", "coupon", "--catalog", "demo")
    event.remove(Pool, "connect", fill)
    assert done.status == 2
    assert "ledger.db` (database or disk is full): free some disk space" in done.stderr


def test_a_trace_that_does_not_fit_is_named_with_the_remedy(monkeypatch, cli):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(Path, "replace", full)
    done = cli("change", "drop", "orders", "coupon", "--catalog", "demo")
    assert done.status == 2
    assert ".jsonl` (no space left on device): free some disk space" in done.stderr


def test_a_read_only_home_can_be_read(open_warrant, monkeypatch, cli):
    with open_warrant("demo") as warrant:
        run = warrant.run(DROP).run
    # Permissions do not bind root, as whom tests may run.
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)
    assert run in cli("runs").stdout
    assert cli("show", run, "--json").json["verdict"] == "blocked"
    done = cli("change", "drop", "orders", "coupon", "--catalog", "demo")
    assert (done.status, "ledger.db`" in done.stderr) == (2, True)
    assert "a folder that you can write to" in done.stderr
