"""A project, read from its files or from dbt's manifest."""

import pytest

from guards.core.errors import InputError
from guards.dbt.files import folders_of, read_projects
from guards.dbt.manifest import is_manifest, project_of
from guards.dbt.project import DbtTest, Model, aligned, edited
from guards.jobs.check.diff import Comparison, find_changes

A, B, RAW = "model.shop.a", "model.shop.b", "source.shop.raw.orders"


def read(files, settings=""):
    return read_projects({}, {"dbt_project.yml": f"name: shop\n{settings}"} | files)[1]


def test_files_are_looked_for_where_dbt_looks():
    assert folders_of({})["analysis"] == ("analyses/",)
    given = {"sql/a.sql": "select 1", "models/b.sql": "select 1", "sql/notes.md": "x"}
    assert list(read(given, "model-paths: [./sql/]")) == [A]
    with pytest.raises(InputError, match="not a list"):
        read(given, "model-paths: sql")


def test_without_a_project_file_there_is_no_project():
    assert read_projects({"models/a.sql": "select 1"}, {}) == ({}, {})


@pytest.mark.parametrize(
    ("settings", "described", "sql", "place"),
    [
        ("{+schema: top, shop: {x: {+schema: Folder}}}", "", "", ".folder"),
        ("{+schema: top, shop: {other: {+schema: no}, a: {+schema: no}}}", "", "", ".top"),
        ("{shop: {database: {+enabled: true}}}", "", "", ""),
        ("{+schema: top}", "schema: described", "", ".described"),
        ("{}", "schema: described", "{{ config(schema='own', database='d') }}", "d.own"),
        ("{}", "", "{# {{ config(schema='own') }} #}", ""),
    ],
)
def test_the_nearest_setting_says_where_a_model_lands(settings, described, sql, place):
    entry = f"models: [{{name: a, config: {{{described}}}}}]"
    files = {"models/x/a.sql": f"{sql} select 1", "models/a.yml": entry, "models/empty.yml": ""}
    assert read(files, f"models: {settings}")[A].place == place


def test_a_ref_means_the_highest_version_unless_it_pins_one():
    versions = "[{v: 9, defined_in: old, config: {alias: kept}}, {v: 10}]"
    files = {
        "models/a.yml": f"models: [{{name: a, versions: {versions}}}, stray]",
        "models/old.sql": "select 1",
        "models/a.sql": "select 1",
        "models/b.sql": "select 1 from {{ ref('shop', 'a') }}",
        "models/c.sql": "select 1 from {{ ref('a', version=9) }}",
    }
    project = read(files)
    assert (project[B].parents, project["model.shop.c"].parents) == ((f"{A}.v10",), (f"{A}.v9",))
    assert (project[f"{A}.v9"].table, project[f"{A}.v10"].table) == ("kept", "a_v10")


def test_a_source_has_its_schema_its_table_and_its_tests():
    tables = "[{name: orders, identifier: o, tests: [{unique: {column_name: id}}, {fresh: }]}]"
    sources = f"[{{name: raw, schema: s, tables: {tables}}}, {{name: b, tables: [{{name: t}}]}}]"
    project = read({"models/a.yml": f"sources: {sources}"})
    assert [(each.schema, each.table) for each in project.values()] == [("s", "o"), ("b", "t")]
    assert project[RAW].tests == (DbtTest("unique", "id"), DbtTest("fresh"))


def test_a_ref_never_means_a_source_of_the_same_name():
    sources = "sources: [{name: raw, tables: [{name: orders}]}]"
    project = read({"models/a.yml": sources, "models/a.sql": "from {{ ref('orders') }}"})
    assert project[A].parents == ("external.orders",)


def test_a_ref_that_is_computed_is_left_to_dbt():
    assert read({"models/a.sql": "select 1 from {{ ref(name) }}"})[A].sql is None


def test_only_substance_is_an_edit():
    model = Model(A, "a", "a", template="select 1")
    relocated = Model(A, "a", "a", "dev", "x.sql", "select 1", tests=(DbtTest("unique"),))
    assert edited({A: model}, {A: relocated}) == set()
    assert edited({A: model}, {B: model}) == {A, B}


@pytest.mark.parametrize(
    ("base", "head"),
    [([RAW], [A]), ([A], [RAW]), ([A], [A, B]), ([A, B], [B])],
    ids=["was a source", "is a source", "still there", "not new"],
)
def test_a_model_takes_no_id_but_that_of_a_vanished_model_of_its_table(base, head):
    before, after = ({id: Model(id, "t", "t") for id in ids} for ids in (base, head))
    assert aligned(after, before) == after


