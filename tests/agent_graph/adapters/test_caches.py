"""A cache only saves work: a run says the same whether it is fresh, stale, damaged or missing."""

import gc
import os
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from agent_graph.adapters import analysis_cache
from agent_graph.local_catalog import indexing, store
from agent_graph.local_catalog.index import Index
from agent_graph.runtime.replay import replay
from guards.core.urns import dataset_urn
from guards.sql import reads
from tests.support import metadata as m
from tests.support.runs import change, exposures, rules

ORDERS, VIEW = (dataset_urn("postgres", f"shop.{name}") for name in ("orders", "view"))
DROP = change(ORDERS, "note")


def shop(sql="select id from shop.orders"):
    orders = m.dataset(ORDERS, {"id": "INT", "note": "TEXT"})
    view = m.dataset(VIEW, {"id": "INT"}, upstreams=[ORDERS], sql=sql)
    return m.write_catalog(Path("shop.json").absolute(), orders, view)


@pytest.fixture
def work(monkeypatch, open_warrant):
    """Run the change as a new process would, and return its exposure and the work that it did."""
    done = []

    def counted(label, real):
        return lambda *arguments: done.append(label) or real(*arguments)

    monkeypatch.setattr(reads, "bind", counted("analysis", reads.bind))
    monkeypatch.setattr(indexing, "read_file", counted("index", indexing.read_file))

    def run(action=None):
        done.clear()
        reads._read.cache_clear()
        with open_warrant(Path("shop.json").absolute()) as warrant:
            report = action(warrant) if action else warrant.run(DROP)
        return exposures(report)[VIEW], set(done)

    return run


def test_the_second_run_parses_neither_the_catalog_nor_the_sql(work):
    shop()
    assert [work(), work()] == [("clear", {"analysis", "index"}), ("clear", set())]


def test_an_edited_reader_is_analysed_again(work):
    shop()
    work()
    shop("select id from shop.orders where note > ''")
    assert work() == ("exposed", {"analysis", "index"})


def test_another_version_trusts_nothing_that_this_one_kept(work, monkeypatch):
    shop()
    work()
    for module in (analysis_cache, indexing):
        monkeypatch.setattr(module, "code_version", lambda *_: "another")
    assert work() == ("clear", {"analysis", "index"})


@pytest.mark.parametrize("damage", [lambda x: x[: len(x) // 2], lambda x: x[::-1], lambda _: b""])
def test_a_damaged_file_is_made_again(work, damage):
    shop()
    work()
    for path in Path("home/cache").iterdir():
        path.write_bytes(damage(path.read_bytes()))
    assert [work(), work()] == [("clear", {"analysis", "index"}), ("clear", set())]


def test_no_entry_stands_in_for_another(work):
    shop()
    work()
    [path] = Path("home/cache").glob("sql-*")
    with closing(sqlite3.connect(path)) as connection, connection:
        keys, contents = zip(*connection.execute("select * from analysis"), strict=True)
        moved = zip(contents[1:] + contents[:1], keys, strict=True)
        connection.executemany("update analysis set content = ? where key = ?", moved)
    assert work() == ("clear", {"analysis"})


def test_a_replay_analyses_for_itself(work):
    shop()
    work()
    assert work(lambda warrant: replay(Path(warrant.show("last").trace))) == ("clear", {"analysis"})


def test_a_server_lets_go_of_a_file_s_earlier_versions(tmp_path):
    def indexes():
        gc.collect()
        return sum(type(each) is Index for each in gc.get_objects())

    with closing(store.Store([str(shop())], tmp_path)) as served:
        before = indexes()
        for number in range(3):
            shop(f"select {number}")
            with served.reading() as catalog:
                assert catalog.aspect(VIEW, "viewProperties")["viewLogic"] == f"select {number}"
        assert indexes() == before


def test_a_process_that_is_days_old_takes_a_fresh_file_for_fresh(open_warrant, monkeypatch):
    later = datetime.now(UTC) + timedelta(days=3)
    warrant = open_warrant(shop(), now=later)
    assert "stale-evidence" in rules(warrant.run(DROP))
    monkeypatch.setattr(store.time, "time_ns", lambda: int(later.timestamp() * 1e9))
    os.utime(shop(), (later.timestamp(), later.timestamp()))
    assert "stale-evidence" not in rules(warrant.run(DROP))
