"""Each check fails for the fault that it is about, and never passes unrun."""

from dataclasses import replace
from types import SimpleNamespace

import duckdb
import pytest

from agent_graph.executors.duckdb_executor import DuckDbExecutor, open_duckdb
from guards.builders.migration.sample.tables import create_sample
from guards.core.snapshot import Sql
from guards.jobs.change.proof.checks import prove_package
from guards.jobs.change.proof.walkthrough import Walkthrough
from guards.sql.statement import Source
from guards.sql.translation import translate_query
from tests.guards.builders.fixtures.shop import asserted
from tests.guards.builders.migration.packages import (
    LEADS,
    USERS,
    built,
    drafted,
    model,
    table,
    view,
)

READER = view("reader", "select id, email from users where city = 'Atlantis'", USERS, id="INT")
SAME_ROWS, SABOTAGE = "same rows: reader", "sabotage is caught"
OF_THE_TABLE = ("migration builds", "parity", "rollback")
SOURCE = "{{ source('shop', 'users') }}"


@pytest.fixture(scope="module")
def package():
    return built(USERS, READER)


def test_a_sound_package_passes_every_check(package):
    assert package.states() == dict.fromkeys(
        ["migration builds", "parity", SAME_ROWS, "rollback", "sabotage is caught"], "pass"
    )


@pytest.mark.parametrize(
    ("path", "old", "new", "check"),
    [
        ("1_expand/users.sql", "= email", "= upper(email)", "parity"),
        ("1_expand/users.sql", "= email", "= email, city = 'x'", "parity"),
        ("1_expand/users.sql", "= email", "= no_such_column", "migration builds"),
        ("3_contract/users.sql", "COLUMN email", "COLUMN city", "migration builds"),
        ("models/users_compat.sql", "address as email", "email", "migration builds"),
        ("2_migrate/reader.sql", "address as email", "email", SAME_ROWS),
        ("2_migrate/reader.sql", "address as email", "address", SAME_ROWS),
        ("2_migrate/reader.sql", "address as email", "city as email", SAME_ROWS),
        ("2_migrate/reader.sql", "'Atlantis'", "'Atlantis' or true", SAME_ROWS),
        ("rollback/undo_contract.sql", "= address", "= city", "rollback"),
        ("rollback/undo_expand.sql", "DROP COLUMN address", "DROP COLUMN city", "rollback"),
        ("tests/users_parity.sql", "address is null", "false", "sabotage is caught"),
    ],
)
def test_a_broken_file_fails_its_check(package, path, old, new, check):
    assert old in package.files[path]
    assert package.states(**{path: package.files[path].replace(old, new)})[check] == "fail"


def test_a_consumer_must_be_right_while_both_columns_exist(package):
    sql = "select * rename (address as email) from (select * exclude (city) from users"
    edit = {"2_migrate/reader.sql": f"{sql} where city = 'Atlantis')"}
    assert "after the first stage" in package.checks(**edit)[SAME_ROWS].detail


def test_a_contract_must_drop_the_old_column(package):
    assert package.states(**{"3_contract/users.sql": "SELECT 1"})["migration builds"] == "fail"


def test_a_rollback_must_restore_not_null():
    package = built(USERS, column="id")
    path = "rollback/undo_contract.sql"
    lax = package.files[path].replace("SET NOT NULL", "DROP NOT NULL")
    assert package.states()["rollback"] == "pass"
    assert "NOT NULL" in package.checks(**{path: lax})["rollback"].detail


@pytest.mark.parametrize(
    ("column", "to", "check"),
    [
        ("total", "NUMBER(10,0)", "parity"),
        ("email", "VARCHAR(5)", "parity"),
        ("email", "INT", "migration builds"),
    ],
)
def test_a_retype_that_loses_values_fails(column, to, check):
    orders = table("orders", id="INT", total="NUMBER(10,2)", email="VARCHAR(80)")
    states = built(orders, column=column, operation="retype", to=to).states()
    assert states[check] == "fail"
    assert states["sabotage is caught"] == "not_run"


def test_a_drop_with_no_key_does_not_claim_to_restore_values():
    assert "values return" in built(USERS, operation="drop").checks()["rollback"].detail
    keyless = built(replace(USERS, primary_key=()), operation="drop")
    assert "dropped values do not" in keyless.checks()["rollback"].detail


