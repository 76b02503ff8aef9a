"""How the table itself is changed, in each dialect and for each kind of table."""

from dataclasses import replace

import pytest

from guards.builders.migration.draft import has_safe_way
from guards.builders.migration.sql.alter import restores_not_null
from guards.core.case import Judgement
from guards.core.snapshot import Sql
from guards.core.verdict import Finding, Verdict
from guards.dbt.files import ProjectFiles
from tests.guards.builders.fixtures.shop import asserted
from tests.guards.builders.migration.packages import USERS, built, drafted, model, table, view

FROM = "from {{ source('shop', 'users') }}"
CHANGES = [
    {"operation": "rename"},
    {"operation": "drop"},
    {"operation": "retype", "to": "CHAR(99)"},
]


@pytest.mark.parametrize("change", CHANGES, ids=lambda change: change["operation"])
@pytest.mark.parametrize("platform", ["redshift", "mysql", "bigquery", "mssql", "oracle"])
def test_a_stored_table_changes_and_changes_back(platform, change):
    users = table("users", platform, id="INT NOT NULL", email="VARCHAR(80) NOT NULL")
    package = built(replace(users, primary_key=("id",)), **change)
    assert set(package.states().values()) == {"pass"}


def test_scripts_are_in_the_warehouses_dialect():
    def expand(platform, name):
        users = table("users", platform, id="INT", email="VARCHAR(80)")
        return drafted(users, to=name).route.stages.expand

    assert "ADD [order] VARCHAR(80)" in expand("mssql", "order")
    assert 'ADD COLUMN "ORDER" ' in expand("snowflake", "order")
    assert 'ADD COLUMN "contactEmail" ' in expand("cockroachdb", "contactEmail")
    assert "WHERE TRUE" not in expand("oracle", "address")
    assert "SET `order` = email WHERE TRUE" in expand("bigquery", "order")


@pytest.mark.parametrize(
    ("platform", "kind", "key", "operation", "is_restored", "is_reminded"),
    [
        ("cockroachdb", "TEXT NOT NULL", (), "rename", True, False),
        ("cockroachdb", "TEXT NOT NULL", ("id",), "drop", True, False),
        ("cockroachdb", "TEXT NOT NULL", (), "drop", False, False),
        ("cockroachdb", "TEXT", ("id",), "rename", False, False),
        ("mysql", "TEXT NOT NULL", (), "rename", False, True),
    ],
)
def test_not_null_returns_wherever_the_values_do_and_the_warehouse_can_declare_it(
    platform, kind, key, operation, is_restored, is_reminded
):
    users = replace(table("users", platform, id="INT NOT NULL", email=kind), primary_key=key)
    draft = drafted(users, operation=operation)
    undo = draft.route.stages.undo_contract
    assert restores_not_null(draft.migration) is is_restored
    assert ("SET NOT NULL" in undo, "by hand" in undo) == (is_restored, is_reminded)


def test_dbt_is_not_believed_that_a_column_is_required():
    assert not drafted(table("users", "dbt", email="TEXT NOT NULL")).migration.is_required


@pytest.mark.parametrize(
    ("platform", "key", "copy"),
    [
        ("cockroachdb", ("id",), "AS\nSELECT id, email FROM"),
        ("cockroachdb", (), "AS\nSELECT * FROM"),
        ("mssql", (), "SELECT * INTO"),
    ],
)
def test_a_drop_first_copies_enough_to_tell_whose_each_value_was(platform, key, copy):
    users = replace(table("users", platform, id="INT NOT NULL", email="TEXT"), primary_key=key)
    assert copy in drafted(users, operation="drop").route.stages.contract


@pytest.mark.parametrize(
    ("kind", "is_unique", "key"),
    [("INT NOT NULL", True, ("n",)), ("INT NOT NULL", False, ()), ("INT", True, ())],
)
def test_a_key_is_both_unique_and_required(kind, is_unique, key):
    unique = replace(asserted("n", "EQUAL_TO", value="1"), aggregation="UNIQUE_PROPOTION")
    target = replace(table("t", n=kind, email="TEXT"), assertions=(unique,) * is_unique)
    assert drafted(target, operation="drop").migration.key == key


