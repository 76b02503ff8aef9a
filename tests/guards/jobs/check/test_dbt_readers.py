"""Each planted break of a dbt project blocks, and passes once its reader is updated."""

from dataclasses import replace

import pytest

from agent_graph.jobs.change import JOB
from guards.core.canonical import plain
from guards.core.case import Case
from guards.core.policy import Policy
from guards.core.snapshot import Assertion, Owner
from guards.dbt.files import read_projects
from guards.dbt.project import aligned
from guards.jobs.change.step import ChangeStep
from guards.jobs.check.judge import CheckStep, judge_check
from guards.jobs.check.pull_request import PullRequestFacts
from tests.support.dbt_breaks import BREAKS, FILES, HARMLESS, IN_A_MACRO_BRANCH
from tests.support.snapshots import NOW, asset, snapshot, urn

CARED_FOR = {"owners": (Owner("urn:li:corpGroup:a", "A"),), "assertions": (Assertion("check"),)}


def checked(before, after, *others, scripts=None):
    """Return the worst outcome and every reason. The catalog knows the tables, and no lineage."""
    base, head = read_projects(before, after)
    base = {id: replace(model, access="private") for id, model in base.items()}
    tables = {m.table: asset(urn(m.table), **CARED_FOR) for m in base.values()}
    evidence = snapshot(*({each.urn: each for each in (*tables.values(), *others)}.values()))
    # In place of dbt, which alone can render the macro: a full build has no incremental filter.
    for side in (base, head):
        if fresh := side.get("model.shop.fresh"):
            sql = f"select id from {side['model.shop.orders'].relation}"
            side[fresh.id] = replace(fresh, sql=sql)
    request = PullRequestFacts("main", base, aligned(head, base), scripts=scripts or {})
    candidates = {id: [urn(model.table)] for id, model in request.compared().items()}
    candidates = {id: urns for id, urns in candidates.items() if urns[0] in evidence.assets}
    facts = {"pull_request": plain(request), "candidates": candidates}
    gate = judge_check(Case(CheckStep(), evidence, Policy(), NOW, facts))
    steps = map(ChangeStep.model_validate, gate.follow_ups)
    results = [gate, *(JOB.judge(Case(step, evidence, Policy(), NOW)) for step in steps)]
    outcome = max((each.verdict.outcome for each in results), key=["pass", "review", "block"].index)
    findings = (finding for each in results for finding in each.verdict.findings)
    return outcome, "\n".join(f.message for f in findings if f.severity == outcome)


@pytest.mark.parametrize("planted", BREAKS, ids=lambda each: each.column)
def test_a_break_blocks_with_its_reader_until_that_is_updated(planted):
    outcome, reasons = checked(FILES, planted.broken())
    assert outcome == "block"
    assert planted.finding in reasons
    assert checked(FILES, planted.mended()) == ("pass", "")


@pytest.mark.parametrize("planted", HARMLESS, ids=lambda each: each.column)
def test_a_name_in_prose_a_literal_or_a_comment_is_no_reader(planted):
    assert checked(FILES, planted.broken()) == ("pass", "")


def test_a_column_that_only_a_macros_branch_reads_is_not_passed():
    outcome, reasons = checked(FILES, IN_A_MACRO_BRANCH.broken())
    assert outcome == "review"
    assert IN_A_MACRO_BRANCH.finding in reasons


def without(*paths):
    return {path: text for path, text in FILES.items() if path not in paths}


def test_what_still_refers_to_a_deleted_model_blocks():
    gone = ("models/people.sql", "snapshots/history.sql", "snapshots/sightings.yml")
    assert checked(FILES, without(*gone)) == (
        "block",
        "tests/joined.sql: the test joined refers to people",
    )
    assert checked(FILES, without(*gone, "tests/joined.sql")) == ("pass", "")


def test_a_column_that_a_contract_does_not_list_blocks():
    added = {"models/signed.sql": FILES["models/signed.sql"] + ", 1 as more"}
    outcome, reasons = checked(FILES, FILES | added)
    assert (outcome, "its contract does not list `more`" in reasons) == ("block", True)


UNION = "select * from {{ ref('x') }} union all select * from {{ ref('y') }}"
UNITED = {
    "dbt_project.yml": "name: shop",
    "models/x.sql": "select 1 as id, 2 as qty, 3 as amt",
    "models/y.sql": "select 4 as id, 5 as qty, 6 as amt",
    "models/u.sql": f"with s as ({UNION}) select id, amt from s",
}
X = {"models/x.sql": "select 1 as id, 3 as amt, 2 as qty"}
Y = {"models/y.sql": "select 4 as id, 6 as amt, 5 as qty"}


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        (X, "block"),
        (Y, "block"),
        (X | Y, "pass"),
        (X | {"models/u.sql": UNITED["models/u.sql"].replace("*", "id, qty, amt")}, "pass"),
    ],
)
def test_columns_that_change_places_break_a_union_of_stars(edits, expected):
    assert checked(UNITED, UNITED | edits)[0] == expected


@pytest.mark.parametrize(
    ("reader", "expected"),
    [
        ("select * from shop.x union all select * from shop.other", "block"),
        ("select * from shop.x", "pass"),
        (None, "review"),
    ],
)
def test_a_reader_outside_the_project_may_take_columns_by_position_too(reader, expected):
    table = asset(urn("x"), "id qty amt", **CARED_FOR)
    outside = asset(urn("outside"), "id qty amt", inputs=[table.urn], sql=reader)
    other, chart = (
        asset(urn("other"), "id qty amt"),
        asset("urn:li:chart:(a,b)", inputs=[table.urn]),
    )
    alone = UNITED | {"models/u.sql": ""}
    assert checked(alone, alone | X, table, outside, other, chart)[0] == expected


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("create or replace table shop.a as select id from shop.a", "block"),
        ("create or replace table shop.a as select * exclude (amt) from shop.a", "block"),
        ("drop table shop.a; create table shop.a (id int, primary key (id))", "block"),
        ("create or replace view shop.a (id, total) as select id, amt from shop.b", "block"),
        ("create or replace table shop.a as select id, amt from shop.a", "review"),
        ("create or replace table shop.a as select * from shop.elsewhere", "review"),
        ("create or replace table shop.fresh as select 1 as id", "pass"),
    ],
)
def test_a_table_made_anew_loses_the_columns_that_it_leaves_out(script, expected):
    files = {
        "dbt_project.yml": "name: shop",
        "models/raw.yml": "sources: [{name: shop, tables: [{name: a}]}]",
        "models/x.sql": "select id, amt from {{ source('shop', 'a') }}",
    }
    table = asset(urn("a"), "id qty amt", **CARED_FOR)
    assert checked(files, files, table, scripts={"2.sql": ("", script)})[0] == expected
