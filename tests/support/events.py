"""Signed events, the catalog that they are about, and real servers and workers to send them to."""

import json
import os
import socket
import sys
import time
from base64 import b64encode
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

import httpx
import pytest
from sqlalchemy import make_url
from standardwebhooks import Webhook

from guards.core.urns import dataset_urn
from tests.support import metadata as m
from tests.support.processes import run_warrant

SECRET = "whsec_" + b64encode(b"a secret for the tests alone").decode()
PRE_APPROVING = '[approval]\npre_approved = ["document", "incident", "tag", "tag_definition"]\n'
POSTGRES = os.getenv("WARRANT_TEST_DATABASE_URL")
needs_postgres = pytest.mark.skipif(not POSTGRES, reason="no PostgreSQL: see .ci/postgres")


def table(number):
    return dataset_urn("postgres", f"shop.table{number}")


def tables(count, *, chained=False):
    """Each table feeds a report of its own or, chained, the next table."""
    columns = {"id": "INT", "amount": "INT"}
    for number in range(count):
        reader = table(number + 1) if chained else dataset_urn("postgres", f"shop.report{number}")
        if number == 0 or not chained:
            yield m.dataset(table(number), columns)
        yield m.dataset(reader, columns, edges=[(table(number), name, name) for name in columns])


def event(number, **more):
    fields = {"format": 1, "dataset": table(number), "column": "amount", "rule": "amount >= 0"}
    return json.dumps(fields | more).encode()


def signed(event_id, body, *, secret=SECRET, at=None):
    """The arguments of a POST to /v1/events."""
    at = at or datetime.now(UTC)
    headers = {
        "webhook-id": event_id,
        "webhook-timestamp": str(int(at.timestamp())),
        "webhook-signature": Webhook(secret).sign(event_id, at, body),
    }
    return {"content": body, "headers": headers}


@contextmanager
def new_database():
    import psycopg

    name = f"warrant_{uuid4().hex}"
    with psycopg.connect(POSTGRES, autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name}")
        try:
            yield make_url(POSTGRES).set(database=name).render_as_string(hide_password=False)
        finally:
            server.execute(f"DROP DATABASE {name} WITH (FORCE)")


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never came about"
        time.sleep(0.2)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_healthy(url):
    with suppress(httpx.TransportError):
        return httpx.get(f"{url}/healthz").is_success


@contextmanager
def running(processes, arguments, environment, log):
    """Run `warrant` in a process of its own, which writes all its output to `log`."""
    process = processes.Process(target=_command, args=(arguments, environment, str(log)))
    process.start()
    try:
        yield process
    finally:
        process.kill()
        process.join()


def _command(arguments, environment, log):
    with Path(log).open("a", buffering=1) as sys.stdout:
        sys.stderr = sys.stdout
        run_warrant(arguments, environment, Path(log).parent)
