"""No reader of the column is left out of a package, or tried in another form than it has."""

from dataclasses import replace

import pytest

from agent_graph.executors.duckdb_executor import open_duckdb
from guards.builders.migration.consumers import tables_that_read
from guards.builders.migration.draft import tables_to_generate
from guards.builders.migration.files.dbt_models import dbt_files
from guards.builders.migration.files.patches import patch_files
from guards.builders.migration.files.rehearsal import rehearsal_files
from guards.builders.migration.migration import dbt_call_of
from guards.core.snapshot import Sql
from guards.dbt.files import ProjectFiles
from tests.guards.builders.migration.packages import LEADS, USERS, drafted, model, table, view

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
    project = in_project and ProjectFiles({"models/reader.sql": in_project})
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
    consumers = drafted(USERS, project=ProjectFiles(files)).consumers
    found = {each.name: each.rewrite is not None for each in consumers}
    assert found == {"broken": False, "new": True, "starred": False}


def test_a_consumer_in_the_catalog_whose_sql_cannot_be_read_is_not_lost():
    [consumer] = drafted(USERS, view("reader", "select id from ((", USERS)).consumers
    assert "does not parse" in consumer.obstacle


def test_a_models_own_file_is_changed_as_it_is_in_the_project():
    people = model("people", f"select id, email from {SOURCE}", USERS, id="INT", email="TEXT")
    text = f"select id, lower(email) as email from {SOURCE}"
    draft = drafted(people, USERS, project=ProjectFiles({"models/people.sql": text}))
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
    patches = patch_files(
        drafted(USERS, project=ProjectFiles(files), operation=operation), "parity\n"
    )
    assert any("+parity" in patch for patch in patches.values()) is is_added


def test_the_rehearsal_compares_each_consumer_that_can_be_run():
    good = view("good", "select email from users", USERS)
    foreign = view("foreign", "select our_udf(email) as e from users", USERS)
    with open_duckdb(60) as executor:
        files = rehearsal_files(executor, drafted(USERS, good, foreign))
    [urns] = (urns for text, urns in files.values() if "except all" in text)
    assert urns == [good.urn]


def test_no_consumer_is_edited_for_a_change_that_has_no_sql():
    reader = view("reader", "select email from users", USERS)
    assert drafted(USERS, reader, to="EMAIL").consumers == ()


def test_neither_the_table_itself_nor_a_readers_reader_is_taken_to_read_it():
    node = replace(model("users", "select email from shop.users"), siblings=(USERS.urn,))
    near = view("near", "select email from users", USERS, email="TEXT")
    far = view("far", "select email from near", near)
    assert tables_that_read(drafted(USERS, node, near, far).migration) == [near]


STORED = "select /* as stored */ email from users"


@pytest.mark.parametrize(
    ("recorded", "files", "edited", "is_template"),
    [
        (PLAIN, {}, PLAIN, True),
        ("", {"models/reader.sql": PLAIN}, PLAIN, True),
        ("", {}, STORED, False),
    ],
)
def test_what_dbt_builds_is_edited_in_dbt_if_its_source_is_known(
    recorded, files, edited, is_template
):
    stored = view("reader", STORED, USERS)
    node = replace(model("reader", recorded, USERS), siblings=(stored.urn,))
    [consumer] = drafted(USERS, stored, node, project=ProjectFiles(files)).consumers
    assert (consumer.source.text, consumer.source.is_template) == (edited, is_template)


@pytest.mark.parametrize("operation", ["rename", "drop"])
def test_a_model_named_like_the_tables_source_is_still_a_consumer(operation):
    reader = view("reader", "select email from users", USERS)
    project = ProjectFiles({"models/shop.sql": PLAIN})
    consumers = drafted(USERS, reader, project=project, operation=operation).consumers
    assert [each.name for each in consumers if each.rewrite] == ["reader", "shop"]


