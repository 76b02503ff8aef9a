"""A change that a diff showed, judged against the catalog as the pull request would leave it."""

from dataclasses import replace

import pytest

from guards.core.case import Case
from guards.core.policy import Policy
from guards.core.snapshot import Assertion, Column, Label, Owner, Query
from guards.dbt.files import read_projects
from guards.jobs.change import judge_change
from guards.jobs.check.diff import Comparison, Diff, find_changes
from guards.jobs.check.matching import match_model
from guards.jobs.check.steps import ChangeSteps
from tests.support.changes import made
from tests.support.snapshots import NOW, asset, snapshot, urn

A, B, CHART = urn("a"), urn("b"), "urn:li:chart:(looker,sales)"
TABLE = asset(
    A,
    "id note",
    owners=(Owner("urn:li:corpGroup:shop", "Shop"),),
    assertions=(Assertion("urn:li:assertion:1"),),
)
BOTH, DROPPED, FROM_A = "select 1 id, 2 note", "select 1 id", "from {{ ref('a') }}"
MACRO = "select {{ cents() }} " + FROM_A


def chart(source, column):
    return asset(CHART, edges=[(source, column)])


def judged(before, after, *others, table=TABLE, altered=None):
    """Judge the change to the model `a`, which has two columns unless the files say otherwise."""

    def files(models):
        given = {n if "/" in n else f"models/{n}.sql": t for n, t in ({"a": BOTH} | models).items()}
        return given | {"dbt_project.yml": "name: shop\nmodels: {shop: {a: {+access: private}}}"}

    base, head = read_projects(files(before), files(before | after))
    evidence = snapshot(*filter(None, (table, *others)))
    datasets = [each.urn for each in evidence.assets.values() if each.kind == "dataset"]
    matches = {
        id: match_model(m, datasets, evidence.assets, None) for id, m in (head | base).items()
    }
    comparison = Comparison(base, head, "snowflake", altered=[altered] if altered else [])
    steps = ChangeSteps(comparison, find_changes(comparison), matches)
    own = (each for each in steps.all() if each.head.model == "model.shop.a")
    step = steps.step((altered,)) if altered else next(own)
    return judge_change(Case(step.model_validate(step.as_json()), evidence, Policy(), NOW))


def result(judgement):
    rules = {finding.rule for finding in judgement.verdict.findings}
    return " ".join([judgement.verdict.outcome, *sorted(rules)])


def lists(judgement):
    return {table.title.split()[0]: [row[0] for row in table.rows] for table in judgement.tables}


BREAKS, LOGIC, GAP = "block breaking-lineage", "review changed-logic", "review evidence-gap"


@pytest.mark.parametrize(
    ("after", "reader", "expected"),
    [
        (DROPPED, chart(A, "note"), BREAKS),
        (DROPPED, chart(A, "id"), "pass"),
        ("select 1 id, 2 title", chart(A, "note"), BREAKS),
        ("select 1 id, 2 title", chart(A, "id"), "pass"),
        ("", chart(A, "id"), BREAKS),
        ("select 1 id, 3 note", chart(A, "note"), LOGIC),
        ("select 1 id, 3 note", chart(A, "id"), "pass"),
        ("select 1 id, 3 note", asset(CHART, inputs=[A]), LOGIC),
        (f"{BOTH} where 1 > 0", chart(A, "id"), LOGIC),
        ("select 1 id, 2::text note", chart(A, "note"), BREAKS),
        ("select 1 id, 2::date note", chart(A, "id"), "pass"),
        ("{{ config(alias='new') }} " + BOTH, chart(A, "id"), BREAKS),
    ],
)
def test_a_change_is_judged_by_the_readers_outside_the_project(after, reader, expected):
    assert result(judged({}, {"a": after}, reader)) == expected


def test_a_change_of_logic_says_what_changed_and_asks_only_if_it_reaches_something():
    reached, alone = (judged({}, {"a": "select 1 id, 3 note"}, chart(A, c)) for c in ("note", "id"))
    assert reached.message.startswith("How it computes note changed.")
    assert (bool(reached.next_step), bool(alone.next_step)) == (True, False)
    assert judged({}, {"a": f"{BOTH} limit 1"}).message.startswith("Its set of rows changed.")


PII = Column("note", labels=(Label("urn:li:tag:pii", "PII"),))


@pytest.mark.parametrize(
    ("after", "columns", "expected"),
    [
        (DROPPED, (Column("id"), PII), "pass sensitive-data"),
        ("select 2 note", (Column("id"), PII), "pass"),
        ("", (Column("id", is_key=True), PII), "review key-column sensitive-data"),
    ],
)
def test_the_rules_see_the_changed_column_or_all_of_a_deleted_table(after, columns, expected):
    assert result(judged({}, {"a": after}, table=replace(TABLE, columns=columns))) == expected


