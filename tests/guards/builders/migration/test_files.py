"""The files that people read and merge."""

from dataclasses import replace

import duckdb
import pytest
import yaml
from jinja2 import Template

from agent_graph.executors.duckdb_executor import open_duckdb
from guards.builders.migration import build_package
from guards.builders.migration.files.dbt_models import dbt_files
from guards.core.markdown import as_code, as_link, in_markdown
from guards.core.snapshot import Assertion, Owner
from guards.dbt.files import ProjectFiles
from guards.jobs.change import judge_change
from tests.guards.builders.fixtures.shop import asserted
from tests.guards.builders.migration.packages import USERS, built, drafted, table, view
from tests.support.snapshots import asset


def owned(made, *names, **rest):
    return replace(made, owners=tuple(Owner(f"urn:li:corpGroup:{n}", n) for n in names), **rest)


def test_the_brief_gives_each_owner_their_own_assets():
    reader = view("reader", "select email from users", USERS, email="TEXT")
    behind = view("behind", "select email from reader", reader, email="TEXT")
    clear = view("clear", "select id from users", USERS, id="INT")
    chart = asset("urn:li:chart:(looker,sales)", inputs=[USERS.urn])
    files = built(
        USERS,
        owned(reader, "Growth", "Ada", url="https://example.com/reader"),
        owned(behind, "Finance"),
        owned(clear, "Legal"),
        chart,
    ).files
    sections = dict(part.split("\n", 1) for part in files["brief.md"].split("\n## ")[1:])
    assert list(sections) == ["Ada, Growth", "Finance", "No owner in the catalog"]
    assert "[snowflake reader](<https://example.com/reader>)" in sections["Ada, Growth"]
    assert "(2_migrate/reader.sql)" in sections["Ada, Growth"]
    assert "through snowflake reader" in sections["Finance"]
    assert "chart sales: find out" in sections["No owner in the catalog"]


def test_assertions_become_tests_of_the_new_column():
    assertions = (
        Assertion("urn:li:assertion:a", columns=("n",), operator="NOT_NULL"),
        Assertion("urn:li:assertion:b", "", ("n",), "GREATER_THAN", parameters={"value": "3"}),
        Assertion("urn:li:assertion:c", "", ("s",), "IN", parameters={"value": '["a", "b"]'}),
    )
    files = built(replace(table("t", n="INT", s="TEXT"), assertions=assertions), column="n").files
    columns = yaml.safe_load(files["models/schema.yml"])["models"][0]["columns"]
    assert {column["name"]: column.get("data_tests") for column in columns} == {
        "address": ["not_null"],
        "s": [{"accepted_values": {"arguments": {"values": ["a", "b"]}}}],
        "n": None,
    }
    assert "where address <= " in files["tests/t_compat_minimum_1.sql"]


def failing_rows(test, rows):
    names = {"ref": lambda *_: "t", "source": lambda *_: "t", "target": {"type": "duckdb"}}
    return len(
        duckdb.connect().sql(f"with t as ({rows}) {Template(test).render(names)}").fetchall()
    )


@pytest.mark.parametrize(
    ("assertion", "failing"),
    [
        (asserted("n", "GREATER_THAN", value="1"), 2),
        (asserted("n", "LESS_THAN_OR_EQUAL_TO", value="1"), 1),
        (asserted("n", "NOT_IN", value="[2]"), 1),
        (asserted("s", "IN", value='["it\'s", "a"]'), 1),
        (asserted("", "_NATIVE_", combination_of_columns="['n', 's']"), 1),
        (asserted("order", "NOT_NULL"), 3),
    ],
)
def test_a_rule_with_no_generic_test_gets_one_that_finds_its_bad_rows(assertion, failing):
    target = replace(table("t", n="INT", s="TEXT", order="INT"), assertions=(assertion,))
    files = dbt_files(drafted(target, column="n"))
    [test] = (text for path, text in files.items() if path.startswith("tests/t_compat_"))
    values = "(1, 'a', null), (1, 'a', null), (2, 'b', null), (null, 'it''s', 1)"
    assert failing_rows(test, f'from (values {values}) v(address, s, "order")') == failing


