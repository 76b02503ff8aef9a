"""When a draft is accepted, and what its files then claim."""

from dataclasses import replace
from unittest.mock import Mock

import pytest
import yaml
from jinja2 import Template

from agent_graph.executors.duckdb_executor import open_duckdb
from guards.builders.model_files import model_name, model_sql, schema_yml
from guards.core.canonical import plain
from guards.core.case import Case
from guards.core.plan import Plan
from guards.core.policy import Policy
from guards.core.snapshot import Column, Gap, Label
from guards.jobs.model.draft import Attempt, DraftTrial
from guards.jobs.model.judge import draft_of, judge_model
from guards.jobs.model.trial import run_trial
from guards.probes import QueryError
from tests.support.snapshots import NOW, asset, snapshot, urn

COLUMNS = [
    Column("id", "id", "INT", nullable=False),
    Column("age", "age", "INT"),
    Column("email", "email", "VARCHAR", labels=(Label("urn:li:tag:PII", "PII"),)),
    Column("fax", "fax", "VARCHAR"),
]
USERS = asset(urn("users"), COLUMNS, primary_key=("id",), siblings=(urn("users", "dbt"),))
USERS_IN_DBT = asset(
    urn("users", "dbt"),
    [*COLUMNS[:3], replace(COLUMNS[3], deprecated=True)],
    siblings=(USERS.urn,),
    properties={"dbt_unique_id": "model.shop.users"},
)
TABLES = {
    "users": USERS,
    "visits": asset(urn("visits"), COLUMNS[:2], primary_key=("id",)),
    "old": asset(urn("old"), "id", deprecation=""),
    "events": asset(urn("raw.events'v2"), COLUMNS[1:2]),
    "bare": asset(urn("bare")),
    "remote": asset(urn("remote", "postgres"), "id"),
}
RAN = DraftTrial(rows=5, columns=1)


def case_for(sql, trial=RAN, gaps=(), policy=None, **facts):
    bound = tuple(((name,), table.urn) for name, table in TABLES.items() if name in sql)
    facts["draft"] = plain(Attempt("mart", sql, bound, trial))
    catalog = snapshot(USERS_IN_DBT, *TABLES.values(), gaps=gaps)
    return Case(Plan(job="model"), catalog, Policy.model_validate(policy or {}), NOW, facts)


def verdict_on(sql, **rest):
    return judge_model(case_for(sql, **rest)).verdict


FIXED = [
    ("select id from users; select 1", {"trial": None}, "not-one-query", "read-only SELECT"),
    ("select id from users for update", {"trial": None}, "not-one-query", "writes or locks"),
    ("select {{ run() }} from users", {"trial": None}, "not-one-query", "has Jinja"),
    ("select from where", {"trial": None}, "not-one-query", "read-only SELECT"),
    ("select 1 as one", {"trial": None}, "unknown-table", "reads no table"),
    ("select id from ghosts", {"trial": None}, "unknown-table", "is not a live table"),
    ("select id from users, numbers(3)", {"trial": None}, "unknown-table", "from a function"),
    ("select id from bare", {"trial": None}, "unknown-table", "has no schema"),
    ("select a from numbers(3)", {"trial": None}, "unknown-table", "from a function"),
    ("select phone from users", {"trial": None}, "unknown-column", "no column `phone`"),
    ("select id from users, visits", {"trial": None}, "unknown-column", "qualified columns"),
    ("select id + 1 from users", {}, "unnamed-column", "no plain name"),
    ("select id from users", {"trial": DraftTrial(columns=2)}, "unnamed-column", "one name"),
    ("select id from users", {"gaps": (Gap(USERS.urn, "cut"),)}, "evidence-unread", "cut"),
]
WAIVABLE = [
    ("select u.id from users u, remote", {}, "several-warehouses", "postgres and snowflake"),
    ("select id from old", {}, "deprecated-asset", "is deprecated"),
    ("select fax from users", {}, "deprecated-asset", "the column `fax`"),
    ("select id from users", {"trial": None}, "does-not-run", "not tried"),
    ("select id from users", {"trial": DraftTrial("it overflows")}, "does-not-run", "it overflows"),
]


@pytest.mark.parametrize(("sql", "facts", "rule", "cause"), FIXED + WAIVABLE)
def test_each_fault_rejects_a_draft_with_its_cause(sql, facts, rule, cause):
    judgement = judge_model(case_for(sql, **facts))
    [finding] = judgement.verdict.findings
    assert (judgement.verdict.label, finding.rule) == ("rejected", rule)
    assert cause in finding.message
    assert "was rejected" in judgement.message


@pytest.mark.parametrize(
    ("sql", "facts", "rule", "label"),
    [(*row[:3], "rejected") for row in FIXED] + [(*row[:3], "accepted") for row in WAIVABLE],
)
def test_no_policy_accepts_a_draft_that_is_not_grounded(sql, facts, rule, label):
    policy = {"rules": {rule: {"severity": "pass"}}}
    assert verdict_on(sql, policy=policy, **facts).label == label