def test_a_model_that_reads_its_earlier_rows_is_not_its_own_consumer():
    people = model("people", PLAIN, USERS, email="TEXT")
    project = ProjectFiles({"models/people.sql": f"{PLAIN} union select email from shop.people"})
    assert drafted(people, USERS, project=project).consumers == ()


def test_the_proof_has_rows_for_what_a_view_is_made_from():
    people = view("people", "select id, email from users", USERS, id="INT", email="TEXT")
    assert tables_to_generate(drafted(people, USERS).migration) == [USERS.urn]
    assert tables_to_generate(drafted(replace(people, sql=()), USERS).migration) == []


PEOPLE = replace(model("people", PLAIN, USERS, email="TEXT"), siblings=(table("people").urn,))
ALIASED = replace(table("alias", "dbt"), properties={"dbt_unique_id": "model.shop.other"})
REMOVED = replace(model("removed", ""), presence="removed")
OF_BOTH = view("reader", "", LEADS, PEOPLE)


@pytest.mark.parametrize(
    ("reader", "name", "meant"),
    [
        (None, "_ref.people", PEOPLE),
        (None, "_ref.other", ALIASED),
        (None, "_ref.removed", None),
        (None, "_ref.leads", None),
        (None, "shop.people", PEOPLE),
        (None, "archive.people", None),
        (None, "people", None),
        (OF_BOTH, "_source.raw.leads", LEADS),
        (OF_BOTH, "_source.raw.people", None),
        (OF_BOTH, "_source.raw.unseen", None),
    ],
)
def test_a_name_means_the_table_and_never_its_namesake(reader, name, meant):
    others = (table("people", email="TEXT"), USERS, LEADS, ALIASED, REMOVED, OF_BOTH)
    known = drafted(PEOPLE, *others).migration.resolve(reader, name.split("."))
    assert (known and known.key) == (meant and meant.urn)


def test_a_table_is_found_under_either_siblings_name():
    stored = table("stored", email="TEXT")
    migration = drafted(replace(PEOPLE, siblings=(stored.urn,)), stored, USERS).migration
    assert migration.resolve(None, ["shop", "stored"]).key == migration.urn


def test_a_source_that_dbt_has_not_ingested_is_known_by_its_table():
    reader = model("reader", "select email from {{ source('app', 'users') }}", USERS)
    [consumer] = drafted(USERS, reader).consumers
    assert "address as email" in consumer.rewrite.text


@pytest.mark.parametrize(
    ("facts", "call"),
    [
        ({"properties": {"dbt_unique_id": "source.shop.raw.app"}}, ("source", "raw", "app")),
        ({"subtypes": ("Source",)}, ("source", "shop", "users")),
        ({}, ("ref", "users")),
    ],
)
def test_a_dbt_source_is_not_taken_for_a_model(facts, call):
    assert dbt_call_of(replace(table("users", "dbt"), **facts)) == call


def test_a_dbt_id_that_is_no_name_stays_out_of_the_jinja():
    node = replace(PEOPLE, properties={"dbt_unique_id": "model.shop.it's"})
    assert drafted(node, USERS).migration.dbt_call == ("source", "shop", "people")


def test_a_column_that_only_the_dbt_sibling_lists_is_read_from_that_one():
    migration = drafted(PEOPLE, table("people", id="INT"), USERS).migration
    assert (migration.columns, migration.obstacle) == (("email",), "")


def test_a_star_that_is_spelt_out_keeps_a_column_with_a_dot_in_its_name():
    users = table("users", "redshift", email="TEXT", extra={"a.b": "INT"})
    [consumer] = drafted(users, view("reader", "select * from users", users)).consumers
    assert consumer.rewrite.text == 'select address as email, "a.b" from users'


def test_a_dropped_column_of_an_unreadable_type_becomes_a_bare_null():
    users = table("users", id="INT", email="not a type!")
    reader = view("reader", "select email from users", users)
    [consumer] = drafted(users, reader, operation="drop").consumers
    assert consumer.rewrite.text == "select null as email from users"