def test_a_deleted_table_whose_columns_are_not_known_still_breaks_its_readers():
    bare, reader = replace(TABLE, columns=()), asset(CHART, inputs=[A])
    assert result(judged({"a": "select {{ x() }}"}, {"a": ""}, reader, table=bare)) == BREAKS


def test_a_deleted_table_whose_columns_are_not_known_is_still_used_by_its_queries():
    bare = replace(
        TABLE, columns=(), queries=(Query("urn:li:query:1", "", "select x from shop.a"),)
    )
    assert (
        result(judged({"a": "select {{ x() }}"}, {"a": ""}, table=bare)) == "pass observed-queries"
    )


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        (made("model.shop.a", "rename", "note", "title"), ("rename", "note", "title")),
        (made("model.shop.a", "drop"), ("drop", None, None)),
    ],
)
def test_the_plan_names_the_change_that_is_judged(found, expected):
    plan = ChangeSteps(Comparison({}, {}), Diff(), {}).step((found,))
    assert (plan.operation, plan.column, plan.to) == expected


@pytest.mark.parametrize(
    ("before", "after", "stored", "expected"),
    [
        ("varchar(40)", "varchar(20)", "VARCHAR(10)", LOGIC),
        ("varchar(10)", "varchar(20)", "VARCHAR(40)", "pass"),
    ],
)
def test_a_retype_starts_from_the_bases_type_whatever_the_catalog_saw(
    before, after, stored, expected
):
    table = replace(TABLE, columns=(Column("NOTE", native_type=stored),))
    models = ({"a": f"select 2::{kind} note"} for kind in (before, after))
    assert result(judged(*models, chart(A, "note"), table=table)) == expected


@pytest.mark.parametrize("table", [None, replace(TABLE, presence="missing")])
def test_a_model_that_the_catalog_lacks_is_never_passed(table):
    assert result(judged({}, {"a": DROPPED}, table=table)).startswith(GAP)
    reader = {"b": f"select note {FROM_A}"}
    assert result(judged(reader, {"a": DROPPED}, table=table)).startswith(BREAKS)


READS_NOTE = asset(B, "n", edges=[(A, "note", "n")], sql="select note as n from shop.a")
READS_ID = asset(B, "n", edges=[(A, "id", "n")], sql="select id as n from shop.a")


@pytest.mark.parametrize(
    ("before", "after", "known", "expected", "listed"),
    [
        (f"select note n {FROM_A}", None, READS_ID, BREAKS, {}),
        (f"select note n {FROM_A}", None, None, BREAKS, {}),
        (f"select a.note n {FROM_A}", None, READS_ID, BREAKS, {}),
        (f"select id n {FROM_A}", None, READS_NOTE, "pass", {}),
        (f"select note n {FROM_A}", f"select id n {FROM_A}", READS_NOTE, "pass", {"Fixed": ["b"]}),
        (f"select note n {FROM_A}", "", READS_NOTE, "pass", {"Fixed": ["b"]}),
        (f"select note n {FROM_A}", f"select note + 1 n {FROM_A}", READS_NOTE, BREAKS, {}),
        (f"select id n {FROM_A}", f"select id + 1 n {FROM_A}", READS_ID, "pass", {}),
        (f"select * {FROM_A}", None, READS_NOTE, "pass", {"It": ["b"]}),
        (f"select * {FROM_A}", f"select id {FROM_A}", READS_NOTE, "pass", {}),
        (MACRO, None, READS_NOTE, BREAKS, {}),
        (MACRO, None, READS_ID, "pass", {}),
        (MACRO, None, None, "review unknown-consumer", {}),
        (MACRO, f"{MACRO} where 1", READS_ID, "review unknown-consumer", {}),
        (f"select ( {FROM_A}", None, READS_ID, "review unknown-consumer", {}),
    ],
)
def test_the_projects_own_sql_speaks_for_its_models(before, after, known, expected, listed):
    edits = {"a": DROPPED} | ({} if after is None else {"b": after})
    judgement = judged({"b": before}, edits, known)
    assert (result(judgement), lists(judgement)) == (expected, listed)


def test_a_reader_that_the_pull_request_adds_counts():
    assert result(judged({}, {"a": DROPPED, "b": f"select note {FROM_A}"})) == BREAKS


def test_a_new_reader_counts_although_the_catalog_holds_only_its_urn():
    dangling = asset(urn("b", "dbt"), presence="missing")
    assert result(judged({}, {"a": DROPPED, "b": f"select note {FROM_A}"}, dangling)) == BREAKS


def test_the_column_is_found_in_a_join_and_under_the_models_own_name():
    before = {"x": "select 1 k", "b": f"select note {FROM_A}, {{{{ ref('x') }}}}"}
    assert result(judged(before, {"a": DROPPED})) == BREAKS
    node = replace(TABLE, urn=urn("stored"), properties={"dbt_unique_id": "model.shop.a"})
    assert result(judged({"b": f"select a.note {FROM_A}"}, {"a": DROPPED}, table=node)) == BREAKS


