"""Whatever fails, and wherever, a retry ends in the state of one clean run."""

import shutil
from collections import Counter
from itertools import count

import pytest

from agent_graph.config.settings import Settings
from agent_graph.datahub.connection import Connection
from agent_graph.datahub.tools import WRITE_TOOLS
from agent_graph.graph import build_graph
from agent_graph.local_catalog import serve_catalog
from agent_graph.runtime.service import Warrant
from guards.core.errors import UnavailableError
from tests.support import workers
from tests.support.approvals import DROP, NOW, TABLE, comparable, stored
from tests.support.processes import PROCESSES

PLANNED_BY_NOBODY = {"__start__", "__end__", "clarify", "model", "tool"}
DRAWN = build_graph(None).get_graph(xray=True).nodes
NODES = [name for node in DRAWN if (name := node.rpartition(":")[2]) not in PLANNED_BY_NOBODY]
SHARES = 2


@pytest.fixture
def home_for(tmp_path, catalog):
    source = catalog(TABLE)
    return lambda name: {
        "home": tmp_path / str(name),
        "catalog": [source],
        "now": NOW,
        "user": "a",
        "planner": "rules",
    }


def final_state(settings, report):
    assert report.decision_status == 0, report.message
    return comparable(stored(settings, {write.urn for write in report.writes}))


def clean_state(settings):
    with Warrant(Settings(**settings)) as warrant:
        return final_state(settings, warrant.approve(warrant.run(DROP).run))


def is_write(path_or_tool, *_):
    return path_or_tool in WRITE_TOOLS or "createIfNotExists" in path_or_tool


def break_call(patch, nth, *, after_it_took_effect):
    """Fail the nth call to GMS or the MCP server. Return a list that says whether it came."""
    calls, broken = count(), []

    def faulty(real):
        def call(self, *arguments, **options):
            # For a read, losing the reply is the same as failing.
            if (after_it_took_effect and not is_write(*arguments)) or next(calls) != nth:
                return real(self, *arguments, **options)
            broken.append(arguments[0])
            if after_it_took_effect:
                real(self, *arguments, **options)
            raise UnavailableError("the line dropped", code="catalog_unreachable")

        return call

    for name in ("send", "call_tool"):
        patch.setattr(Connection, name, faulty(getattr(Connection, name)))
    return broken


@pytest.mark.slow
@pytest.mark.parametrize("share", range(SHARES))
@pytest.mark.parametrize("reply_is_lost", [False, True], ids=["call fails", "reply is lost"])
def test_each_outside_call_in_turn(home_for, raises_incident, monkeypatch, reply_is_lost, share):
    monkeypatch.setattr("agent_graph.datahub.writer.INDEX_WAITS", ())
    expected = clean_state(home_for("clean"))
    for nth in count(share, SHARES):
        settings = home_for(nth)
        with Warrant(Settings(**settings)) as warrant:
            with monkeypatch.context() as patch:
                broken = break_call(patch, nth, after_it_took_effect=reply_is_lost)
                proposed = warrant.run(DROP)
                warrant.approve(proposed.run)
            if not broken:
                break
            run = proposed.run if proposed.writes else warrant.run(DROP).run
            assert final_state(settings, warrant.approve(run)) == expected, broken
    assert nth >= (10 if reply_is_lost else 50)


@pytest.mark.slow
@pytest.mark.parametrize("node", NODES)
def test_the_process_dies_after_each_node(home_for, node):
    settings = home_for("killed")
    process = PROCESSES.Process(target=workers.die_after, args=(node, settings, DROP))
    process.start()
    process.join()
    assert process.exitcode == 9
    with Warrant(Settings(**settings)) as warrant:
        if node not in ("approve", "write_back"):
            warrant.resume("last")
        report = warrant.approve("last")
    assert final_state(settings, report) == clean_state(home_for("clean"))


@pytest.mark.parametrize("homes", [1, 8], ids=["one run", "eight machines"])
def test_eight_racing_approvals_create_each_thing_once(home_for, raises_incident, tmp_path, homes):
    with serve_catalog(home_for("server")["catalog"], tmp_path / "server") as served:
        live = [home_for(n % homes) | {"catalog": [], "gms_url": served.url} for n in range(8)]
        with Warrant(Settings(**live[0])) as warrant:
            run = warrant.run(DROP).run
        for settings in live[1:homes]:
            shutil.copytree(live[0]["home"], settings["home"])
        barrier, results = PROCESSES.Barrier(8), PROCESSES.Queue()
        racers = [
            PROCESSES.Process(target=workers.approve_together, args=(each, run, barrier, results))
            for each in live
        ]
        for racer in racers:
            racer.start()
        writes = [write for _ in racers for write in results.get(timeout=120)]
        held = stored(live[0], {urn for _, urn, _ in writes})
    assert {state for *_, state in writes} == {"applied", "skipped"}
    creates = Counter(
        urn for kind, urn, state in writes if state == "applied" and "dataset" not in urn
    )
    assert list(creates.values()) == [1] * 7
    text = repr(held)
    assert (text.count("**Warrant**"), text.count("{'tag': 'urn:li:tag:Warrant-")) == (1, 1)
