import json
from dataclasses import replace

import duckdb
import pytest
import yaml
from jinja2 import Environment

from guards.builders.containment.package import containment_files
from guards.core.case import Case
from guards.core.errors import InputError
from guards.core.plan import Plan
from guards.core.policy import IncidentPolicy, Policy
from guards.core.snapshot import Assertion, Column, Gap, Label, Owner
from guards.jobs.incident.dbt_results import as_assertion
from guards.jobs.incident.failure import column_types
from guards.jobs.incident.judge import judge_incident
from guards.jobs.incident.proposal import propose_containment
from guards.jobs.incident.rule import MAX_RULE_CHARACTERS, parse_rule, rule_of
from guards.jobs.incident.rule import tested_columns as columns_of
from tests.support.snapshots import NOW, asset, snapshot, urn

ORDERS = urn("orders")
SOURCE = asset(ORDERS, "id amount")
CRITICAL, STAGING = (Label(f"urn:li:tag:{name}", name) for name in ("Critical", "staging"))


def reader(name="mart", column="amount", **rest):
    return asset(urn(name), "x", edges=[(ORDERS, column, "x")], **rest)


def case_for(*assets, gaps=(), also=(), warnings="low", **signal):
    signals = [{"dataset": ORDERS, "column": "amount"} | each for each in (signal, *also)]
    plan = Plan(job="incident", datasets=(ORDERS,))
    policy = Policy(incident=IncidentPolicy(dbt_warnings=warnings))
    return Case(plan, snapshot(SOURCE, *assets, gaps=gaps), policy, NOW, {"signals": signals})


def in_dbt(its_asset, unique_id):
    return replace(its_asset, properties={"dbt_unique_id": unique_id})


def files_of(case):
    return {path: text for path, (text, _) in containment_files(case, judge_incident(case)).items()}


@pytest.mark.parametrize(
    ("consumer", "signal", "action"),
    [
        (reader(), {}, "quarantine"),
        (reader("stg_orders"), {}, "monitor"),
        (replace(reader("stg_orders"), kind="dashboard"), {}, "quarantine"),
        (reader(labels=(STAGING,)), {}, "monitor"),
        (reader(), {"state": "warned"}, "monitor"),
        (reader(), {"state": "warned", "warnings": "high"}, "quarantine"),
        (reader(), {"warnings": "ignore"}, "quarantine"),
        (reader(), {"column": "id", "also": [{}]}, "quarantine"),
        (reader(), {"also": [{"column": "id"}]}, "quarantine"),
        (reader(), {"severity": "LOW"}, "monitor"),
        (reader(labels=(CRITICAL,)), {"severity": "low"}, "quarantine"),
        (reader(column="id"), {}, "continue"),
        (reader(column="id"), {"column": None}, "quarantine"),
        (reader(column="id"), {"column": "renamed_since"}, "quarantine"),
        (reader(column="id"), {"column": None, "rule": "amount > 0"}, "quarantine"),
        (reader(column="id"), {"rule": "unique(amount)"}, "quarantine"),
        (reader(column="id"), {"rule": "amount >= id"}, "quarantine"),
        (reader(column="id"), {"gaps": (Gap(ORDERS, "cut short"),)}, "require_review"),
        (asset(urn("mart"), "x", inputs=[ORDERS]), {}, "require_review"),
        (asset(urn("mart"), "x", inputs=[ORDERS], description="Sums amount."), {}, "monitor"),
        (asset(urn("mart"), "x amount", inputs=[ORDERS]), {"rule": "amount > id"}, "monitor"),
        (asset(urn("mart"), inputs=[ORDERS]), {}, "require_review"),
        (asset(urn("mart"), inputs=[ORDERS]), {"column": None}, "quarantine"),
        (
            asset(
                urn("mart"),
                "n",
                inputs=[ORDERS],
                sql="select count(id) n from shop.orders where amount > 0",
            ),
            {},
            "quarantine",
        ),
    ],
)
def test_each_asset_gets_its_action_and_the_worst_is_the_verdict(consumer, signal, action):
    judgement = judge_incident(case_for(consumer, **signal))
    assert (judgement.impact[0].action, judgement.verdict.label) == (action, action)


def test_a_check_with_no_result_is_neither_a_failure_nor_a_pass():
    judgement = judge_incident(case_for(reader(), state="unknown"))
    assert (judgement.verdict.outcome, judgement.impact) == ("review", ())


@pytest.mark.parametrize(
    ("facts", "label", "rules"),
    [
        ({}, "continue", ["bad-data"]),
        ({"state": "ignored"}, "ignored", []),
        ({"also": [{"dataset": None}]}, "continue", ["bad-data"]),
        ({"state": "warned", "warnings": "ignore"}, "ignored", []),
        ({"also": [{"state": "unknown"}]}, "require_review", ["no-result", "bad-data"]),
        ({"gaps": (Gap(ORDERS, "cut short"),)}, "require_review", ["evidence-gap", "bad-data"]),
    ],
)
def test_finding_nothing_downstream_is_enough_only_without_doubt(facts, label, rules):
    verdict = judge_incident(case_for(**facts)).verdict
    assert (verdict.label, [finding.rule for finding in verdict.findings]) == (label, rules)


