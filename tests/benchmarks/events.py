"""Accepting an event against a bare route, and what one and two workers get through."""

import sqlite3
import time
from contextlib import ExitStack, closing
from functools import partial
from http.client import HTTPConnection
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import uvicorn
from anyio import to_thread
from fastapi import FastAPI, Request

from agent_graph import Warrant
from agent_graph.config.settings import Settings
from tests.benchmarks.measure import Result, medians
from tests.support import events as e
from tests.support.metadata import write_catalog
from tests.support.processes import PROCESSES

REQUESTS, EVENTS = 50, 100
_ids = count()


def measure():
    for name in ("SQLite", "PostgreSQL") if e.POSTGRES else ("SQLite",):
        yield _accepting(name)
        for workers in (1, 2):
            yield _throughput(name, workers)


def _accepting(name):
    with ExitStack() as stack:
        folder, settings, port = _server(stack, name)
        bare_port, database = e.free_port(), settings.get("WARRANT_DATABASE_URL")
        bare = PROCESSES.Process(target=_bare_server, args=(bare_port, folder, database))
        bare.start()
        stack.callback(bare.kill)
        e.until(lambda: e.is_healthy(f"http://127.0.0.1:{bare_port}"))
        senders = [partial(_send, each, [0] * REQUESTS) for each in (port, bare_port)]
        ours, theirs = (1000 * each / REQUESTS for each in medians(*senders, rounds=31))
    detail = f"{ours:.2f} ms / {theirs:.2f} ms"
    return Result(f"accepting an event / a bare insert, {name}", ours / theirs, 3, detail=detail)


def _throughput(name, workers):
    """Each event is judged on the embedded catalog, and then waits for a person."""
    with ExitStack() as stack:
        folder, settings, port = _server(stack, name)
        for number in range(workers):
            stack.enter_context(
                e.running(PROCESSES, ["worker"], settings, folder / f"{number}.log")
            )
        watching = Settings(home=folder, database_url=settings.get("WARRANT_DATABASE_URL"))
        queue = stack.enter_context(Warrant(watching)).event_queue()
        for done in (EVENTS, 2 * EVENTS):  # The first round warms the workers.
            started = time.perf_counter()
            _send(port, range(EVENTS))
            e.until(lambda: queue.listing(1)["counts"]["done"] == done, 600)  # noqa: B023
        seconds = time.perf_counter() - started
    return Result(f"events a second, {workers} of `warrant worker`, {name}", EVENTS / seconds)


def _server(stack, name):
    folder, port = Path(stack.enter_context(TemporaryDirectory())), e.free_port()
    settings = {
        "WARRANT_HOME": folder,
        "WARRANT_CATALOG": write_catalog(folder / "catalog.json", *e.tables(EVENTS)),
        "WARRANT_EVENT_SECRET": e.SECRET,
    }
    if name == "PostgreSQL":
        settings["WARRANT_DATABASE_URL"] = stack.enter_context(e.new_database())
    arguments = ["serve", "--port", port, "--no-worker"]
    stack.enter_context(e.running(PROCESSES, arguments, settings, folder / "serve.log"))
    e.until(lambda: e.is_healthy(f"http://127.0.0.1:{port}"))
    return folder, settings, port


def _send(port, tables):
    """With the standard library's client, whose own cost hides least."""
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        for number in tables:
            request = e.signed(f"event-{next(_ids)}", e.event(number))
            connection.request("POST", "/v1/events", request["content"], request["headers"])
            reply = connection.getresponse()
            assert reply.status == 202, reply.read()
            reply.read()


def _bare_server(port, folder, database):
    """The driver alone, on one open connection, and as durable as the ledger."""
    if database:
        import psycopg

        connection, insert = psycopg.connect(database), "INSERT INTO bare VALUES (%s, %s)"
    else:
        connection = sqlite3.connect(folder / "bare.db", check_same_thread=False)
        insert = "INSERT INTO bare VALUES (?, ?)"
        connection.execute("PRAGMA journal_mode=WAL")
    connection.execute("CREATE TABLE bare (id TEXT PRIMARY KEY, body TEXT)")
    app = FastAPI()

    def store(*row):
        connection.execute(insert, row)
        connection.commit()

    @app.post("/v1/events", status_code=202)
    async def receive(request: Request):
        await to_thread.run_sync(
            store, request.headers["webhook-id"], (await request.body()).decode()
        )
        return {"run": "0"}

    app.get("/healthz")(lambda: "ok")
    uvicorn.run(app, port=port, log_level="warning")
