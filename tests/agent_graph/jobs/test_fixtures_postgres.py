"""Fixtures that learn from a real PostgreSQL, and that load into it."""

import random
import subprocess
from pathlib import Path

import pytest

from agent_graph.adapters.fixture_files import check_rows, write_fixtures
from agent_graph.adapters.warehouse import STORED_TABLES, read_structure
from agent_graph.executors import scratch_postgres
from agent_graph.executors.scratch_postgres import program_path
from agent_graph.executors.warehouse import open_warehouse
from guards.builders.fixtures import specify
from guards.core.snapshot import Asset, Column, Snapshot
from guards.core.urns import dataset_urn
from guards.jobs.fixtures.judge import judge_fixtures
from guards.jobs.fixtures.proof.engines import unproved_checks
from guards.probes import QueryError
from tests.support.homes import files_holding
from tests.support.metadata import dataset
from tests.support.postgres import PASSWORD, databases, needs_postgres, run

pytestmark = [pytest.mark.slow, needs_postgres]

SHOP = """
CREATE TYPE mood AS ENUM ('new', 'it''s \\ odd', 'void');
CREATE DOMAIN yes AS boolean NOT NULL;
CREATE DOMAIN vintage AS int CHECK (VALUE BETWEEN 1901 AND 1950);
CREATE TABLE stores (id serial PRIMARY KEY, boss int NOT NULL UNIQUE, "Is Open" yes, made vintage);
CREATE TABLE staff (
  id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, store int NOT NULL REFERENCES stores,
  moods mood[] NOT NULL CHECK (cardinality(moods) > 0), shift tstzrange NOT NULL,
  twice int GENERATED ALWAYS AS (id * 2) STORED, is_head boolean NOT NULL,
  notes jsonb CHECK (jsonb_typeof(notes) = 'object'), EXCLUDE USING gist (shift WITH &&)
);
CREATE UNIQUE INDEX one_head ON staff (is_head) WHERE is_head;
ALTER TABLE stores ADD FOREIGN KEY (boss) REFERENCES staff;
CREATE TABLE sales (
  sold date NOT NULL, state mood NOT NULL, voided timestamp, store int, clerk int,
  CHECK ((state = 'void') = (voided IS NOT NULL)), CHECK (num_nonnulls(store, clerk) = 1)
) PARTITION BY RANGE (sold);
CREATE TABLE sales_a PARTITION OF sales FOR VALUES FROM ('2019-01-01') TO ('2019-02-01');
CREATE TABLE sales_b PARTITION OF sales FOR VALUES FROM ('2019-02-01') TO ('2019-03-01');
ALTER TABLE sales_a ADD FOREIGN KEY (clerk) REFERENCES staff;
CREATE VIEW voids AS SELECT * FROM sales WHERE state = 'void';
CREATE VIEW future AS SELECT * FROM sales WHERE sold > '2030-01-01';
"""


@pytest.fixture(scope="module")
def create():
    with databases() as made:
        yield made


@pytest.fixture
def ask(create, cli, catalog, monkeypatch):
    """Run the command for the first table, with a catalog that knows little more than names."""

    def asked(ddl, names, *options):
        address = create(ddl)
        monkeypatch.setenv("WARRANT_WAREHOUSE_URL", address)
        [(database,)] = run(address, "SELECT current_database()")
        urns = [dataset_urn("postgres", f"{database}.public.{name}") for name in names.split()]
        path = catalog(*(dataset(urn, {"id": "INT"}) for urn in urns))
        return address, cli("fixtures", urns[0], "--catalog", path, "--json", *options).json

    return asked