@pytest.mark.parametrize(
    "sql",
    [
        f"select id, email {FROM} union all select id, email {FROM}",
        f"select email, l.* {FROM}, leads l",
        f"select id, email, email {FROM}",
        f"select distinct on (id) id, email {FROM}",
        f"select distinct id, email {FROM}",
        f"select {{% if x %}} id, {{% endif %}} email {FROM}",
        f"select id, lower( -- folded\ncity) as email {FROM}",
        f"select id, city as email {FROM} where email > ''",
        f"select id, email {FROM} group by id, 2",
        f"select id, city as email {FROM} join leads on email = contact",
        f"select id, email {FROM} group by all",
        f"select id, email {FROM} order by 2 limit 1",
        f"select 1 as id, max(city) as email {FROM}",
        f"select id, explode(city) as email {FROM}",
    ],
)
def test_a_select_list_that_cannot_be_edited_safely_is_selected_from(sql):
    people = model("people", sql, USERS, id="INT", email="TEXT")
    contract = drafted(people, USERS, operation="drop").route.stages.contract
    assert contract == f"select\n    id\nfrom (\n{sql}\n) unchanged\n"


@pytest.mark.parametrize(
    "sql",
    [f"select id, email {FROM} order by city limit 1", f"select distinct on (id) email, id {FROM}"],
)
def test_a_new_output_does_not_change_which_rows_a_model_keeps(sql):
    people = model("people", sql, USERS, id="INT", email="TEXT")
    assert f"(\n{sql}\n)" in drafted(people, USERS, to="city").route.stages.expand


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("select email, id FROM", "select id FROM"),
        ("select\n  email,\n  id\nFROM", "select\n  id\nFROM"),
        ("select\n  email, id\nFROM", "select\n  id\nFROM"),
        ("select email,\n  id FROM", "select \n  id FROM"),
        ("select email /* gone */, id FROM", "select id FROM"),
        ("select id, coalesce(email, city) as email FROM", "select id FROM"),
        ("select id, (select 1 from leads) as email FROM", "select id FROM"),
        ("select id, city is distinct from '' as email FROM", "select id FROM"),
        (
            "select id, email FROM where email > '' limit 1",
            "select id FROM where email > '' limit 1",
        ),
        ("select id, max(city) as email FROM group by id", "select id FROM group by id"),
    ],
)
def test_a_drop_takes_only_its_own_item_out_of_a_model(before, after):
    people = model("people", before.replace("FROM", FROM), USERS, id="INT", email="TEXT")
    contract = drafted(people, USERS, operation="drop").route.stages.contract
    assert contract == after.replace("FROM", FROM)


@pytest.mark.parametrize(
    ("platform", "sql", "contract"),
    [
        (
            "mssql",
            "select top 3 email, id from users",
            "CREATE OR ALTER VIEW shop.people AS\nselect\n    id\n"
            "from (\nselect top 3 email, id from users\n) unchanged\n",
        ),
        (
            "snowflake",
            "create view people(id, email) as select id, email from users",
            "CREATE OR REPLACE view shop.people(id) COPY GRANTS as select id from users\n",
        ),
    ],
)
def test_a_view_loses_the_column_and_nothing_else(platform, sql, contract):
    assert drafted(people(sql, platform), operation="drop").route.stages.contract == contract


def test_a_model_is_changed_in_its_template_and_not_in_its_compiled_form():
    compiled = replace(PEOPLE, sql=(Sql(QUERY, PEOPLE.sql[0].text),))
    stages = drafted(compiled, USERS, project=ProjectFiles({})).route.stages
    assert stages.undo_expand == PEOPLE.sql[0].text


def test_a_new_name_that_is_a_keyword_is_quoted_in_a_model():
    assert 'email as "ORDER"' in drafted(PEOPLE, USERS, to="order").route.stages.expand


def test_a_model_is_edited_in_its_own_style():
    sql = f"select\n  id\n  , lower(email) as email -- folded\n  , city\n{FROM}\n"
    people = model("people", sql, USERS, id="INT", email="TEXT", city="TEXT")
    stages = drafted(people, USERS).route.stages
    assert stages.expand == sql.replace("city\n", "city\n  , lower(email) as address\n")
    assert stages.contract == sql.replace("as email", "as address")
    assert stages.undo_expand == sql


@pytest.mark.parametrize("change", CHANGES, ids=lambda change: change["operation"])
@pytest.mark.parametrize(
    "sql",
    [
        f"select\n    id,\n    email,\n    city\n{FROM}",
        f"{{{{ config(materialized='table') }}}}\nwith u as (select * {FROM}) select * from u",
        f"select id, upper(email) as email, city {FROM} group by 1, 2, 3 order by email -- end",
    ],
    ids=["list", "star", "ordinals"],
)
def test_a_model_changes_by_its_sql(sql, change):
    people = model("people", sql, USERS, id="INT", email="TEXT", city="TEXT")
    reader = model("reader", "select email from {{ ref('people') }}", people, email="TEXT")
    package = built(people, USERS, reader, **change)
    assert "from {{ ref('people') }}" in package.files["models/people_compat.sql"]
    assert "ALTER" not in package.files["3_contract/people.sql"]
    assert set(package.states().values()) == {"pass"}


