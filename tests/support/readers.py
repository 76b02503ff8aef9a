"""Random readers and changes, each change made for real in an engine and judged by the walk."""

import random
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count

import duckdb

from guards.core.changes import Change
from guards.core.policy import ImpactPolicy
from guards.impact import trace_impact
from tests.support.snapshots import asset, snapshot, urn

TABLES = {
    "a": ["id", "k", "amt", "note"],
    "b": ["id", "k", "qty", "state"],
    "c": ["cid", "status", "amt"],
    "e": ["id", "doc", "unit", "seen", "tag"],
}
VIEWS = {"va": "a", "vc": "c"}
TYPES = {"doc": "json", "unit": "text", "seen": "timestamp"}
NEW_NAMES = ["fresh", "status", "qty", "amt", "k", "cid", "tag", "n1", "n2", "p0", "t1"]
UNITS = ["day", "month", "year", "hour", "week", "quarter", "minute", "second"]
ROWS = 6


class Readers:
    """Each method gives SQL and its column names. What an engine refuses is thrown away later."""

    def __init__(self, draw):
        self.draw = draw

    def reader(self):
        self.ctes, self.read, self.numbers = [], set(), count(1)
        sql, _ = self.query(2)
        return f"with {', '.join(self.ctes)} {sql}" if self.ctes else sql, self.read

    def chance(self, odds):
        return self.draw.random() < odds

    def query(self, depth):
        if not self.chance(0.2):
            return self.select(depth)
        left, names = self.select(depth - 1)
        if self.chance(0.15):
            return f"({left}) union all select {', '.join(map(str, range(len(names))))}", names
        for _ in range(20):
            read, ctes = set(self.read), list(self.ctes)
            right, others = self.select(depth - 1)
            if len(others) == len(names):
                word = self.draw.choice(["union all"] * 4 + ["union", "except", "intersect"])
                return f"({left}) {word} ({right})", names
            self.read, self.ctes = read, ctes
        return left, names

    def source(self, depth):
        alias = f"t{next(self.numbers)}"
        if depth > 0 and self.chance(0.55):
            sql, names = self.query(depth - 1)
            labels, names = self.relabelled(names)
            if self.chance(0.5):
                return f"({sql}) {alias}{labels}", alias, names
            self.ctes.append(f"{alias}{labels} as ({sql})")
            return alias, alias, names
        table = self.draw.choice([*TABLES, *VIEWS, "a", "b", "e"])
        self.read.add(VIEWS.get(table, table))
        labels, names = self.relabelled(TABLES[VIEWS.get(table, table)], 0.05)
        return f"shop.{table} {alias}{labels}", alias, names

    def relabelled(self, names, odds=0.2):
        if not self.chance(odds):
            return "", names
        labels = [f"p{n}" for n in range(self.draw.randint(1, len(names)))]
        return f"({', '.join(labels)})", labels + names[len(labels) :]

    def column(self, sources, wanted=None):
        columns = [(alias, name) for alias, names in sources for name in names]
        fitting = [c for c in columns if (c[1] == wanted if wanted else c[1] not in TYPES)]
        alias, name = self.draw.choice(fitting or columns)
        is_unique = sum(other == name for _, other in columns) == 1
        return name if is_unique and self.chance(0.6) else f"{alias}.{name}"

    def json_or_date(self, sources):
        doc, unit, seen = (self.column(sources, name) for name in TYPES)
        return self.draw.choice(
            [
                f"json_array_length({doc} -> 'items')",
                f"length(coalesce({doc} ->> 'name', ''))",
                f"extract(day from date_trunc({unit}, {seen}))",
                f"date_part({unit}, {seen})",
                f"date_part('month', {seen})",
            ]
        )

    def value(self, sources):
        one, other = self.column(sources), self.column(sources)
        if any("doc" in names for _, names in sources) and self.chance(0.5):
            return self.json_or_date(sources)
        if self.chance(0.1):
            return self.correlated(sources, "(select max({}) from {} where {})")
        if self.chance(0.05):
            return f"length(cast(to_json({self.draw.choice(sources)[0]}) as text))"
        window = [f"sum({one}) over (partition by {other})", f"rank() over (order by {one})"]
        return self.draw.choice([one, f"{one} + {other}", f"coalesce({one}, 0)", *window])

    def correlated(self, outer, form):
        sql, alias, names = self.source(0)
        inner = [(alias, names)]
        condition = f"{self.column(inner)} <= {self.column(outer + inner)}"
        return form.format(self.column(inner), sql, condition)

    def joined(self, depth):
        sql, alias, names = self.source(depth)
        sources, starred = [(alias, names)], names
        if self.chance(0.08):
            lateral = self.correlated(sources, "lateral (select {} as n2 from {} where {}) l")
            return f"{sql}, {lateral}", [*sources, ("l", ["n2"])], [*names, "n2"]
        if self.chance(0.4):
            right, alias, others = self.source(depth - 1)
            shared = [name for name in names if name in others and name not in TYPES]
            word = self.draw.choice(["join", "join", "left join", "full join"])
            if shared and self.chance(0.25):
                sql += f" {word} {right} using ({shared[0]})"
                starred = names + [name for name in others if name != shared[0]]
            elif self.chance(0.12):
                sql += f" natural {word} {right}"
                starred = names + [name for name in others if name not in names]
            else:
                on = f"{sources[0][0]}.{self.draw.choice(names)} = {alias}.{others[0]}"
                sql, starred = f"{sql} {word} {right} on {on}", names + others
            sources.append((alias, others))
        return sql, sources, starred

    def select(self, depth):
        body, sources, starred = self.joined(depth)
        if any("doc" in names for _, names in sources) and self.chance(0.3):
            return f"select {self.json_or_date(sources)} as n1 from {body}", ["n1"]
        if self.chance(0.2):
            body += f" where {self.column(sources)} > 1"
        elif self.chance(0.15):
            forms = ["exists (select * from {1} where {2})", "2 in (select {} from {} where {})"]
            body += f" where {self.correlated(sources, self.draw.choice(forms))}"
        if self.chance(0.1):
            key = self.draw.choice(["1", "n1"])
            return (
                f"select {self.column(sources)} as n1, count(*) as n2 from {body} group by {key}",
                ["n1", "n2"],
            )
        if self.chance(0.45):
            alias, own = self.draw.choice(sources)
            is_whole = len(set(starred)) == len(starred) and self.chance(0.7)
            items, names = ("*", starred) if is_whole else (f"{alias}.*", own)
            if "n1" not in names and "n2" not in names and self.chance(0.15):
                items, names = f"{items}, 1 as n1, 2 as n2", [*names, "n1", "n2"]
        else:
            plain = {c.rpartition(".")[2]: c for c in (self.column(sources), self.column(sources))}
            if self.chance(0.6):
                plain["n1"] = f"{self.value(sources)} as n1"
                if self.chance(0.1):
                    plain["n2"] = "n1 + 1 as n2"
            items, names = ", ".join(plain.values()), list(plain)
        sql = f"select {'distinct ' if self.chance(0.08) else ''}{items} from {body}"
        # Only a stored table's values are all different, which makes a LIMIT repeatable.
        if (
            len(sources) == 1
            and body.startswith("shop.")
            and "n1" not in names
            and self.chance(0.2)
        ):
            sql += f" order by {self.draw.randint(1, len(names))} limit 3"
        return sql, names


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