def load(address, folder):
    command = [program_path("psql"), "-qXv", "ON_ERROR_STOP=1", address, "-f", "load/postgres.sql"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def checks_of(report):
    return {check["name"]: (check["state"], check["detail"]) for check in report["checks"]}


def test_the_rows_keep_the_databases_rules_load_and_replay_without_it(ask, cli, monkeypatch):
    address, report = ask(SHOP, "sales staff stores")
    assert report["verdict"] == "verified", report
    state, detail = checks_of(report)["load into PostgreSQL"]
    assert state == "pass"
    assert detail.endswith("1 of 2 views came out empty: future")
    assert run(address, "SELECT count(*) FROM stores") == [(0,)]

    assert load(address, "fixtures").stderr == ""
    spread = "SELECT count(*), count(DISTINCT tableoid), count(DISTINCT state) FROM sales"
    assert run(address, spread) == [(25, 2, 3)]
    for name in ("stores", "staff"):
        moved = f"SELECT nextval(pg_get_serial_sequence('{name}', 'id')) - max(id) FROM {name}"
        assert run(address, moved) == [(1,)]
    assert "duplicate key" in load(address, "fixtures").stderr
    assert run(address, "SELECT count(*) FROM sales") == [(25,)]

    assert files_holding(".", PASSWORD) == []
    monkeypatch.delenv("WARRANT_WAREHOUSE_URL")
    assert cli("replay", report["trace"]).status == 0


def test_a_check_that_is_not_understood_is_named_and_a_setting_settles_it(ask, monkeypatch):
    ddl = "CREATE TABLE coins (id int NOT NULL CONSTRAINT sevens CHECK (id % 7 = 0))"
    _, report = ask(ddl, "coins", "--rows", 3)
    assert report["verdict"] == "rejected"
    assert '"sevens"' in checks_of(report)["load into PostgreSQL"][1]

    Path("sevens.toml").write_text("tables.coins.columns.id.values = [7, 14, 21]")
    options = ("--rows", 3, "--settings", "sevens.toml")
    assert ask(ddl, "coins", *options)[1]["verdict"] == "verified"

    monkeypatch.setattr(scratch_postgres, "program_path", lambda name: None)
    _, report = ask(ddl, "coins", *options)
    assert (report["verdict"], checks_of(report)["load into PostgreSQL"][0]) == (
        "rejected",
        "not_run",
    )
    Path("sevens.toml").write_text("tables.coins.unchecked = ['sevens']")
    _, report = ask(ddl, "coins", *options)
    assert report["verdict"] == "verified"
    assert "sevens" in checks_of(report)["other catalog rules"][1]


def test_a_table_with_room_for_one_row_gets_one(ask):
    ddl = "CREATE TABLE locks (id char(1) PRIMARY KEY CHECK (id = 'X'));"
    ddl += "CREATE TABLE turns (id char(1) UNIQUE NOT NULL REFERENCES locks)"
    _, report = ask(ddl, "turns locks")
    assert checks_of(report)["load into PostgreSQL"][0] == "pass"
    assert Path("fixtures/turns.csv").read_text() == "id\nX\n"


def test_a_named_scratch_server_is_left_clean_and_is_never_the_warehouses(ask, create, monkeypatch):
    ddl = "CREATE TABLE coins (id int)"
    with databases() as elsewhere:
        server = elsewhere("SELECT 1")
        monkeypatch.setenv("WARRANT_SCRATCH_URL", server)
        assert checks_of(ask(ddl, "coins")[1])["load into PostgreSQL"][0] == "pass"
        assert run(server, "SELECT 1 FROM pg_database WHERE datname LIKE 'warrant%'") == []
    monkeypatch.setenv("WARRANT_SCRATCH_URL", create("SELECT 1"))
    assert "the warehouse's own server" in ask(ddl, "coins")[1]["message"]


def test_an_unreachable_database_is_an_error(cli, catalog, monkeypatch, tmp_path):
    monkeypatch.setenv("WARRANT_WAREHOUSE_URL", f"postgresql://me:{PASSWORD}@/shop?host={tmp_path}")
    urn = dataset_urn("postgres", "shop.public.coins")
    finished = cli("fixtures", urn, "--catalog", catalog(dataset(urn, {"id": "INT"})), "--json")
    assert finished.json["outcome"] == "error"
    assert "cannot reach the database in WARRANT_WAREHOUSE_URL" in finished.json["message"]
    assert PASSWORD not in finished.stdout + finished.stderr


def test_the_connection_cannot_write_or_linger_though_its_role_could(create):
    address = create("CREATE TABLE coins (id serial)")
    with open_warehouse(address, 0.3) as warehouse:
        for sql in (
            "INSERT INTO coins DEFAULT VALUES",
            "SET TRANSACTION READ WRITE",
            "DROP TABLE coins",
            "SELECT nextval('coins_id_seq')",
        ):
            with pytest.raises(QueryError, match=r"read-only|read-write"):
                warehouse.execute(sql)
        with pytest.raises(QueryError) as stopped:
            warehouse.execute("SELECT pg_sleep(5)")
        assert stopped.value.cause == "time"
        assert warehouse.describe("coins") == [("id", "integer", True)]


NUMBERS = ("smallint", "int", "bigint", "numeric(6,2)", "numeric", "real", "vintage")
TIMES = ("date", "timestamp", "timestamptz")
TEXTS = ("text", "varchar(12)", "char(8)")
OTHERS = (
    "boolean", "uuid", "json", "jsonb", "xml", "bytea", "inet", "cidr", "macaddr", "macaddr8",
    "interval", "time", "money", "timetz", "int4range", "numrange", "daterange", "tsrange",
    "tstzmultirange", "tsvector", "bit(5)", "varbit", "point", "mood", "mood[]", "int[]", "text[]",
    "uuid[]", "date[]", "jsonb[]", "yes", "interval day to second",
)  # fmt: skip
NAMES = (
    "amount", "price", "email", "status", "start_date", "end_date", "total", "quantity", "city",
    "code", "note", "a", "b",
)  # fmt: skip


def random_table(dice, number):
    kinds = {
        name: dice.choice(dice.choice((NUMBERS, TIMES, TEXTS, OTHERS, OTHERS)))
        for name in dice.sample(NAMES, dice.randint(3, 8))
    }
    required = dice.sample(sorted(kinds), 2)
    parts = [f"{n} {kind}{' NOT NULL' if n in required else ''}" for n, kind in kinds.items()]
    numbers, times, texts = (
        [name for name, kind in kinds.items() if kind in family]
        for family in (NUMBERS, TIMES, TEXTS)
    )
    one, other = dice.sample(sorted(kinds), 2)
    rules = [f"CHECK ({one} IS NULL OR {other} IS NOT NULL)"]
    rules += (f"CHECK ({name} > {dice.randint(-5, 1900)})" for name in numbers)
    rules += (f"CHECK ({name} < '2021-03-04')" for name in times)
    for name in texts:
        forms = ("{} IN ('x', 'it''s')", "length({}) >= 4", "{} ~ '^[A-Z]+$'", "{} <> ''")
        rules.append(f"CHECK ({dice.choice(forms).format(name)})")
    for names in (each for each in (numbers, times) if len(each) > 1):
        rules.append(f"CHECK ({names[0]} {dice.choice(['<', '<=', '>', '<>'])} {names[1]})")
    if sortable := numbers + times + texts:
        rules += (f"UNIQUE ({dice.choice(sortable)}{more})" for more in ("", ", parent"))
    parent = f"parent int {dice.choice(['', 'NOT NULL'])}"
    parts += [parent, *dice.sample(rules, min(len(rules), 3))]
    return f"CREATE TABLE t{number} (id serial PRIMARY KEY, {', '.join(parts)});"


def test_on_random_schemas_whatever_is_verified_loads(create, tmp_path):
    """The verdict is the one given where no throw-away database could be started."""
    verified, seeds = 0, range(40)
    address = create("SELECT 1")
    for seed in seeds:
        dice = random.Random(seed)
        ddl = (
            f"CREATE SCHEMA s{seed}; SET search_path = s{seed};" + SHOP.partition("CREATE TABLE")[0]
        )
        ddl += "\n".join(random_table(dice, number) for number in range(3))
        for number in range(3):
            ddl += (
                f"ALTER TABLE t{number} ADD FOREIGN KEY (parent) REFERENCES t{dice.randrange(3)};"
            )
        run(address, ddl)
        urns = [dataset_urn("postgres", f"s{seed}.t{number}") for number in range(3)]
        with open_warehouse(address, 30) as warehouse:
            stored = STORED_TABLES.validate_python(read_structure(warehouse, urns))
        snapshot = Snapshot(
            {u: Asset(u, platform="postgres", columns=(Column("id"),)) for u in urns}
        )
        specification = specify(snapshot, urns, seed=seed, stored=stored)
        if judge_fixtures(specification, snapshot).verdict.label != "verified":
            continue
        folder = tmp_path / str(seed)
        folder.mkdir()
        write_fixtures(specification, folder)
        checks = [*check_rows(specification, folder), *unproved_checks(specification, [])]
        if all(check.state == "pass" for check in checks):
            verified += 1
            assert load(address, folder).stderr == "", ddl
    print(f"{verified} of {len(seeds)} were verified")
    assert verified >= 0.7 * len(seeds)  # Or refusing everything would pass.


def test_a_large_table_is_copied_from_its_file(ask):
    ddl = 'CREATE TABLE coins (id int GENERATED ALWAYS AS IDENTITY, "=sum" text)'
    _, report = ask(ddl, "coins", "--rows", 10_001)
    assert checks_of(report)["load into PostgreSQL"][0] == "pass"
    assert Path("fixtures/load/postgres.sql").stat().st_size < 3000