def test_a_check_with_no_result_asks_for_another_run_and_writes_nothing():
    case = case_for(reader(), state="unknown")
    judgement = judge_incident(case)
    assert "neither is health" in judgement.message
    assert judgement.next_step == "Run the check again."
    assert propose_containment(case, judgement) is None


def check(name="", columns=("amount",), operator="NOT_NULL", **parameters):
    return Assertion(f"urn:li:assertion:{name}", name, columns, operator, parameters=parameters)


@pytest.mark.parametrize(
    ("assertion", "signal", "columns", "rule"),
    [
        (check(), {}, ["amount"], "NOT amount IS NULL"),
        (check(), {"rule": "amount > 0 -- no refunds"}, ["amount"], "amount > 0"),
        (check(columns=(), combination_of_columns="['gone']"), {}, [], None),
        (check(operator="NOT_IN", value="[0]"), {}, ["amount"], "NOT amount IN (0)"),
        (check(columns=("amount", "id")), {}, ["amount", "id"], None),
        (check(columns=("amount", "renamed_since")), {}, [], None),
        (check("expression_is_true", operator=""), {}, ["amount"], None),
        (check("expression_is_true", expression="> gone"), {}, ["amount"], None),
        (check("other", operator="", expression="> 0"), {}, ["amount"], None),
    ],
)
def test_a_failed_assertion_is_contained_with_or_without_a_rule(assertion, signal, columns, rule):
    source = replace(SOURCE, assertions=(check("on_id", ("id",)), assertion))
    case = case_for(source, column=None, assertion=assertion.urn, **signal)
    [failure] = judge_incident(case).details["failures"]
    assert (failure["columns"], failure["rule"]) == (columns, rule)
    assert failure["source"] == assertion.urn


def test_column_types_are_those_of_the_warehouse():
    node = asset(urn("orders", "dbt"), [Column("id", "id", "TEXT")], siblings=(ORDERS,))
    assert set(column_types(snapshot(node, SOURCE), node.urn)) == {"id", "amount"}
    assert set(column_types(snapshot(node, asset(ORDERS)), node.urn)) == {"id"}


HELD, WATCHED, FREE, UNKNOWN = (
    in_dbt(reader("held"), "model.shop.held"),
    in_dbt(reader("stg_watched"), "model.shop.stg_watched"),
    in_dbt(reader("free", "id"), "exposure.shop.free"),
    in_dbt(asset(urn("unknown"), "x", inputs=[ORDERS]), "model.shop.unknown"),
)
SHOP = (in_dbt(SOURCE, "source.shop.raw.orders"), HELD, WATCHED, FREE, UNKNOWN)


def test_only_what_may_continue_or_is_monitored_is_allowed_to_run():
    case = case_for(*SHOP)
    files = files_of(case)
    plan = json.loads(files["hold_plan.json"])
    assert (plan["allow"], plan["hold"]) == ([FREE.urn, WATCHED.urn], [HELD.urn, UNKNOWN.urn])
    assert judge_incident(case).details["dbt_held"] == ["model.shop.held", "model.shop.unknown"]
    [selector] = yaml.safe_load(files["selectors.yml"])["selectors"]
    elsewhere, *allowed = selector["definition"]["union"]
    assert [(each["method"], each["value"]) for each in allowed] == [
        ("exposure", "free"),
        ("fqn", "stg_watched"),
    ]
    excluded = elsewhere["union"][1]["exclude"]
    assert {"method": "source", "value": "shop.raw.orders", "children": True} in excluded
    assert [each["children"] for each in excluded] == [True] * 5


def test_a_table_that_failed_is_not_allowed_by_being_clear_of_another_failure():
    case = case_for(*SHOP, also=[{"dataset": FREE.urn, "column": "x"}])
    [selector] = yaml.safe_load(files_of(case)["selectors.yml"])["selectors"]
    assert [each["value"] for each in selector["definition"]["union"][1:]] == ["stg_watched"]


@pytest.mark.parametrize("unique_id", ["", "orders", "model.shop.{{ 7 * 7 }}"])
def test_there_is_no_selector_without_a_real_dbt_id(unique_id):
    assert "selectors.yml" not in files_of(case_for(in_dbt(reader(), unique_id)))


@pytest.mark.parametrize(
    ("unique_id", "relation"),
    [
        ("source.shop.raw.orders", "{{ source('raw', 'orders') }}"),
        ("model.shop.orders", "{{ ref('orders') }}"),
        ("model.shop.orders.v2", "{{ ref('orders') }}"),
        ("source.shop.orders", "shop.orders"),
        ("", "shop.orders"),
    ],
)
def test_the_dbt_test_reads_the_table_that_failed(unique_id, relation):
    files = files_of(case_for(in_dbt(SOURCE, unique_id), rule="amount > 0"))
    [test] = (text for path, text in files.items() if path.startswith("tests/"))
    assert f"from {relation}\n" in test.replace('"', "'")


