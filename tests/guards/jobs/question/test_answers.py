"""An answer leaves nothing out, and missing evidence is never "none"."""

from dataclasses import replace
from typing import get_args

import pytest

from guards.core.case import Case
from guards.core.errors import InputError
from guards.core.plan import Plan, Topic
from guards.core.policy import Policy
from guards.core.snapshot import Column, Gap, Incident, Label, Owner, Query
from guards.jobs.question.judge import answer_question
from tests.support.snapshots import NOW, asset, snapshot, urn

ORDERS, NODE, RAW, STG = urn("orders"), urn("orders", "dbt"), urn("raw"), urn("stg")
CHART = "urn:li:chart:(looker,sales)"
PII, GOLD = Label("urn:li:tag:pii", "PII"), Label("urn:li:tag:gold", "Gold")
ANN = Owner("urn:li:corpuser:ann", "Ann")
GAPS = (Gap(ORDERS, "it timed out"),)
TABLE = asset(ORDERS, "id email", siblings=(NODE,))
TWIN = asset(NODE, siblings=(ORDERS,))
ALWAYS_FIND_SOMETHING = {"columns", "compare", "history", "validity"}
NOTHING_FOUND = {"scope": [], "matches": []}


def ask(topic, *others, column=None, datasets=(ORDERS,), gaps=(), table=None, **twin):
    evidence = snapshot(replace(TABLE, **table or {}), replace(TWIN, **twin), *others, gaps=gaps)
    plan = Plan(job="question", topic=topic, datasets=datasets, column=column)
    return answer_question(Case(plan, evidence, Policy(), NOW, NOTHING_FOUND))


def rows(judgement):
    return [row for table in judgement.tables for row in table.rows]


@pytest.mark.parametrize("column", [None, "email"])
@pytest.mark.parametrize("topic", sorted(set(get_args(Topic)) - ALWAYS_FIND_SOMETHING))
def test_nothing_found_is_none_only_when_the_evidence_is_whole(topic, column):
    datasets = (ORDERS, RAW) if topic in ("join", "path") else (ORDERS,)
    whole, cut = (
        ask(topic, asset(RAW, "x"), column=column, datasets=datasets, gaps=gaps)
        for gaps in ((), GAPS)
    )
    assert (whole.verdict.label, whole.next_step) == ("answered", "")
    assert "records no" in whole.message or "No downstream asset" in whole.message
    assert (cut.verdict.label, cut.gaps, bool(cut.next_step)) == ("incomplete", GAPS, True)
    assert "not known" in cut.message


@pytest.mark.parametrize(
    ("topic", "column"),
    [("pii", None), ("incidents", None), ("downstream", None), ("downstream", "id")],
)
def test_a_count_from_partial_evidence_is_a_lower_bound(topic, column):
    given = {"labels": (PII,), "incidents": (Incident("i", "Late"),), "column": column}
    reader = asset(CHART, edges=[(ORDERS, "id")])
    assert "at least" in ask(topic, reader, gaps=GAPS, **given).message
    assert "at least" not in ask(topic, reader, **given).message


def test_a_question_needs_a_topic():
    with pytest.raises(InputError, match="no topic"):
        ask(None)


def test_a_deleted_subject_is_said_to_be():
    assert ask("owner", table={"presence": "removed"}).message.endswith("is soft-deleted.")
    assert "deleted" not in ask("owner").message


def test_an_owner_is_found_on_a_sibling():
    assert rows(ask("owner", owners=(ANN,))) == [("Ann", ANN.urn, "dbt orders")]


def test_a_meaning_and_a_deprecation_are_found_on_a_sibling():
    email = Column("EMAIL", description="For receipts.", labels=(PII,), deprecated=True)
    column = ask("meaning", column="email", columns=(email,))
    assert column.message == "email in snowflake orders (INT): For receipts. It is deprecated."
    assert rows(column) == [("PII", "")]
    table = ask("meaning", description="Sales.", deprecation="", columns=(email,))
    assert table.message == "snowflake orders: Sales. It is deprecated."
    assert rows(table) == [("id", "INT", ""), ("email", "INT", "For receipts.")]
    assert all("deprecated" not in ask("meaning", column=c).message for c in (None, "id", "gone"))


