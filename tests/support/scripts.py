"""Runs a package's scripts on PostgreSQL as a DBA would, with plain `psql -f`."""

import json
import re
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import psycopg

from agent_graph.executors.postgres_executor import PostgresExecutor, connected, postgres_url
from agent_graph.executors.scratch_postgres import program_path
from guards.jobs.change.proof.postgres.outline import outline_of

SQUAWK = shutil.which("squawk", path=Path(sys.executable).parent) or shutil.which("squawk")
# Each of these is the change that was asked for, or its reverse.
STATING_THE_CHANGE = {
    "ban-drop-column",
    "ban-drop-not-null",
    "prefer-bigint-over-int",
    "prefer-text-field",
    "renaming-column",
}
_STATEMENT = re.compile(r"(?:\$warrant\$.*?\$warrant\$|--[^\n]*|'[^']*'|[^;])*;", re.DOTALL)


def psql(address, script):
    """Return the error, or "" if the script ran to its end."""
    command = [program_path("psql"), "-qX", address, "-f", "-"]
    done = subprocess.run(command, input=script, capture_output=True, text=True)
    assert bool(done.returncode) == ("ERROR" in done.stderr), done.stderr
    return done.stderr if done.returncode else ""


def stages(folder):
    """Return the scripts' texts: those of the way forward, and those of the way back."""
    forward = sorted(Path(folder).glob("[123]_*/*.sql"))
    views = sorted(Path(folder).glob("rollback/undo_migrate/*.sql"))
    ends = [Path(folder, "rollback", f"undo_{stage}.sql") for stage in ("contract", "expand")]
    back = [ends[0], *views, ends[1]]
    return [path.read_text() for path in forward], [path.read_text() for path in back]


def broken_versions(script):
    """Yield the script with each statement in turn replaced by one that fails."""
    opening, stop, body = script.partition("\\set ON_ERROR_STOP on\n")
    statements = _STATEMENT.findall(body)
    for number, statement in enumerate(statements):
        if not re.search(r"^SET [^\n]*\Z", statement, re.MULTILINE):
            parts = [*statements[:number], "\nSELECT 1 / 0;", *statements[number + 1 :]]
            yield opening + stop + "".join(parts)


def outline(address):
    with connected(postgres_url(address, "the address"), "the address") as connection:
        return outline_of(PostgresExecutor(connection, "PostgreSQL"))


def squawk_warnings(scripts):
    rules = []
    for script in scripts:
        done = subprocess.run([SQUAWK, "--reporter", "json"], input=script.encode(), stdout=-1)
        rules += [each["rule_name"] for each in json.loads(done.stdout)]
    return rules


@contextmanager
def writing(address, *inserts):
    """Run each insert over and over meanwhile. Give the list of the keys that they return."""
    keys, errors, stop = [], [], threading.Event()

    def write():
        # A prepared statement fails once the type of what it returns has changed.
        with psycopg.connect(address, autocommit=True, prepare_threshold=None) as connection:
            while True:
                try:
                    keys.extend(connection.execute(each).fetchone()[0] for each in inserts)
                except psycopg.Error as error:
                    errors.append(str(error))
                if stop.wait(0.003):
                    return

    thread = threading.Thread(target=write)
    thread.start()
    try:
        yield keys
    finally:
        stop.set()
        thread.join()
    assert errors == []