def test_a_view_is_replaced_with_its_column_list():
    sql = "create view shop.people(id, email) as select id, email from users;"
    package = built(view("people", sql, USERS, id="INT", email="TEXT"), USERS)
    assert package.files["1_expand/people.sql"] == (
        "CREATE OR REPLACE view shop.people(id, email, address) COPY GRANTS as "
        "select id, email, email as address from users\n"
    )
    assert set(package.states().values()) == {"pass"}


@pytest.mark.parametrize(
    ("target", "change", "reason"),
    [
        (table("users", "kafka", id="int", email="string"), {}, "kafka"),
        (table("users", "hive", id="int", email="string"), {}, "storage"),
        (USERS, {"to": "EMAIL"}, "letter case"),
        (USERS, {"to": "a\nb"}, "quoted safely"),
        (table("users", a="OBJECT", extra={"a.email": "TEXT"}), {"column": "a.email"}, "inside"),
    ],
)
def test_a_change_that_is_left_to_a_person_passes_no_check(target, change, reason):
    package = built(target, **change)
    assert reason in package.files["README.md"]
    assert not any(path.startswith(("1_", "3_", "rollback")) for path in package.files)
    assert set(package.states().values()) == {"not_run"}


def people(sql="", platform="snowflake", *subtypes, email="TEXT"):
    return replace(table("people", platform, sql=sql, id="INT", email=email), subtypes=subtypes)


QUERY = "select id, email from users"
PEOPLE = model("people", f"select id, email {FROM}", USERS, id="INT", email="TEXT")


@pytest.mark.parametrize(
    ("target", "kind", "reason"),
    [
        (people(), "table", ""),
        (people(QUERY, "snowflake", "Table"), "table", ""),
        (people(f"create table people as {QUERY}"), "table", ""),
        (people(QUERY), "view", ""),
        (people(f"create view people as {QUERY}"), "view", ""),
        (people(QUERY, "snowflake", "Table", "View"), "view", ""),
        (people("", "snowflake", "Table", "External Table"), "by_hand", "storage"),
        (people("", "hive"), "by_hand", "storage"),
        (people(email="not a type!"), "by_hand", "cannot be read as SQL"),
        (people(QUERY, "postgres", "View"), "by_hand", "only by being dropped"),
        (people(QUERY, "snowflake", "View", "Materialized"), "by_hand", "only by being dropped"),
        (people("", "snowflake", "View"), "by_hand", "is not in the catalog"),
        (replace(people(), sql=(Sql(QUERY), Sql(f"{QUERY} u"))), "by_hand", "not in the catalog"),
        (people(f"create table p as {QUERY}", "snowflake", "View"), "by_hand", "create a view"),
        (people(f"insert into p {QUERY}", "snowflake", "View"), "by_hand", "own SQL"),
        (people("create view p(id, email) as select * from users"), "by_hand", "by position"),
        (PEOPLE, "model", ""),
        (replace(PEOPLE, subtypes=("Seed",)), "by_hand", "dbt seed"),
        (replace(PEOPLE, sql=()), "by_hand", "--project-dir"),
    ],
)
def test_sql_is_written_only_for_a_table_whose_definition_is_known(target, kind, reason):
    route = drafted(target, USERS).route
    assert (route.kind, reason in route.reason) == (kind, True)
    assert (route.stages is None) == (kind == "by_hand")


@pytest.mark.parametrize(
    ("target", "change", "obstacle"),
    [
        (table("t", email="TEXT"), {"operation": "drop"}, "only column"),
        (people(email="not a type!"), {"operation": "retype", "to": "TEXT"}, "old or the new type"),
    ],
)
def test_a_change_with_no_sound_sql_says_why(target, change, obstacle):
    assert obstacle in drafted(target, **change).migration.obstacle


@pytest.mark.parametrize(
    ("rules", "has_way"),
    [(["in-use"], True), (["in-use", "name-taken"], False), (["guard-failed"], False)],
)
def test_there_is_no_package_when_the_name_is_taken_or_a_guard_failed(rules, has_way):
    findings = tuple(Finding(rule, "", "") for rule in rules)
    assert has_safe_way(Judgement(Verdict("block", "", findings), "")) is has_way
