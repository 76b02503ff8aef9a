"""No reader of the column is left out of a package, or tried in another form than it has."""

from dataclasses import replace

import pytest

from guards.migration.files.dbt_models import dbt_files
from guards.migration.files.patches import patch_files
from guards.migration.files.rehearsal import rehearsal_files
from guards.migration.project import Project
from guards.sandbox import open_sandbox
from guards.snapshot import Sql
from tests.guards.migration.packages import USERS, drafted, model, table, view

SOURCE = "{{ source('shop', 'users') }}"
PLAIN, MACRO = f"select email from {SOURCE}", f"select email, {{{{ one() }}}} as n from {SOURCE}"
EDITED = MACRO.replace("one", "two")
COMPILED = "select email, 1 as n from users"
READER = model("reader", "", USERS)
SOURCES = {"models/sources.yml": "sources: [{name: shop, tables: [{name: users}]}]"}


@pytest.mark.parametrize(
    ("recorded", "in_project", "edited", "compiled"),
    [
        (Sql(PLAIN), None, PLAIN, None),
        (Sql("select email from users", PLAIN), None, PLAIN, None),
        (Sql(COMPILED, MACRO), None, MACRO, COMPILED),
        (Sql(COMPILED, MACRO), MACRO, MACRO, COMPILED),
        (Sql(COMPILED, MACRO), EDITED, EDITED, None),
        (Sql(MACRO, MACRO), None, MACRO, None),
    ],
)
def test_a_compiled_form_stands_in_only_for_the_template_that_it_came_from(
    recorded, in_project, edited, compiled
):
    project = in_project and Project({"models/reader.sql": in_project})
    [consumer] = drafted(USERS, replace(READER, sql=(recorded,)), project=project).consumers
    assert consumer.source.text == edited
    assert (consumer.compiled and consumer.compiled.text) == compiled


def test_a_file_that_the_catalog_has_not_seen_is_edited_or_left_to_a_person():
    files = {
        "models/new.sql": PLAIN,
        "models/broken.sql": "select email from ((",
        "models/starred.sql": "select * from ((",
        "models/other.sql": "select id from ((",
        "models/schema.yml": "email: ((",
    }
    consumers = drafted(USERS, project=Project(files)).consumers
    found = {each.name: each.rewrite is not None for each in consumers}
    assert found == {"broken": False, "new": True, "starred": False}


def test_a_consumer_in_the_catalog_whose_sql_cannot_be_read_is_not_lost():
    [consumer] = drafted(USERS, view("reader", "select id from ((", USERS)).consumers
    assert "does not parse" in consumer.obstacle


def test_a_models_own_file_is_changed_as_it_is_in_the_project():
    people = model("people", f"select id, email from {SOURCE}", USERS, id="INT", email="TEXT")
    text = f"select id, lower(email) as email from {SOURCE}"
    draft = drafted(people, USERS, project=Project({"models/people.sql": text}))
    assert (draft.route.stages.undo_expand, draft.consumers) == (text, ())


def test_the_warehouse_says_what_the_column_is_and_not_its_dbt_sibling():
    node = replace(table("users", "dbt", id="INT", email="TEXT"), siblings=(USERS.urn,))
    migration = drafted(node, replace(USERS, siblings=(node.urn,))).migration
    assert migration.old_type == "VARCHAR(80)"


def test_a_retype_takes_a_name_that_is_free_and_tests_the_new_length():
    draft = drafted(table("t", email="TEXT", email_char="TEXT"), operation="retype", to="CHAR(5)")
    assert "length(email_char_2) > 5" in dbt_files(draft)[draft.parity_path]


@pytest.mark.parametrize(
    ("files", "operation", "is_added"),
    [
        (SOURCES, "rename", True),
        (SOURCES, "drop", False),
        ({}, "rename", False),
        (SOURCES | {"tests/users_parity.sql": "select 1"}, "rename", False),
    ],
)
def test_the_parity_test_goes_into_a_project_that_can_run_it(files, operation, is_added):
    patches = patch_files(drafted(USERS, project=Project(files), operation=operation), "parity\n")
    assert any("+parity" in patch for patch in patches.values()) is is_added


def test_the_rehearsal_compares_each_consumer_that_can_be_run():
    good = view("good", "select email from users", USERS)
    foreign = view("foreign", "select our_udf(email) as e from users", USERS)
    with open_sandbox() as connection:
        files = rehearsal_files(connection, drafted(USERS, good, foreign))
    [urns] = (urns for text, urns in files.values() if "except all" in text)
    assert urns == [good.urn]