def test_the_brief_leaves_out_no_owner_who_must_act():
    owned = [reader(f"m{n}", owners=(Owner(str(n), f"team {n:02}"),)) for n in range(13)]
    idle = reader("free", "id", owners=(Owner("idle", "idle"),))
    brief = files_of(case_for(*owned, idle))["brief.md"]
    assert [n for n in range(13) if f"team {n:02}" not in brief] == []
    assert "idle" not in brief


def test_an_approved_containment_marks_what_is_quarantined_and_records_what_is_clear():
    case = case_for(*SHOP)
    hooked = replace(case, facts={**case.facts, "webhook": "https://orchestrator.example/hook"})
    proposal = propose_containment(hooked, judge_incident(case))
    assert [tag.asset for tag in proposal.tags] == [HELD.urn] * 2
    assert proposal.details["exposed"]["first"] == [HELD.urn, WATCHED.urn]
    assert proposal.details["cleared"]["first"] == [FREE.urn]
    assert [(each.asset, each.type) for each in proposal.incidents] == [(ORDERS, "FIELD")]
    assert proposal.webhook[1]["hold"] == [HELD.urn, UNKNOWN.urn]
    assert propose_containment(case, judge_incident(case)).webhook is None


@pytest.mark.parametrize(
    ("first", "second", "count"),
    [
        ({"rule": "amount > 0"}, {"rule": "AMOUNT > 0", "description": "again"}, 1),
        ({"rule": "amount > 0"}, {"rule": "amount < 9"}, 2),
        ({"assertion": "one"}, {"assertion": "another"}, 2),
        ({"incident": "one"}, {"incident": "another"}, 2),
    ],
)
def test_only_the_same_failure_is_counted_once(first, second, count):
    assert len(judge_incident(case_for(also=[second], **first)).details["failures"]) == count


ROWS = "(values (1, 5, 'a'), (2, -1, 'b'), (2, null, 'it''s'), (3, 900, 'a')) t(id, amount, kind)"


@pytest.mark.parametrize(
    ("name", "column", "kwargs", "bad"),
    [
        ("not_null", "amount", {}, 1),
        ("unique", "id", {}, 2),
        ("accepted_values", "kind", {"values": ["a", "it's"]}, 1),
        ("accepted_values", "kind", {"values": ["a", 1]}, 2),
        ("value_lengths_to_be_between", "kind", {"max_value": 1}, 1),
        ("values_to_match_regex", "kind", {"regex": "^.$"}, 1),
        ("accepted_range", "amount", {"min_value": 0, "max_value": 100}, 2),
        ("accepted_range", "amount", {"min_value": 5, "inclusive": False}, 2),
        ("expression_is_true", "amount", {"expression": "> id"}, 1),
        ("unique_combination_of_columns", None, {"combination_of_columns": ["id", "kind"]}, 0),
    ],
)
def test_a_dbt_test_becomes_a_check_that_finds_the_same_rows(name, column, kwargs, bad):
    test = as_assertion("test.shop.x", {"name": name, "kwargs": kwargs}, column)
    rule = parse_rule(rule_of(test, columns_of(test), "duckdb"), "duckdb", ["id", "amount", "kind"])
    sql = f"with orders as (from {ROWS}) {rule.bad_rows('orders', 'duckdb')}"
    assert len(duckdb.sql(sql).fetchall()) == bad


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("amount >= 0; drop table orders", "no predicate"),
        ("amount in (select 1)", "no predicate"),
        ("amount >=", "no predicate"),
        ("sum(amount) > 0", "whole table"),
        ("amuont >= 0", "did you mean `amount`"),
        ("1 = 1", "names no column"),
        pytest.param("amount > 0".ljust(MAX_RULE_CHARACTERS + 1), "shorten it", id="too long"),
    ],
)
def test_a_rule_that_does_not_fit_is_refused_with_its_cause(rule, cause):
    with pytest.raises(InputError, match=cause):
        judge_incident(case_for(rule=rule))


def test_a_rule_stays_text_in_the_dbt_test():
    case = case_for(reader(), rule="orders.amount <> '{{ 7 * 7 }}'")
    files = containment_files(case, judge_incident(case))
    check, test = (text for path, (text, _) in sorted(files.items()) if path.endswith(".sql"))
    assert Environment(keep_trailing_newline=True).from_string(test).render() == check
    assert "not (amount <> '{{ 7 * 7 }}')" in check


def test_a_nested_field_is_not_taken_for_its_namesake_at_the_top():
    rule = parse_rule("buyer.id > 0", "duckdb", ["id", "buyer", "buyer.id"])
    assert (rule.columns, rule.sql("duckdb")) == (("buyer.id",), "buyer.id > 0")


def test_a_dbt_test_is_the_source_of_its_failure():
    test = {"urn": "test.shop.check", "columns": ["amount"], "operator": "NOT_NULL"}
    [failure] = judge_incident(case_for(dbt_test=test)).details["failures"]
    assert (failure["source"], failure["rule"]) == ("test.shop.check", "NOT amount IS NULL")


def test_a_rule_reads_a_column_that_the_parser_takes_for_a_lambda():
    rule = parse_rule("json_array_length(doc -> 'items') > n", "postgres", ["doc", "n", "other"])
    assert rule.columns == ("doc", "n")