def test_the_clock_and_chance_do_not_make_rows_differ():
    sql = "select email, current_timestamp() as t, random() as r, uuid_string() as u from users"
    assert built(USERS, view("reader", sql, USERS)).states()[SAME_ROWS] == "pass"


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("select email from users where id < 0", "returns none of the generated rows"),
        ("select our_udf(email) as e from users", "does not run in DuckDB"),
        ("select u.email from users u, elsewhere.t", "schema is not in the catalog"),
        ("select u.email from users u, read_csv('rows.csv')", "does not run in DuckDB"),
    ],
)
def test_a_consumer_that_cannot_be_tried_is_not_passed(sql, reason, tmp_path):
    (tmp_path / "rows.csv").write_text("a\n1\n")
    package = built(USERS, LEADS, view("reader", sql, USERS))
    check = package.checks()[SAME_ROWS]
    assert (check.state, reason in check.detail) == ("not_run", True)
    assert "2_migrate/reader.sql" in package.files
    assert not any("read_csv" in t.lower() for p, t in package.files.items() if "rehearsal" in p)


@pytest.mark.parametrize(
    ("path", "text", "reason"),
    [
        ("1_expand/users.sql", "ALTER TABLE users SWAP everything NOW", "does not parse"),
        ("1_expand/users.sql", "UPDATE users SET email = CAST(email AS GEOGRAPHY)", "GEOGRAPHY"),
    ],
)
def test_a_stage_that_the_sandbox_cannot_run_proves_nothing(package, path, text, reason):
    checks = package.checks(**{path: text}).values()
    assert {(check.state, reason in check.detail) for check in checks} == {("not_run", True)}


@pytest.mark.parametrize("path", ["1_expand/users.sql", "3_contract/users.sql"])
def test_no_check_passes_once_a_stage_does_not_build(package, path):
    states = package.states(**{path: "UPDATE users SET no_such_column = 1"})
    assert states.pop("migration builds") == "fail"
    assert set(states.values()) == {"not_run"}


def test_sabotage_is_tried_on_each_check_and_only_on_a_sound_package(package):
    detail = package.checks()[SABOTAGE].detail
    assert all(word in detail for word in ("lost value", "contract", "rollback", "consumer"))
    check = package.checks(**{"2_migrate/reader.sql": "select id from users"})[SABOTAGE]
    assert (check.state, "already fails" in check.detail) == ("not_run", True)


def test_a_check_that_cannot_fail_is_found_out(package, monkeypatch):
    monkeypatch.setattr(Walkthrough, "_compare_reader", lambda *arguments: None)
    check = package.checks()[SABOTAGE]
    assert (check.state, check.detail) == ("fail", "nothing caught a consumer that loses a row")


def people(sql):
    return model("people", sql, USERS, id="INT", email="TEXT")


@pytest.mark.parametrize(
    "change", [{}, {"operation": "drop"}, {"operation": "retype", "to": "TEXT"}]
)
@pytest.mark.parametrize(
    ("target", "reason"),
    [
        (table("people", "hive", id="int", email="varchar(80)"), "changed by hand"),
        (people(f"select id, our_udf(email) as email from {SOURCE}"), "does not run in DuckDB"),
    ],
    ids=["by hand", "own function"],
)
def test_a_stand_in_for_the_table_proves_its_consumers_and_not_the_table(target, reason, change):
    reader = view("reader", "select id, email from people", target)
    checks = built(target, USERS, reader, **change).checks()
    found = {(checks[name].state, reason in checks[name].detail) for name in OF_THE_TABLE}
    assert (found, checks[SAME_ROWS].state) == ({("not_run", True)}, "pass")
    assert checks[SABOTAGE].detail == "caught a consumer that loses a row"


def test_a_stand_in_loses_what_the_retype_would():
    orders = table("orders", "hive", id="int", total="decimal(10,2)")
    reader = view("reader", "select total from orders", orders)
    package = built(orders, reader, column="total", operation="retype", to="int")
    assert package.states()[SAME_ROWS] == "fail"


@pytest.fixture(scope="module")
def model_drop():
    return built(people(f"select id, email from {SOURCE}"), USERS, operation="drop")


def test_a_model_must_give_every_value_back_even_with_no_key(model_drop):
    assert "values return" in model_drop.checks()["rollback"].detail
    emptied = f"select id, null::varchar as email from {SOURCE}"
    edits = dict.fromkeys(["rollback/undo_contract.sql", "rollback/undo_expand.sql"], emptied)
    assert "after the rollback differs" in model_drop.checks(**edits)["rollback"].detail


def test_a_model_that_reads_itself_is_not_tried(model_drop):
    circular = {"3_contract/people.sql": "select id from {{ ref('people') }}"}
    checks = model_drop.checks(**circular)
    assert {check.state for check in checks.values()} == {"not_run"}
    assert "reads the table that it builds" in checks["migration builds"].detail


