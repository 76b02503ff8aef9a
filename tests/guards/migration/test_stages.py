"""How the table itself is changed, in each dialect and for each kind of table."""

from dataclasses import replace

import pytest

from guards.case import Judgement
from guards.migration.draft import has_safe_way
from guards.snapshot import Sql
from guards.verdict import Finding, Verdict
from tests.guards.migration.packages import USERS, built, drafted, model, table, view

FROM = "from {{ source('shop', 'users') }}"
CHANGES = [
    {"operation": "rename"},
    {"operation": "drop"},
    {"operation": "retype", "to": "CHAR(99)"},
]


@pytest.mark.parametrize("change", CHANGES, ids=lambda change: change["operation"])
@pytest.mark.parametrize("platform", ["postgres", "mysql", "bigquery", "mssql", "oracle"])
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
    assert 'ADD COLUMN "contactEmail" ' in expand("postgres", "contactEmail")
    assert "SET `order` = email WHERE TRUE" in expand("bigquery", "order")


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
        "CREATE OR REPLACE view shop.people(id, email, address) as "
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
