"""Each load script on its own engine. PostgreSQL's is in `jobs/test_fixtures_postgres.py`."""

import sqlite3

import duckdb
import pytest
import sqlglot
from sqlglot import exp

from agent_graph.adapters.fixture_files import check_rows, write_fixtures
from guards.core.snapshot import Snapshot
from guards.jobs.fixtures.judge import judge_fixtures
from tests.guards.builders.fixtures.shop import Database, specified, table
from tests.support.mariadb import needs_mariadb, started_mariadb

ODD = "it's a \\ back; -- slash"
COLUMNS = "id INT!; team INT!; boss INT; tag VARCHAR(40)!; born DATE; seen DATETIME; paid BOOLEAN"
DDL = """
CREATE TABLE teams (id INT PRIMARY KEY, picture BLOB, captain INT NOT NULL{captain});
CREATE TABLE people (
  id INT PRIMARY KEY, team INT NOT NULL, boss INT, tag VARCHAR(40) NOT NULL, born DATE,
  seen DATETIME, paid BOOLEAN,
  FOREIGN KEY (team) REFERENCES teams (id), FOREIGN KEY (boss) REFERENCES people (id)
);
"""
FOUND = "SELECT count(*), min(tag), max(tag) FROM people JOIN teams ON teams.id = team"


def script(folder, platform, *, is_cycle=True, rows=30):
    up = [("team", "teams", "id"), ("boss", "people", "id")]
    down = [("captain", "people", "id")] if is_cycle else []
    specification = specified(
        table("people", COLUMNS, platform=platform, key=["id"], refers=up),
        table(
            "teams",
            "id INT!; picture BLOB; captain INT!",
            platform=platform,
            key=["id"],
            refers=down,
        ),
        settings={"tables": {"people": {"rows": 30, "columns": {"tag": {"values": [ODD]}}}}},
        rows=rows,
    )
    [path] = (path for path in write_fixtures(specification, folder) if path.startswith("load/"))
    return (folder / path).read_text()


def test_sqlite_takes_a_cycle_with_its_keys_on(tmp_path):
    database = sqlite3.connect(":memory:")
    database.executescript(DDL.format(captain=" REFERENCES people (id)"))
    database.executescript(script(tmp_path, "sqlite", rows=2001))
    assert database.execute(FOUND).fetchall() == [(30, ODD, ODD)]
    assert database.execute("PRAGMA foreign_keys").fetchall() == [(1,)]


@pytest.mark.parametrize("rows", [30, 10_001])
def test_duckdb_takes_parents_first(tmp_path, rows):
    database = duckdb.connect()
    database.execute("CREATE SCHEMA shop; USE shop;" + DDL.format(captain=""))
    database.execute(script(tmp_path, "duckdb", is_cycle=False, rows=rows))
    assert database.execute(FOUND).fetchall() == [(30, ODD, ODD)]


@pytest.mark.slow
@needs_mariadb
def test_mariadb_takes_a_cycle(tmp_path):
    ddl = f"CREATE DATABASE copy; USE copy; {DDL.format(captain='')}"
    ddl += "ALTER TABLE teams ADD FOREIGN KEY (captain) REFERENCES people (id);\n"
    with started_mariadb() as ask:
        done = ask(f"{ddl}{script(tmp_path, 'mysql')}{FOUND}; SELECT @@foreign_key_checks")
    assert (done.stderr, done.stdout) == ("", f"30\t{ODD}\t{ODD}\n1\n")


@pytest.mark.parametrize(
    "platform", ["snowflake", "bigquery", "redshift", "databricks", "mssql", "oracle", "trino"]
)
def test_the_other_scripts_parse_and_keep_text_as_text(tmp_path, platform):
    text = script(tmp_path, platform)
    statements = sqlglot.parse(text, {"mssql": "tsql"}.get(platform, platform))
    assert {type(each) for each in statements} <= {exp.Transaction, exp.Insert, exp.Commit}
    texts = [node.name for each in statements for node in each.find_all(exp.Literal)]
    assert texts.count(ODD) == 30


def test_a_header_is_never_a_formula(tmp_path):
    specification = specified(table("t", {"=cmd": "INT", "+plus": "INT", "a-b": "INT"}))
    write_fixtures(specification, tmp_path)
    assert (tmp_path / "t.csv").read_text().startswith("'=cmd,'+plus,a-b\n")
    assert {check.state for check in check_rows(specification, tmp_path)} == {"pass"}


@pytest.mark.parametrize("setting", [{"values": ["calm"]}, {"type": "bool"}, {"null_rate": 1.0}])
def test_an_unknown_type_is_named_with_the_settings_that_settle_it(setting):
    def verdict(**columns):
        settings = {"tables": {"t": {"columns": columns}}}
        specification = specified(table("t", "id INT; mood feeling"), settings=settings)
        return judge_fixtures(specification, Snapshot({})).verdict

    assert verdict().label == "rejected"
    assert "`t.mood` has the type `feeling`" in verdict().findings[0].message
    assert verdict(mood=setting).label == "verified"


def test_bare_lists_of_codes_and_dates_written_as_one_word_are_understood():
    said = {"state": "1=Open, 2=Shut", "kind": "Kind of order. W = Work, S = Sale"}
    made = Database(
        table("t", "state SMALLINT!; kind CHAR(1)!; enddate DATE; startdate DATE", said=said)
    )
    assert made.column("SELECT DISTINCT state FROM t ORDER BY 1") == [1, 2]
    assert made.column("SELECT DISTINCT kind FROM t ORDER BY 1") == ["S", "W"]
    assert made.one("SELECT bool_and(enddate > startdate) FROM t")