MARKED = (Column("buyer.email", labels=(PII,)), Column("id", labels=(GOLD,)))


@pytest.mark.parametrize(
    ("column", "twin", "found", "ending"),
    [
        (None, {"columns": MARKED}, ["buyer.email"], "in snowflake orders: buyer.email."),
        ("BUYER", {"columns": MARKED}, ["buyer.email"], "BUYER of snowflake orders: buyer.email."),
        ("id", {"columns": MARKED}, [], "Unmarked data may still be sensitive."),
        ("id", {"labels": (PII,)}, ["(the table)"], "the table as a whole."),
    ],
)
def test_sensitive_data_is_found_on_siblings_tables_and_nested_fields(column, twin, found, ending):
    answer = ask("pii", column=column, **twin)
    assert [row[1] for row in rows(answer)] == found
    assert answer.message.endswith(ending)


@pytest.mark.parametrize(
    ("datasets", "presence", "ending"),
    [
        ((), "live", "the 3 tables searched: 1 column in 2 tables."),
        ((), "unread", "the 3 tables searched: 1 column in 2 tables."),
        ((), "removed", "the 2 tables searched: 1 table."),
        ((ORDERS, STG), "live", "the 2 tables named: 1 table."),
    ],
)
def test_a_search_covers_each_table_once_and_no_deleted_one(datasets, presence, ending):
    others = asset(RAW, MARKED, presence=presence), asset(STG), asset(CHART, labels=(PII,))
    answer = ask("pii", *others, datasets=datasets, labels=(PII,))
    assert answer.message.endswith(ending)
    assert rows(answer)[0][0] == "snowflake orders"


def test_an_incident_is_found_on_a_sibling():
    answer = ask("incidents", incidents=(Incident("i", "Late"),), owners=(ANN,))
    assert rows(answer) == [("snowflake orders", "Late", "Ann")]


def test_lineage_goes_through_siblings_and_deleted_assets():
    gone = asset(STG, inputs=[NODE, RAW], presence="removed")
    others = gone, asset(CHART, inputs=[STG]), asset(RAW), asset(urn("far"), inputs=[CHART])
    down = ask("downstream", *others)
    assert [row[:2] for row in rows(down)] == [("2", "looker chart sales"), ("3", "snowflake far")]
    assert down.message.startswith("snowflake orders is read by looker chart sales, with 2 assets")
    up = ask("upstream", *others, inputs=(STG, urn("unseen")))
    assert up.message == "snowflake orders is fed by snowflake raw, with 1 asset upstream in all."


def test_a_columns_origins_are_followed_to_the_end_and_round_a_cycle():
    model = asset(urn("stg", "dbt"), edges=[(RAW, "Mail", "E")], siblings=(STG,))
    raw = asset(
        RAW, edges=[(ORDERS, "email", "mail"), (STG, "e", "mail"), (urn("unseen"), "x", "mail")]
    )
    edges = asset(NODE, edges=[(model.urn, "e", "email"), (RAW, "key", "id")]).edges
    answer = ask("upstream", model, asset(STG), raw, column="email", edges=edges)
    assert rows(answer) == [("1", "snowflake stg", "e"), ("2", "snowflake raw", "Mail")]
    assert answer.message == "email in snowflake orders comes from e in snowflake stg."


def test_a_reader_that_the_catalog_cannot_tell_about_is_not_called_none():
    answer = ask("downstream", asset(CHART, inputs=[ORDERS]), column="id")
    assert answer.message.startswith("It is not known whether anything reads")
    assert answer.message.endswith("the catalog cannot tell.")
    assert [row[1] for row in rows(answer)] == ["unknown"]
    queried = ask("downstream", column="id", queries=(Query("q", "", "select 1"),))
    assert queried.message.endswith("also seen in 1 query.")
