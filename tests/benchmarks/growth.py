"""At ten times the usual size, a reader takes about ten times the time and memory."""

import gc
import json
import time
import tracemalloc
from contextlib import chdir
from datetime import date
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from agent_graph.adapters.row_files import load_rows
from agent_graph.adapters.workflow_file import traceable
from agent_graph.config.policy_file import load_policy
from agent_graph.jobs.incident_events import read_event
from agent_graph.local_catalog import load_into
from guards.core.rules import Rule, apply_rules
from guards.core.urns import dataset_urn
from guards.probes.sandbox import open_unlocked
from guards.sql.reads import read_sql
from guards.sql.relations import KnownTable
from tests.benchmarks.measure import Result, medians, ratio
from tests.support.metadata import dataset, write_catalog

GOAL = 15


def urn(number):
    return dataset_urn("postgres", f"shop.table{number}")


def catalog(size):
    columns, homes = {f"c{number}": "INT" for number in range(10)}, count()
    path = write_catalog(Path(f"{size}.json"), *(dataset(urn(n), columns) for n in range(size)))

    def load():
        path.touch()  # Or it would not be parsed again.
        load_into(["local"], Path(f"home-{size}-{next(homes)}"), [path])

    return load


def rows(size):
    path = Path(f"{size}.csv")
    path.write_text("id;amount\n" + "".join(f"{n};{n},50\n" for n in range(size)))

    def load():
        with open_unlocked(memory_mib=1024) as connection:
            load_rows(connection, "bad", path, "", {"id": "INTEGER", "amount": "DECIMAL(12,2)"})
            return connection.sql("select sum(memory_usage_bytes) from duckdb_memory()").fetchall()[
                0
            ][0]

    return load


def event(size):
    path = Path(f"event-{size}.json")
    failures = [{"dataset": urn(n % 100), "column": "a", "rule": "a > 0"} for n in range(size)]
    path.write_text(json.dumps({"format": 1, "failures": failures}))
    return lambda: read_event(path)


def _query(sql, names):
    """Each text differs, since an analysis is remembered."""
    texts = (f"{sql} -- {number}" for number in count())
    return lambda: read_sql(next(texts), "postgres", lambda _: KnownTable(urn(0), names))


def wide_sql(size):
    names = [f"c{number}" for number in range(size)]
    return _query(f"select {', '.join(f'{name} + 1 as {name}_' for name in names)} from t", names)


def chained_sql(size):
    steps = (f"s{n + 1} as (select a + 1 as a, b from s{n} where b > 0)" for n in range(size))
    return _query(f"with {', '.join(steps)} select a from s{size}", ["a", "b"])


def waivers(size):
    path, entry = Path(f"{size}.toml"), 'rule = "key-column"\nreason = "r"\nexpires = 2030-01-01'
    path.write_text("".join(f'[[waivers]]\nsubject = "{urn(n)}"\n{entry}\n' for n in range(size)))
    rule = Rule("key-column", lambda _: ((urn(number), "") for number in range(size)))
    return lambda: apply_rules([rule], None, load_policy(path), date(2030, 1, 1))


def workflows(size):
    steps = "".join(f"  - {{name: s{n}, request: {{path: /a/{n}}}}}\n" for n in range(10))
    text = "workflows:\n" + "".join(f"- name: w{n}\n  steps:\n{steps}" for n in range(size))
    return lambda: traceable(text, "flows.yml")


USUAL = [
    (catalog, 100, "tables in a catalog file"),
    (rows, 20_000, "rows with decimal commas"),
    (event, 100, "failures in an event"),
    (wide_sql, 100, "columns in a query"),
    (chained_sql, 10, "CTEs in a query"),
    (waivers, 200, "waivers and findings"),
    (workflows, 20, "workflows"),
]


def peak(read):
    """Python's peak, and what DuckDB holds, which only it can say."""
    tracemalloc.start()
    try:
        held = read()
        return tracemalloc.get_traced_memory()[1] + (held if isinstance(held, int) else 0)
    finally:
        tracemalloc.stop()


def measure():
    with TemporaryDirectory() as folder, chdir(folder):
        for make, usual, what in USUAL:
            large, small = make(10 * usual), make(usual)
            small()
            gc.freeze()  # A full collection scans every imported module, whatever the input.
            name = f"{10 * usual:,} / {usual:,} {what}"
            times = medians(large, small, rounds=3, clock=time.process_time)
            yield ratio(f"{name}: time", *times, GOAL)
            most, least = peak(large) / 2**20, peak(small) / 2**20
            gc.unfreeze()
            yield Result(
                f"{name}: memory", most / least, GOAL, detail=f"{most:.1f} / {least:.1f} MiB"
            )