KEYLESS = replace(USERS, primary_key=())


@pytest.mark.parametrize(
    ("target", "operation", "path", "added"),
    [
        (USERS, "drop", "rollback/undo_contract.sql", "UPDATE users SET email = NULL"),
        (KEYLESS, "rename", "rollback/undo_contract.sql", "UPDATE users SET email = NULL"),
        (KEYLESS, "drop", "rollback/undo_contract.sql", "UPDATE users SET city = NULL"),
        (KEYLESS, "drop", "rollback/undo_expand.sql", "UPDATE users SET email = NULL"),
        (USERS, "rename", "rollback/undo_expand.sql", "INSERT INTO users (id) VALUES (0)"),
        (USERS, "rename", "rollback/undo_expand.sql", "ALTER TABLE users ADD COLUMN extra INT"),
    ],
)
def test_a_rollback_must_give_back_all_that_it_can_and_no_more(target, operation, path, added):
    package = built(target, operation=operation)
    assert package.states(**{path: f"{package.files[path]}\n{added}"})["rollback"] == "fail"


def test_a_rename_with_no_key_restores_its_values():
    assert "values return" in built(KEYLESS).checks()["rollback"].detail


def test_a_model_is_not_held_to_a_not_null_that_it_cannot_declare():
    sql = "select id, email from users"
    package = built(view("people", sql, USERS, id="INT NOT NULL", email="TEXT"), USERS, column="id")
    assert package.states()["rollback"] == "pass"


def test_the_old_column_must_keep_its_values_in_the_model(package):
    path = "models/users_compat.sql"
    swapped = package.files[path].replace("address as email", "city as email")
    assert package.states(**{path: swapped})["parity"] == "fail"


def test_a_consumer_that_is_left_to_its_owner_is_not_passed():
    reader = view("reader", "select id from users where email > ''", USERS)
    check = built(USERS, reader, operation="drop").checks()[SAME_ROWS]
    assert (check.state, "left to its owner" in check.detail) == ("not_run", True)


FULL = f"select email from {SOURCE} {{% if is_incremental() %}} where id > 1 {{% endif %}}"
MACRO = Sql("select email, 1 as n from users", f"select email, {{{{ one() }}}} as n from {SOURCE}")


@pytest.mark.parametrize(
    ("sql", "operation", "caveat"),
    [
        (Sql(f"select email from {SOURCE}"), "rename", "each stage"),
        (Sql(f"select id, email from {SOURCE}"), "drop", "apart from email, now NULL"),
        (Sql(FULL), "rename", "as a full refresh"),
        (MACRO, "rename", "only dbt can render the template"),
    ],
)
def test_a_pass_says_what_it_did_not_compare(sql, operation, caveat):
    reader = replace(model("reader", "", USERS), sql=(sql,))
    check = built(USERS, reader, operation=operation).checks()[SAME_ROWS]
    assert (check.state, check.detail.endswith(caveat)) == ("pass", True)


def test_running_out_of_time_is_not_taken_for_catching_a_sabotage(package):
    with open_duckdb(600) as executor:

        def execute(sql):
            if "OFFSET 1" in sql:
                raise duckdb.InterruptException("time is up")
            return executor.connection.execute(sql)

        hurried = DuckDbExecutor(SimpleNamespace(execute=execute))
        *_, check = prove_package(hurried, package.draft, package.files)
    assert (check.name, check.state) == (SABOTAGE, "not_run")


def test_nothing_passes_when_no_rows_can_be_generated():
    rules = (asserted("id", "GREATER_THAN", value="9"), asserted("id", "LESS_THAN", value="1"))
    checks = built(replace(USERS, assertions=rules)).checks().values()
    assert {(check.state, "no rows could be" in check.detail) for check in checks} == {
        ("not_run", True)
    }


def test_rows_are_bent_only_for_a_filter_on_a_free_text_column():
    users = table("users", id="TEXT NOT NULL", email="TEXT", city="TEXT", n="INT")
    migration = drafted(replace(users, primary_key=("id",))).migration
    sql = """select email = 'a' from shop.users
        where id = 'a' and n = '1' and city = 1 and city in (select 'a')"""
    query = translate_query(Source(sql, "snowflake"), lambda parts: migration.resolve(None, parts))
    with open_duckdb(600) as executor:

        def rows(*queries):
            [name] = create_sample(executor, migration, queries).names.values()
            return executor.execute(f"FROM {name}")

        assert rows(query) == rows()
