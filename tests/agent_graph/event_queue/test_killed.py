"""Real servers and workers, killed in the middle of a run."""

import json
import os
import signal
from collections import Counter
from contextlib import ExitStack
from itertools import count

import httpx
import pytest

from agent_graph.datahub.paging import Pages
from agent_graph.local_catalog import serve_catalog
from tests.support import events as e
from tests.support.processes import PROCESSES

EVENTS = 200


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def settings(stack, catalog, tmp_path):
    """Every process reads one catalog over HTTP, as it would a live one."""
    served = stack.enter_context(serve_catalog([catalog(*e.tables(EVENTS))], tmp_path / "catalog"))
    (tmp_path / "policy.toml").write_text(e.PRE_APPROVING)
    return {
        "DATAHUB_GMS_URL": served.url,
        "WARRANT_POLICY": tmp_path / "policy.toml",
        "WARRANT_EVENT_SECRET": e.SECRET,
    }


@pytest.fixture
def start(stack, settings, tmp_path):
    numbers = count()

    def started(*arguments, home):
        environment = settings | {"WARRANT_HOME": tmp_path / home}
        log = tmp_path / f"{next(numbers)}.log"
        return stack.enter_context(e.running(PROCESSES, arguments, environment, log))

    return started


def send(url, numbers):
    e.until(lambda: e.is_healthy(url))
    with httpx.Client(base_url=url, timeout=60) as client:
        replies = [client.post("/v1/events", **e.signed(f"e{n}", e.event(n))) for n in numbers]
    assert {reply.status_code for reply in replies} == {202}
    return [reply.json()["run"] for reply in replies]


def kill_mid_run(process, queue):
    """Return the runs that it was at. It is stopped first, so that the answer holds."""

    def caught():
        os.kill(process.pid, signal.SIGSTOP)
        held = [
            each["run"]
            for each in queue.listing(EVENTS, "running")["events"]
            if each["stages"][-1]["name"] == "judged"
            and each["stages"][1]["detail"].endswith(f":{process.pid}")
        ]
        os.kill(process.pid, signal.SIGKILL if held else signal.SIGCONT)
        return held

    return e.until(caught)


def assert_each_handled_once(warrant, runs, cut_off):
    queue = warrant.event_queue()
    e.until(lambda: sum(map(queue.listing(1)["counts"].get, ("done", "dead"))) == EVENTS, 600)
    events = {each["run"]: each for each in queue.listing(EVENTS + 1)["events"]}
    assert sorted(events) == sorted(runs) == sorted(run.id for run in warrant.runs(EVENTS + 1))
    for run, event in events.items():
        stages = Counter(stage["name"] for stage in event["stages"])
        assert (event["state"], event["approval"]) == ("done", "approved"), event
        assert (stages["started"], stages["finished"]) == (1, 1), event
        assert stages["resumed"] or run not in cut_off, event
    urns = [e.table(number) for number in range(EVENTS)]
    with warrant.reading() as context:
        incidents = Pages(context.gms).dataset_lists("incidents", urns)
    assert [len(incidents[urn]) for urn in urns] == [1] * EVENTS
    return events


@pytest.mark.slow
@e.needs_postgres
def test_three_workers_on_postgres_lose_nothing_when_one_is_killed(
    stack, settings, start, open_warrant, tmp_path
):
    database = settings["WARRANT_DATABASE_URL"] = stack.enter_context(e.new_database())
    port = e.free_port()
    start("serve", "--port", port, "--no-worker", home="server")
    workers = [start("worker", home=f"machine-{number}") for number in range(3)]
    warrant = open_warrant(gms_url=settings["DATAHUB_GMS_URL"], database_url=database)

    runs = send(f"http://127.0.0.1:{port}", range(EVENTS))
    cut_off = kill_mid_run(workers[0], warrant.event_queue())
    assert send(f"http://127.0.0.1:{port}", range(EVENTS)) == runs

    events = assert_each_handled_once(warrant, runs, cut_off)
    places = {each["stages"][1]["detail"].rpartition(":")[2] for each in events.values()}
    assert places == {str(worker.pid) for worker in workers}
    assert not list(tmp_path.glob("machine-*/*.db"))
    lines = [json.loads(line) for line in (tmp_path / "2.log").read_text().splitlines()]
    assert {"event started", "event finished"} <= {line["event"] for line in lines}
    workers[1].terminate()
    workers[1].join(60)
    assert workers[1].exitcode == 0


@pytest.mark.slow
def test_a_server_on_sqlite_loses_nothing_when_it_is_killed_and_restarted(
    settings, start, open_warrant
):
    port = e.free_port()
    server = start("serve", "--port", port, home="home")
    runs = send(f"http://127.0.0.1:{port}", range(EVENTS))
    warrant = open_warrant(gms_url=settings["DATAHUB_GMS_URL"])
    cut_off = kill_mid_run(server, warrant.event_queue())
    server.join()

    start("serve", "--port", port, home="home")
    assert send(f"http://127.0.0.1:{port}", range(EVENTS)) == runs
    assert_each_handled_once(warrant, runs, cut_off)
