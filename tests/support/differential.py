"""Random readers and changes, each change made for real in an engine and judged by the walk."""

import random
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, field

import duckdb

from guards.core.changes import Change
from guards.core.policy import ImpactPolicy
from guards.impact import trace_impact
from tests.support.readers import TABLES, TYPES, VIEWS, Readers
from tests.support.snapshots import asset, snapshot, urn

NEW_NAMES = ["fresh", "status", "qty", "amt", "k", "cid", "tag", "n1", "n2", "p0", "t1"]
UNITS = ["day", "month", "year", "hour", "week", "quarter", "minute", "second"]
ROWS = 6


def random_change(draw):
    """Return the table, the statements that change it, and the arguments of `trace_impact`."""
    table = draw.choice(list(TABLES))
    names = TABLES[table]
    column, other = draw.sample(names, 2)
    new = draw.choice([name for name in NEW_NAMES if name not in names])
    alter = f"alter table shop.{table}"
    operation = draw.choice(["drop", "drop", "rename", "rename", "add", "add", "retype", "swap"])
    if operation == "swap":
        order = [{column: other, other: column}.get(name, name) for name in names]
        copy = f"create table shop.copy as select {', '.join(order)} from shop.{table}"
        script = [copy, f"drop table shop.{table}", f"alter table shop.copy rename to {table}"]
        return table, script, [], {"reorder": (names, order)}
    statement, column, to = {
        "drop": (f"drop column {column}", column, None),
        "rename": (f"rename column {column} to {new}", column, new),
        "add": (f"add column {new} int default 3", new, "int"),
        "retype": (f"alter column {column} type date using date '2020-01-01'", column, "date"),
    }[operation]
    change = Change(operation=operation, dataset=table, column=column, to=to)
    return table, [f"{alter} {statement}"], [column], {"change": change}


class Engine:
    def __init__(self, platform, connection, errors):
        self.platform, self.connection, self.errors = platform, connection, errors

    def fill(self, script=()):
        """Views are made afterwards, as dbt would make them again."""
        draw = random.Random(0)
        statements = ["drop schema if exists shop cascade", "create schema shop"]
        for table, names in TABLES.items():
            columns = ", ".join(f"{name} {TYPES.get(name, 'int')}" for name in names)
            cells = [[_cell(n, v) for v in draw.sample(range(ROWS + 2), ROWS)] for n in names]
            rows = ", ".join(f"({', '.join(row)})" for row in zip(*cells, strict=True))
            statements += [f"create table shop.{table} ({columns})"]
            statements += [f"insert into shop.{table} values {rows}"]
        views = [f"create view shop.{v} as select * from shop.{t}" for v, t in VIEWS.items()]
        for statement in (*statements, *script, *views):
            self.connection.execute(statement)

    def result(self, sql, wanted=None):
        """Return the names and the rows, or None if a view could not be made of it."""
        try:
            cursor = self.connection.execute(sql)
            names, rows = [each[0] for each in cursor.description], cursor.fetchall()
        except self.errors:
            return None
        wanted = wanted or names
        if len(set(names)) < len(names) or not set(wanted) <= set(names):
            return None
        return wanted, Counter(repr([row[names.index(n)] for n in wanted]) for row in rows)


def _cell(name, number):
    return {
        "doc": f"""'{{"items": {list(range(number))}, "name": "{"n" * number}"}}'""",
        "unit": f"'{UNITS[number]}'",
        "seen": f"'2024-0{number + 1}-1{number} 0{number}:00:00'",
    }.get(name, str(number))


@contextmanager
def duckdb_engine():
    with duckdb.connect(config={"threads": 1}) as connection:
        yield Engine("duckdb", connection, duckdb.Error)


@contextmanager
def postgres_engine(url):
    import psycopg

    with psycopg.connect(url, autocommit=True, prepare_threshold=None) as connection:
        connection.execute("set jit = off")
        yield Engine("postgres", connection, psycopg.Error)
        connection.execute("drop schema shop cascade")


@dataclass
class Tally:
    harmed: Counter = field(default_factory=Counter)
    unharmed: Counter = field(default_factory=Counter)
    false_clears: list = field(default_factory=list)
    needless: list = field(default_factory=list)

    @property
    def pairs(self):
        return self.harmed.total() + self.unharmed.total()


def compare(engine, pairs, seed, readers_a_round=60, changes_a_round=12):
    """A pair is a reader that runs, and a change to a table that it reads."""
    draw, tally = random.Random(seed), Tally()
    while tally.pairs < pairs:
        engine.fill()
        drawn = (Readers(draw).reader() for _ in range(readers_a_round))
        readers = [(sql, read, got) for sql, read in drawn if (got := engine.result(sql))]
        for _ in range(changes_a_round):
            table, script, columns, options = random_change(draw)
            chosen = [each for each in readers if table in each[1]][: pairs - tally.pairs]
            exposures = _judged(engine.platform, chosen, table, columns, options)
            engine.fill(script)
            for (sql, _, before), entry in zip(chosen, exposures, strict=True):
                is_harmed = engine.result(sql, before[0]) != before
                (tally.harmed if is_harmed else tally.unharmed)[entry.exposure] += 1
                if is_harmed == (entry.exposure == "clear"):
                    wrong = tally.false_clears if is_harmed else tally.needless
                    wrong.append((script[0], sql, entry.reason))
    return tally


def _judged(platform, readers, table, columns, options):
    def at(name):
        return urn(name, platform)

    stored = [asset(at(name), " ".join(names)) for name, names in TABLES.items()]
    stored += (
        asset(at(view), " ".join(TABLES[t]), inputs=[at(t)], sql=f"select * from shop.{t}")
        for view, t in VIEWS.items()
    )
    consumers = [
        asset(
            at(f"reader{number}"),
            " ".join(before[0]),
            inputs=[at(name) for name in (*TABLES, *VIEWS) if f"shop.{name} " in sql],
            sql=sql,
        )
        for number, (sql, _, before) in enumerate(readers)
    ]
    catalog = snapshot(*stored, *consumers)
    impact = trace_impact(catalog, at(table), columns, ImpactPolicy(), **options)
    entries = {entry.urn: entry for entry in impact.assets}
    return [entries[each.urn] for each in consumers]
