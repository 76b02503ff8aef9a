"""A throw-away PostgreSQL database with the warehouse's schema and none of its rows.

It is on a server that is started for the purpose and listens on a private socket only, or on the
one in WARRANT_SCRATCH_URL. Either way the database is new, and is gone afterwards.
"""

import os
import re
import secrets
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Final

from sqlalchemy import URL

from agent_graph.executors.postgres_executor import (
    PostgresExecutor,
    client_access,
    connected,
    postgres_url,
)
from agent_graph.executors.warehouse import WAREHOUSE_SETTING
from guards.core.errors import InputError
from guards.probes import QueryError

SCRATCH_SETTING: Final = "WARRANT_SCRATCH_URL"
_SECONDS: Final = 600
_DEBIAN: Final = Path("/usr/lib/postgresql")
# A copy with any of these could reach another server.
_NOT_COPIED: Final = re.compile(
    r"\d+; \d+ \d+ (SERVER|USER MAPPING|FOREIGN |SUBSCRIPTION|PUBLICATION|EVENT TRIGGER)"
)


@dataclass
class ScratchPostgres(PostgresExecutor):
    url: URL

    def run_script(self, script: Path, folder: Path) -> None:
        """Run a file as a user would, with `psql` from that folder. Raises QueryError."""
        address, environment = client_access(self.url)
        options = ("--no-psqlrc", "--quiet", "--set", "ON_ERROR_STOP=1", "--dbname", address)
        finished = _run("psql", *options, "--file", script, cwd=folder, env=environment)
        if finished.returncode:
            raise QueryError(_complaint(finished), "values")


@contextmanager
def open_scratch(warehouse: str, server: str | None) -> Iterator[ScratchPostgres]:
    """Raises QueryError, with the cause `unsupported`, where no such database can be made.

    What the server cannot restore, such as an extension that it lacks, is left out. So a caller
    compares the tables that it cares about with the warehouse's.
    """
    source = postgres_url(warehouse, WAREHOUSE_SETTING)
    with (
        TemporaryDirectory() as folder,
        _named_server(server, source) if server else started_server() as home,
        _new_database(home) as url,
    ):
        _copy_schema(source, url, Path(folder))
        with connected(url, SCRATCH_SETTING, isolation_level="AUTOCOMMIT") as connection:
            scratch = ScratchPostgres(connection, "a throw-away PostgreSQL", url)
            scratch.execute(
                f"SET statement_timeout = '{_SECONDS}s'; SET TimeZone = 'UTC'; SET DateStyle = ISO"
            )
            yield scratch


@contextmanager
def started_server() -> Iterator[URL]:
    with TemporaryDirectory() as folder:
        owner: dict[str, Any] = {"cwd": folder, "env": {"LC_ALL": "C"}}
        if os.name == "posix" and os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            shutil.chown(folder, "nobody")
            owner |= {"user": "nobody", "extra_groups": []}
        cluster = ("--auth", "trust", "--username", "warrant", "--encoding", "UTF8", "--no-sync")
        _require("initdb", "--pgdata", "data", *cluster, **owner)
        options = f"-F -h '' -k '{folder}' -c jit=off -c max_locks_per_transaction=1024"
        try:
            _require("pg_ctl", "start", "-D", "data", "--log", "log", "-o", options, **owner)
            place = {"host": folder, "port": "5432"}
            yield URL.create("postgresql+psycopg", "warrant", database="postgres", query=place)
        finally:
            _run("pg_ctl", "stop", "-D", "data", "--mode", "immediate", **owner)


@contextmanager
def _named_server(address: str, warehouse: URL) -> Iterator[URL]:
    url = postgres_url(address, SCRATCH_SETTING)
    # Two addresses may spell one server, and no two servers start in the same microsecond.
    starts = set()
    for each, setting in ((url, SCRATCH_SETTING), (warehouse, WAREHOUSE_SETTING)):
        with connected(each, setting, postgresql_readonly=True) as connection:
            starts.add(connection.exec_driver_sql("SELECT pg_postmaster_start_time()").scalar())
    if len(starts) == 1:
        raise InputError(f"{SCRATCH_SETTING} is the warehouse's own server: name another one")
    yield url


@contextmanager
def _new_database(server: URL) -> Iterator[URL]:
    name = f"warrant_scratch_{secrets.token_hex(8)}"
    with connected(server, SCRATCH_SETTING, isolation_level="AUTOCOMMIT") as connection:
        executor = PostgresExecutor(connection, "PostgreSQL")
        executor.execute(f"CREATE DATABASE {name} TEMPLATE template0")
        try:
            yield server.set(database=name)
        finally:
            executor.execute(f"DROP DATABASE {name} WITH (FORCE)")


def _copy_schema(source: URL, target: URL, folder: Path) -> None:
    dump, listing = folder / "schema.dump", folder / "schema.list"
    address, environment = client_access(source)
    only = ("--schema-only", "--no-subscriptions", "--lock-wait-timeout", "10s", "--no-password")
    _require("pg_dump", *only, "-Fc", "--file", dump, "--dbname", address, env=environment)
    entries = _require("pg_restore", "--list", dump).splitlines()
    listing.write_text("\n".join(e for e in entries if not _NOT_COPIED.match(e)), encoding="utf-8")
    address, environment = client_access(target)
    bare = ("--no-owner", "--no-privileges", "--no-tablespaces", "--no-password")
    _run("pg_restore", *bare, "--use-list", listing, "--dbname", address, dump, env=environment)


def program_path(name: str) -> str | None:
    """Debian keeps the server's programs off the PATH."""
    versions = sorted(_DEBIAN.glob("[0-9]*/bin"), key=lambda path: -float(path.parent.name))
    return shutil.which(name) or shutil.which(name, path=os.pathsep.join(map(str, versions)))


def _run(name: str, *arguments: str | Path, **options: Any) -> subprocess.CompletedProcess[str]:
    program = program_path(name)
    if program is None:
        raise QueryError(f"`{name}` is not installed: put PostgreSQL on the PATH", "unsupported")
    try:
        return subprocess.run(
            [program, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_SECONDS,
            check=False,
            **options,
        )
    except subprocess.TimeoutExpired:
        raise QueryError(f"`{name}` did not finish in {_SECONDS} seconds", "time") from None
    except OSError as error:
        raise QueryError(f"`{name}` cannot be run: {error.strerror}", "unsupported") from None


def _require(name: str, *arguments: str | Path, **options: Any) -> str:
    finished = _run(name, *arguments, **options)
    if finished.returncode:
        raise QueryError(f"`{name}` failed: {_complaint(finished)}", "unsupported")
    return finished.stdout


def _complaint(finished: subprocess.CompletedProcess[str]) -> str:
    found = re.search(r"(?:ERROR|error): +(.*)", finished.stderr)
    return (found[1] if found else finished.stderr.strip().partition("\n")[0])[:300]
