"""The runner, and the row diff against counts worked out in Python."""

import os
import random
import sqlite3
from collections import Counter

import pytest

from agent_graph.executors.duckdb_executor import open_duckdb
from guards.probes import (
    Probe,
    QueryError,
    RowDiff,
    check_of,
    count_where,
    diff_by_unique_key,
    diff_rows,
    failing,
)


class Driver:
    """Any other engine, through its own driver."""

    def __init__(self, connection):
        self.connection = connection

    def execute(self, sql):
        cursor = self.connection.execute(sql)
        return cursor.fetchall() if cursor.description else []


@pytest.fixture
def executor():
    with open_duckdb(60) as opened:
        yield opened


@pytest.fixture(params=["duckdb", "sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def engine(request, executor):
    if request.param == "duckdb":
        yield executor
        return
    if request.param == "sqlite":
        connection = sqlite3.connect(":memory:")
    elif url := os.environ.get("WARRANT_TEST_DATABASE_URL"):
        connection = pytest.importorskip("psycopg").connect(url.replace("+psycopg", ""))
    else:
        pytest.skip("no PostgreSQL")
    yield Driver(connection)
    connection.close()


def expected_diff(before, after, *, has_key):
    lost, gained = Counter(before) - Counter(after), Counter(after) - Counter(before)
    was, stays = (Counter(row[0] if has_key else row for row in side) for side in (before, after))
    edited = {row[0] for row in lost} & {row[0] for row in gained}
    changed = {
        name: sum(len({row[n] for row in lost + gained if row[0] == key}) > 1 for key in edited)
        for n, name in ((1, "was"), (2, "K 0"))
    }
    return RowDiff(
        removed=lost.total(),
        added=gained.total(),
        keys_before=len(was),
        keys_removed=len(was.keys() - stays.keys()),
        keys_added=len(stays.keys() - was.keys()),
        repeated_before=len(before) - len(was),
        repeated_after=len(after) - len(stays),
        changed=changed if has_key else {},
    )


def test_the_diff_counts_null_and_repeated_keys_on_every_engine(engine):
    draw, columns = random.Random(1), ["a", "was", "K 0"]
    for table in ("one", "other"):
        engine.execute(f'CREATE TEMP TABLE {table} (a INT, was INT, "K 0" INT)')
    for _ in range(40):
        sides = [
            [tuple(draw.choices([None, 1, 2], k=3)) for _ in range(draw.randrange(7))]
            for _ in range(2)
        ]
        for table, rows in zip(("one", "other"), sides, strict=True):
            engine.execute(f"DELETE FROM {table}")
            for row in rows:
                engine.execute(f"INSERT INTO {table} VALUES {row}".replace("None", "NULL"))
        by_key = diff_rows(engine, "one", "other", columns, key=["a"])
        assert by_key == expected_diff(*sides, has_key=True)
        assert diff_by_unique_key(engine, "one", "other", columns, ["a"]) == by_key
        assert diff_rows(engine, "one", "other", columns) == expected_diff(*sides, has_key=False)
        surplus = len(sides[0]) - len(sides[1])
        assert diff_rows(engine, "one", "other", []).differing == abs(surplus)


def test_only_the_probes_that_do_not_hold_are_returned(executor):
    probes = {
        "rows": Probe("range(5)", expected=5),
        "none over 2": Probe("range(5)", count_where("range > 2")),
        "empty": Probe("range(0)"),
        "no value is not zero": Probe("range(0)", "sum(range)"),
    }
    assert failing(executor, probes) == {"none over 2": 2, "no value is not zero": None}


def test_a_probe_that_cannot_run_is_not_passed_and_hides_no_fault(executor):
    def faults(*tables):
        for table in tables:
            yield from failing(executor, {f"{table} has rows": Probe(table)})

    passed = check_of(executor, "x", faults("range(0)"), "fine")
    assert (passed.state, passed.engine) == ("pass", "DuckDB")
    unrun = check_of(executor, "x", faults("range(0)", "absent"), "fine")
    assert (unrun.state, unrun.detail[:27]) == ("not_run", "it cannot be run in DuckDB:")
    failed = check_of(executor, "x", faults("range(1)", "absent"), "fine")
    assert (failed.state, failed.detail) == ("fail", "range(1) has rows")


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("select sum(hash(range)) from range(1000000000000)", "time"),
        ("select from where", "statement"),
        ("select 'x'::int", "values"),
        ("select null::no_such_type", "unsupported"),
    ],
)
def test_a_failure_has_its_cause(sql, cause):
    with open_duckdb(0.2) as executor, pytest.raises(QueryError) as raised:
        executor.execute(sql)
    assert raised.value.cause == cause