@pytest.mark.parametrize(
    ("operation", "tests"),
    [
        ("rename", {"id": ["unique"], "address": ["not_null"]}),
        ("retype", {"id": ["unique"], "email_text": ["not_null"]}),
        ("drop", {"id": ["unique"]}),
    ],
)
def test_the_key_and_the_columns_own_not_null_stay_tested(operation, tests):
    users = replace(table("t", id="INT NOT NULL", email="CHAR(9) NOT NULL"), primary_key=("id",))
    change = {"operation": operation} | ({"to": "TEXT"} if operation == "retype" else {})
    [model] = yaml.safe_load(dbt_files(drafted(users, **change))["models/schema.yml"])["models"]
    assert {c["name"]: c["data_tests"] for c in model["columns"] if "data_tests" in c} == tests


def test_the_same_case_gives_the_same_bytes():
    reader = view("reader", "select * from users", USERS)
    assert built(USERS, reader).files == built(USERS, reader).files


@pytest.mark.parametrize(
    ("spelt", "expected"),
    [
        (in_markdown("<b>[a](b)\n# *c* a_b"), r"\<b\>\[a\](b) \# \*c\* a_b"),
        (in_markdown("@team"), "@&#8288;team"),
        (as_code("a`b"), "`` a`b ``"),
        (as_link("x", "javascript:alert(1)"), "x"),
        (as_link("x", "https://example.com/a>b"), "x"),
    ],
)
def test_catalog_text_is_not_markup(spelt, expected):
    assert spelt == expected


def test_the_package_lists_every_file_with_the_evidence_behind_it():
    rules = asserted("email", "NOT_NULL"), asserted("email", "NOT_IN", value='["x"]')
    users = replace(USERS, assertions=rules)
    chart = asset("urn:li:chart:(looker,sales)", inputs=[users.urn])
    project = ProjectFiles({"models/reader.sql": "select email from shop.users"})
    draft = drafted(users, chart, project=project)
    with open_duckdb(60) as executor:
        texts, package = build_package(executor, [draft], judge_change(draft.migration.change.case))
    assert list(package.files) == list(texts)
    assert {"dbt_project.yml", "patches/2_migrate.patch"} <= set(texts)
    assert any(path.startswith("rehearsal/seeds/") for path in texts)
    assert rules[0].urn in package.files["models/schema.yml"]
    assert rules[1].urn in package.files["tests/users_compat_excluded_values_1.sql"]
    assert chart.urn in package.files["brief.md"]
    assert package.details["new_column"] == "address"


@pytest.mark.parametrize(
    ("source", "call"),
    [
        ("{name: Shop, tables: [odd, {name: Users}]}", ("source", "Shop", "Users")),
        ("{name: a, schema: shop, tables: [{name: b, identifier: users}]}", ("source", "a", "b")),
        ("{name: shop, schema: other, tables: [{name: users}]}", None),
        ("{name: shop, tables: [{name: users, identifier: other}]}", None),
    ],
)
def test_a_source_is_found_by_where_it_is_stored(source, call):
    project = ProjectFiles({"broken.yml": "[", "sources.yml": f"sources: [{source}]"})
    assert project.source_call("shop", "users") == call


def test_the_rehearsal_compares_a_views_rows_before_and_after_its_own_change():
    target = view("reader", "select id, email from users", USERS, id="INT", email="TEXT")
    files = built(target, USERS).files
    [comparison] = (path for path in files if path.startswith("rehearsal/tests/"))
    assert "own_sql_of_reader" in comparison
    [rows] = (text for path, text in files.items() if path.endswith("users.csv"))
    assert len(rows.splitlines()) > 1
    assert yaml.safe_load(files["rehearsal/seeds/seeds.yml"])["seeds"]


def test_a_drop_is_tried_on_a_model_without_the_column_and_its_rows_are_counted():
    files = dbt_files(drafted(table("t", id="INT", n="INT"), column="n", operation="drop"))
    [model] = (text for path, text in files.items() if path.endswith("t_compat.sql"))
    [parity] = (text for path, text in files.items() if path.startswith("tests/"))
    assert "select\n    id\nfrom" in model
    assert "with_column.row_count <> without_column.row_count" in parity
