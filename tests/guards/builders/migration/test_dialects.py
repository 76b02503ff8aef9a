"""The scripts of the other engines: on MariaDB, SQLite and DuckDB, and by the vendors' rules."""

import shutil
import subprocess
from dataclasses import replace

import duckdb
import pytest

from agent_graph.executors.duckdb_executor import open_duckdb
from guards.builders.migration.sample.trials import trial_of
from tests.guards.builders.migration.packages import USERS, built, drafted, table, view
from tests.support.mariadb import needs_mariadb, started_mariadb

ROWS = """
CREATE TABLE users (id INT NOT NULL PRIMARY KEY, email VARCHAR(80), city VARCHAR(40));
INSERT INTO users VALUES (1, 'a@b', 'Oslo'), (2, NULL, 'Rome');
"""
CHANGES = [{}, {"operation": "drop"}, {"operation": "retype", "to": "VARCHAR(99)"}]


def users_on(platform, name="users", email="VARCHAR(80)", **rest):
    users = table(name, platform, id="INT NOT NULL", email=email, city="VARCHAR(40)")
    return replace(users, primary_key=("id",), **rest)


def try_each_change(ask, users):
    """`ask` runs a script, and returns its output and whether it stopped."""
    for change in CHANGES:
        draft = drafted(users, **change)
        stages, new = draft.route.stages, draft.migration.new
        assert ask(f"DROP TABLE IF EXISTS users; {ROWS}") == ("", False)
        assert ask(stages.expand) == ("", False)
        if new:
            ask("UPDATE users SET email = 'A@b' WHERE id = 1;")
            assert ask(stages.contract)[1]
            assert ask("SELECT email FROM users WHERE id = 1;") == ("A@b", False)
            ask("UPDATE users SET email = 'a@b' WHERE id = 1;")
        else:
            ask("CREATE TABLE users_before_drop_email (id INT);")
            assert ask(stages.contract)[1]
            assert ask("SELECT count(email) FROM users;") == ("1", False)
            ask("DROP TABLE users_before_drop_email;")
        assert ask(stages.contract) == ("", False)
        assert ask("SELECT email FROM users;")[1]
        if new:
            assert ask(stages.undo_expand)[1]
            assert ask(f"SELECT count({new}) FROM users;") == ("1", False)
        assert [ask(stages.undo_contract), ask(stages.undo_expand)] == [("", False)] * 2
        assert ask("SELECT email FROM users WHERE email IS NOT NULL;") == ("a@b", False)


def outcome(done):
    return done.stdout.strip(), bool(done.returncode)


@pytest.mark.slow
@needs_mariadb
def test_mariadb_runs_the_scripts_in_a_database_of_another_name():
    with started_mariadb() as ask:
        ask("CREATE DATABASE copy")
        users = users_on("mysql", email="VARCHAR(80) COLLATE utf8mb4_general_ci")
        try_each_change(lambda sql: outcome(ask(f"USE copy;\n{sql}")), users)
        assert "utf8mb4_general_ci" in ask("SHOW FULL COLUMNS FROM copy.users LIKE 'email'").stdout


@pytest.mark.skipif(not shutil.which("sqlite3"), reason="SQLite's shell is not installed")
def test_sqlites_shell_runs_the_scripts():
    def ask(sql):
        return outcome(subprocess.run(["sqlite3", "db"], input=sql, capture_output=True, text=True))

    try_each_change(ask, users_on("sqlite"))


def test_duckdb_runs_the_scripts():
    def ask(sql):
        with duckdb.connect("shop.duckdb") as database:
            try:
                found = database.execute(sql.replace(".bail on", "")).fetchall()
            except duckdb.Error:
                return "", True
        return (str(found[0][0]) if found and sql.startswith("SELECT") else ""), False

    try_each_change(ask, users_on("duckdb", "main.users"))


def test_sql_server_fills_in_a_batch_of_its_own_and_keeps_the_collation():
    users = users_on("mssql", email='NVARCHAR(80) COLLATE "Latin1_General_CS_AS"')
    package = built(users, to="it's")
    expand = package.files["1_expand/users.sql"]
    assert "ADD [it's] NVARCHAR(80) COLLATE Latin1_General_CS_AS;" in expand
    assert "EXEC (N'UPDATE shop.users SET [it''s] = email');" in expand
    assert set(package.states().values()) == {"pass"}


@pytest.mark.parametrize(
    ("platform", "stop"),
    [
        ("bigquery", "ASSERT NOT EXISTS"),
        ("mssql", "THROW 50000"),
        ("oracle", "SELECT 1 / CASE"),
        ("redshift", "SELECT 1 / CASE"),
        ("snowflake", "RAISE differing"),
        ("trino", "SELECT 1 / CASE"),
    ],
)
@pytest.mark.parametrize("change", CHANGES[:2])
def test_nothing_is_dropped_before_a_check_that_stops(platform, stop, change):
    contract = drafted(users_on(platform), **change).route.stages.contract
    assert contract.index(stop) < contract.index("DROP COLUMN")


def test_no_description_ends_a_snowflake_script():
    columns = tuple(replace(each, description="in $$; drop") for each in USERS.columns)
    assert drafted(replace(USERS, columns=columns)).route.stages.expand.count("$$") == 2


@pytest.mark.parametrize(
    ("users", "reason"),
    [
        (users_on("snowflake", subtypes=("Dynamic Table",)), "only by its query"),
        (users_on("snowflake", subtypes=("Snowflake Stream",)), "its source's columns"),
        (users_on("bigquery", subtypes=("Sharded Table", "Table")), "many tables"),
        (users_on("bigquery", subtypes=("Bigquery Table Snapshot",)), "read-only"),
        (users_on("databricks"), "delta.columnMapping.mode"),
        (users_on("databricks", properties={"delta.columnMapping.mode": "name"}), ""),
    ],
)
def test_a_table_that_cannot_be_altered_so_is_left_to_a_person(users, reason):
    route = drafted(users).route
    assert (route.kind == "by_hand", reason in route.reason) == (bool(reason), True)


def test_a_snowflake_view_is_replaced_under_its_full_name_with_its_grants():
    reader = view("reader", "create view READER as select email from users", USERS)
    assert built(USERS, reader).files["2_migrate/reader.sql"] == (
        "CREATE OR REPLACE view shop.reader COPY GRANTS as select address as email from users\n"
    )


@pytest.mark.parametrize(
    "gathered", ["listagg(email, ',')", "listagg(distinct email, ',')", "array_agg(email)"]
)
def test_a_list_in_no_stated_order_is_the_same_however_the_rows_come(gathered):
    draft = drafted(USERS, view("reader", f"select {gathered} as found from users", USERS))
    [consumer] = draft.consumers
    query = trial_of(consumer, consumer.rewrite.text, draft.migration).before
    found = []
    with open_duckdb(60) as executor:
        for rows in ("('a'), ('b')", "('b'), ('a')"):
            executor.execute(f"CREATE OR REPLACE TABLE t AS FROM (VALUES {rows}) v (email)")
            found.append(executor.execute(query.sql({USERS.urn: "t"})))
    assert found[0] == found[1]