@pytest.mark.parametrize(
    ("sql", "noted"),
    [
        ("select id from users", []),
        ("{{ config(materialized='table') }} select id from users", []),
        ("select u.id from users u join visits v on u.id = v.id", []),
        ("select id from users where email like 'a%'", ["sensitive-column"]),
    ],
)
def test_a_grounded_draft_is_accepted_and_sensitive_reads_are_noted(sql, noted):
    verdict = verdict_on(sql)
    assert (verdict.label, [finding.rule for finding in verdict.findings]) == ("accepted", noted)


@pytest.mark.parametrize(
    ("trial", "state"), [(RAN, "pass"), (DraftTrial("it overflows"), "fail"), (None, "not_run")]
)
def test_the_trial_passes_only_if_the_draft_ran(trial, state):
    [check] = judge_model(case_for("select id from users", trial)).checks
    assert check.state == state


@pytest.mark.parametrize(
    ("sql", "number", "shown"),
    [("select id from users", 2, 1), ("select id from users", None, 0), ("", 2, 0)],
)
def test_a_draft_is_shown_if_the_user_did_not_write_it(sql, number, shown):
    assert len(judge_model(case_for(sql, number=number)).tables) == shown


def tried(sql):
    with open_duckdb(10) as executor:
        return run_trial(executor, draft_of(case_for(sql)))


@pytest.mark.parametrize(
    ("sql", "tests"),
    [
        ("select id as a, age as b from visits", ["unique not_null", ""]),
        ("select age as a from visits where age is not null limit 1", [""]),
        ("select id + 0 as a from visits", [""]),
        ("select 1 as a, id + age as b from visits limit 1", ["", ""]),
        ("select id as a from (select 1 as id from visits) t limit 1", [""]),
        ("select age as a from events limit 1", [""]),
        ("with t as (select id + 0 as k from visits) select k as a from t", [""]),
        ("with t as (select id as id from visits) select id as a from t", ["unique not_null"]),
        ("select age as a, count(*) as b from visits group by 1", ["unique", "not_null"]),
        ("select age as a from visits group by age, id limit 1", [""]),
        ("select max(age) as a from visits group by id limit 1", [""]),
        ("select v.id as a from visits v join visits w on v.id = w.id", ["not_null"]),
        ("select w.id as a from visits v left join visits w on v.id = w.id", [""]),
        ("select id as a from visits union select id from visits", [""]),
        ('select id as "Key", id as b from visits', ["", "unique not_null"]),
    ],
)
def test_a_schema_test_is_claimed_only_if_the_query_implies_it(sql, tests):
    trial = tried(sql)
    assert (trial.error, trial.columns) == ("", len(tests))
    assert [" ".join(found) for found in trial.tests.values()] == tests


def test_a_draft_that_fails_on_rows_or_takes_too_long_has_not_run():
    assert "Conversion Error" in tried("select email::int as a from users").error
    assert "no rows can be generated" in tried("select 1 as a from bare").error
    interrupted = Mock(**{"execute.side_effect": QueryError("interrupted", "time")})
    draft = draft_of(case_for("select id from visits"))
    assert run_trial(interrupted, draft) == DraftTrial("it takes too long")


def test_the_schema_keeps_sensitive_labels_and_declares_what_dbt_lacks():
    trial = DraftTrial(tests={"id": ("unique",), "contact": ()})
    draft = draft_of(case_for("select v.id, lower(email) as contact from users, visits v", trial))
    schema = yaml.safe_load(schema_yml(draft, "mart", ""))
    assert schema["sources"] == [{"name": "shop", "tables": [{"name": "visits"}]}]
    assert schema["models"][0]["columns"] == [
        {"name": "id", "data_tests": ["unique"]},
        {"name": "contact", "config": {"tags": ["PII"]}},
    ]


@pytest.mark.parametrize(
    ("sql", "written"),
    [
        ("select id from users;", "select id from {{ ref('users') }}"),
        ("select users.id from users", "select users.id from {{ ref('users') }} as users"),
        ("select users.id from users users", "select users.id from {{ ref('users') }} users"),
        ("select id from visits", "select id from {{ source('shop', 'visits') }}"),
    ],
)
def test_the_model_is_the_draft_with_dbt_calls(sql, written):
    draft = draft_of(case_for(sql))
    assert model_sql(draft, draft.statement) == f"{written}\n"


def test_a_model_does_not_take_the_name_of_one_that_it_reads():
    draft = draft_of(case_for("select u.id from users u, visits"))
    assert [model_name(name, draft) for name in ("users", "mart")] == ["users_model", "mart"]


def test_a_new_source_is_declared_in_its_own_database():
    draft = draft_of(case_for("select age from events"))
    [source] = yaml.safe_load(schema_yml(draft, "mart", ""))["sources"]
    assert source == {"name": "raw", "database": "shop", "tables": [{"name": "events'v2"}]}
    call = Template(model_sql(draft, draft.statement)).render(source=lambda *names: names[1])
    assert call == "select age from events'v2"