def node(id, **rest):
    return {id: {"resource_type": id.split(".")[0], "name": id.split(".")[-1]} | rest}


def manifest(*nodes):
    return project_of({"nodes": {k: v for n in nodes for k, v in n.items()}, "sources": {}})


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ({"metadata": {"dbt_schema_version": "/dbt/manifest/v12.json"}}, True),
        ({"metadata": {"dbt_schema_version": "/dbt/catalog/v1.json"}}, False),
        ({}, False),
        ([], False),
    ],
)
def test_only_a_manifest_is_taken_for_one(content, expected):
    assert is_manifest(content) == expected


@pytest.mark.parametrize(
    ("given", "field", "expected"),
    [
        ({"config": {"column_types": {"ID": "int"}}}, "types", {"id": "int"}),
        ({"config": {"contract": {"enforced": True}}}, "types", {"n": "text", "bare": ""}),
        ({"config": {"contract": {"enforced": False}}}, "types", {}),
        ({"config": {"materialized": "ephemeral"}}, "ephemeral", True),
        ({}, "ephemeral", False),
        ({"config": {"schema": "dev"}, "unrendered_config": {"schema": "s"}}, "place", ".s"),
        ({"alias": "x"}, "table", "x"),
        ({"alias": "x", "identifier": "y"}, "table", "y"),
        ({}, "table", "a"),
        ({"schema": "s"}, "schema", "s"),
        ({"schema": None}, "schema", ""),
        ({"original_file_path": "a.sql"}, "path", "a.sql"),
        ({}, "path", ""),
        ({}, "template", ""),
        ({}, "sql", None),
        ({"raw_sql": "select 1"}, "sql", "select 1"),
        ({"raw_code": "select 1", "compiled_code": "select 2"}, "sql", "select 1"),
        ({"raw_code": "{{ x() }}", "compiled_code": "select 2"}, "sql", "select 2"),
        ({"raw_code": "{{ x() }}", "compiled_sql": "select 2"}, "sql", "select 2"),
        ({"raw_code": "{{ x() }}", "compiled_code": "", "relation_name": "a"}, "sql", None),
        ({"raw_code": "import x", "language": "python"}, "sql", None),
    ],
)
def test_a_manifest_gives_all_that_a_change_can_show_in(given, field, expected):
    columns = {"n": {"data_type": "text"}, "bare": {}}
    assert getattr(manifest(node(A, columns=columns, **given))[A], field) == expected


def test_a_ref_in_a_manifest_names_the_model_that_it_means():
    project = manifest(node(A), node(B, raw_code="select id from {{ ref('a') }}"))
    assert project[B].sql == f"select id from {project[A].relation}"


def test_compiled_sql_names_its_parents_as_plain_sql_would():
    inlined = {"id": A, "sql": " __dbt__cte__a as (select 1 id)"}
    compiled = f"with{inlined['sql']} select id from db.s.orders, db.s.orders_old"
    parents = {"depends_on": {"nodes": [A, RAW]}, "extra_ctes": [inlined]}
    child = node(B, raw_code="{{ x() }}", compiled_code=compiled, **parents)
    project = manifest(node(A), node(RAW, relation_name="db.s.orders"), child)
    assert project[B].sql == (
        f"with __dbt__cte__a as (select * from {project[A].relation}) "
        f"select id from {project[RAW].relation}, db.s.orders_old"
    )


@pytest.mark.parametrize(
    ("given", "tested", "expected"),
    [
        ({"raw_code": "select 1"}, [A, B], DbtTest("t", sql="select 1")),
        ({}, [A, B], DbtTest("t")),
        ({"test_metadata": {"name": "unique"}}, [B], DbtTest("unique")),
        (
            {
                "test_metadata": {"name": "in", "kwargs": {"model": "m", "values": [1]}},
                "column_name": '"id"',
                "config": {"severity": "warn"},
                "attached_node": A,
            },
            [A],
            DbtTest("in", "id", {"values": [1], "config": {"severity": "warn"}}),
        ),
    ],
)
def test_a_manifests_test_keeps_its_settings_and_goes_to_the_tables_it_checks(
    given, tested, expected
):
    test = node("test.shop.t", depends_on={"nodes": [A, B]}, **given)
    project = manifest(node(A), node(B, depends_on={"nodes": [A]}), test)
    assert {id: m.tests for id, m in project.items() if m.tests} == dict.fromkeys(
        tested, (expected,)
    )


def test_a_seed_that_changed_between_two_manifests_is_a_gap():
    base, head = (manifest(node("seed.shop.s", checksum={"checksum": each})) for each in "12")
    assert list(find_changes(Comparison(base, head)).gaps) == ["seed.shop.s"]