def test_a_model_that_the_catalog_lacks_is_read_in_the_warehouses_dialect():
    before = {"b": f"select id, note {FROM_A}", "c": "select $2 n from {{ ref('b') }}"}
    behind = judged(before, {"a": DROPPED}).impact[-1]
    assert (behind.exposure, behind.reason) == ("unknown", "its SQL picks a column by its position")


def test_only_a_child_that_inherits_the_same_change_is_said_to_be_judged_apart():
    before = {"b": f"select * {FROM_A}", "c": "select * from {{ ref('b') }}"}
    assert lists(judged(before, {"a": DROPPED})) == {"It": ["b"]}


def test_an_input_from_outside_the_project_still_carries_the_column_into_a_model():
    outside = asset(urn("outside"), "x", edges=[(A, "note", "x")])
    known = asset(B, "n", edges=[(outside.urn, "x", "n")])
    found = judged({"b": f"select id n {FROM_A}"}, {"a": DROPPED}, outside, known).impact
    assert {each.urn: each.exposure for each in found} == {outside.urn: "exposed", B: "exposed"}


def test_the_stale_evidence_of_a_models_sibling_goes_with_its_own():
    node = replace(READS_NOTE, urn=urn("b", "dbt"), platform="dbt", siblings=(B,))
    table = replace(READS_NOTE, siblings=(node.urn, urn("unseen")))
    assert result(judged({"b": f"select id n {FROM_A}"}, {"a": DROPPED}, node, table)) == "pass"


def test_a_model_follows_its_parent_to_a_new_table():
    moved = {"a": "{{ config(schema='new') }} " + BOTH}
    judgement = judged({"b": f"select note n {FROM_A}"}, moved, READS_NOTE)
    assert result(judgement) == "pass"
    assert judgement.message.startswith("The model stays")
    assert result(judged({"b": f"select note n {FROM_A}"}, {"a": ""}, READS_NOTE)) == BREAKS


def test_a_moved_table_still_reaches_a_model_by_way_of_a_source():
    before = {
        "models/raw.yml": "sources: [{name: shop, tables: [{name: copy}]}]",
        "b": f"select 1 n {FROM_A}, {{{{ source('shop', 'copy') }}}}",
    }
    copy = asset(urn("copy"), "id", inputs=[A])
    found = judged(before, {"a": "{{ config(schema='new') }} " + BOTH}, copy, READS_ID).impact
    assert {each.urn: each.exposure for each in found} == {copy.urn: "exposed", B: "exposed"}


def test_a_source_that_a_migration_drops_is_lost_to_the_projects_models_too():
    before = {
        "models/raw.yml": "sources: [{name: shop, tables: [{name: raw}]}]",
        "a": "select id from {{ source('shop', 'raw') }}",
    }
    dropped, raw = made("source.shop.shop.raw", "drop"), replace(TABLE, urn=urn("raw"))
    assert result(judged(before, {}, raw, altered=dropped)) == BREAKS


NAMED = "block named-in-dbt"
TESTED = "models: [{name: a, columns: [{name: %s, data_tests: [unique]}]}]"
INCREMENTAL = "select id %s {%% if is_incremental() %%} where %s > 0 {%% endif %%}"


@pytest.mark.parametrize(
    ("files", "after", "expected"),
    [
        ({"models/a.yml": TESTED % "NOTE"}, DROPPED, NAMED),
        ({"models/a.yml": TESTED % "note"}, "select 1 id, 2 title", NAMED),
        ({"models/a.yml": TESTED % "note"}, "select 1 id, 3 note", "pass"),
        ({"models/a.yml": TESTED % "id"}, DROPPED, "pass"),
        ({"tests/t.sql": f"select note {FROM_A}"}, DROPPED, NAMED),
        ({"tests/t.sql": f"select id {FROM_A}"}, DROPPED, "pass"),
        ({"tests/t.sql": f"select note {FROM_A}, {{{{ ref('x') }}}}"}, DROPPED, NAMED),
        ({"tests/t.sql": f"select x.note {FROM_A}, {{{{ ref('x') }}}}"}, DROPPED, "pass"),
        ({"b": INCREMENTAL % (FROM_A, "note")}, DROPPED, f"{GAP} unknown-consumer"),
        ({"b": INCREMENTAL % (FROM_A, "id")}, DROPPED, "pass"),
        ({"b": INCREMENTAL % (FROM_A, "id")}, f"{BOTH} limit 1", LOGIC),
    ],
)
def test_a_test_that_names_the_column_blocks_and_a_conditional_part_is_a_gap(
    files, after, expected
):
    assert result(judged(files, {"a": after})) == expected
