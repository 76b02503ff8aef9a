from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest

from guards.core.case import Case
from guards.core.errors import InputError
from guards.core.plan import Plan
from guards.core.policy import Policy
from guards.core.snapshot import Assertion, Column, Gap, Incident, Label, Owner, Query
from guards.jobs.change import RULES, judge_change
from guards.jobs.change.widening import is_widening
from guards.sql.column_types import keeping_lengths
from tests.support.snapshots import NOW, asset, snapshot, urn

ORDERS, STG = urn("orders"), urn("stg")
PII = Label("urn:li:glossaryTerm:5f2c", "PII")
NOTE = Column("note", "note", "VARCHAR(20)")
TABLE = asset(
    ORDERS,
    [Column("id", "id", "INT"), NOTE],
    owners=(Owner("urn:li:corpGroup:shop", "Shop"),),
    assertions=(Assertion("urn:li:assertion:1"),),
)
READER = asset(STG, "note", edges=[(ORDERS, "note", "note")])
CLEAR = asset(STG, "id", edges=[(ORDERS, "id", "id")])
BLIND = asset("urn:li:chart:(looker,sales)", inputs=[ORDERS])


def judged(*others, to=None, operation="drop", policy=None, gaps=(), age=0, **changes):
    ingested = {ORDERS: NOW - timedelta(hours=age)}
    evidence = snapshot(replace(TABLE, **changes), *others, gaps=gaps, ingested_at=ingested)
    plan = Plan(job="change", datasets=(ORDERS,), column="note", operation=operation, to=to)
    return judge_change(Case(plan, evidence, Policy.model_validate(policy or {}), NOW))


def judge(*others, **facts):
    return judged(*others, **facts).verdict


def outline(verdict):
    return verdict.label, verdict.score, [finding.rule for finding in verdict.findings]


def tagged(*labels):
    return (TABLE.columns[0], replace(NOTE, labels=labels))


def queries(sql):
    return (Query("urn:li:query:1", "", sql),)


@pytest.mark.parametrize(
    ("others", "facts", "expected"),
    [
        ([], {}, ("low_risk", 0, [])),
        ([READER], {}, ("blocked", 35, ["breaking-lineage"])),
        ([BLIND], {}, ("review_required", 0, ["unknown-consumer"])),
        ([], {"gaps": (Gap(ORDERS, "cut"),)}, ("review_required", 0, ["evidence-gap"])),
        (
            [],
            {"incidents": (Incident("urn:li:incident:1", "Late"),)},
            ("blocked", 50, ["open-incident"]),
        ),
        ([], {"age": 24}, ("low_risk", 0, [])),
        ([], {"age": 25}, ("review_required", 30, ["stale-evidence"])),
        ([], {"columns": tagged(PII)}, ("low_risk", 25, ["sensitive-data"])),
        ([], {"columns": tagged(Label("urn:li:tag:Non-PII", "Non-PII"))}, ("low_risk", 0, [])),
        (
            [],
            {"columns": tagged(replace(PII, name="Email", inherits=("PII",)))},
            ("low_risk", 25, ["sensitive-data"]),
        ),
        ([], {"labels": (PII,)}, ("low_risk", 25, ["sensitive-data"])),
        (
            [],
            {"labels": (PII,), "columns": (Column("id", labels=(PII,)), NOTE)},
            ("low_risk", 0, []),
        ),
        (
            [],
            {"queries": queries("select note from shop.orders")},
            ("low_risk", 20, ["observed-queries"]),
        ),
        ([], {"queries": queries("select id as note from shop.orders")}, ("low_risk", 0, [])),
        (
            [],
            {"queries": queries("update shop.orders set note = 1")},
            ("low_risk", 20, ["observed-queries"]),
        ),
        *(
            ([], {"queries": queries(sql)}, ("low_risk", 20, ["observed-queries"]))
            for sql in (
                "select $2 from shop.orders",
                "select id from shop.orders natural join elsewhere",
                "select b from shop.orders o (a, b)",
            )
        ),
        ([], {"owners": ()}, ("low_risk", 15, ["missing-owner"])),
        ([], {"assertions": ()}, ("low_risk", 10, ["no-assertion"])),
        ([], {"primary_key": ("note",)}, ("review_required", 0, ["key-column"])),
        ([], {"columns": (replace(NOTE, is_key=True),)}, ("review_required", 0, ["key-column"])),
    ],
)
def test_each_rule_fires_and_has_a_near_miss(others, facts, expected):
    assert outline(judge(*others, **facts)) == expected


def test_points_are_counted_once_a_rule_and_capped():
    second = replace(READER, urn=urn("other"))
    assert judge(READER, second).score == 35
    assert judge(READER, age=99, labels=(PII,), owners=(), assertions=()).score == 100


def test_points_block_only_a_column_that_something_reads():
    risky = {"age": 99, "labels": (PII,), "owners": ()}
    assert outline(judge(**risky))[:2] == ("review_required", 70)
    assert judge(**risky, queries=queries("select * from shop.orders")).label == "blocked"


def test_the_policy_s_thresholds_count_from_their_own_value():
    used = {"queries": queries("select note from shop.orders")}
    for threshold, label in ((20, "blocked"), (21, "low_risk")):
        policy = {"change": {"block_at": threshold, "review_at": threshold}}
        assert judge(**used, policy=policy).label == label


def test_a_waived_reader_does_not_turn_points_into_a_block():
    waiver = {"rule": "breaking-lineage", "reason": "retired", "expires": "2999-01-01"}
    risky = {"age": 99, "labels": (PII,), "owners": (), "policy": {"waivers": [waiver]}}
    assert outline(judge(READER, **risky))[:2] == ("review_required", 70)


def test_a_fresh_sibling_does_not_make_up_for_a_stale_one():
    twin = replace(TABLE, urn=urn("orders", "dbt"), platform="dbt", siblings=(ORDERS,))
    ingested = {ORDERS: NOW, twin.urn: NOW - timedelta(days=3)}
    evidence = snapshot(replace(TABLE, siblings=(twin.urn,)), twin, ingested_at=ingested)
    plan = Plan(job="change", datasets=(ORDERS,), column="note", operation="drop")
    (finding,) = judge_change(Case(plan, evidence, Policy(), NOW)).verdict.findings
    assert finding.message == "the table was last ingested 3 days ago"


@pytest.mark.parametrize(
    ("sql", "counts"),
    [
        ("", True),
        ("select * from shop.elsewhere", True),
        ("select note from shop.elsewhere", True),
        ("select 1 as note", True),
        ("select note from, broken (", True),
        ("select id from, broken (", False),
        ("insert into shop.orders (id, note) select id, 'x' from shop.orders", True),
        ("select o.id, e.note from shop.orders o join shop.elsewhere e on o.id = e.id", False),
    ],
)
def test_a_query_that_cannot_be_followed_counts_if_it_could_mean_the_column(sql, counts):
    assert judge(queries=queries(sql)).score == (20 if counts else 0)


def test_a_query_may_name_the_table_as_only_one_sibling_does():
    twin = asset(urn("orders_alias", "dbt"), siblings=(ORDERS,))
    for sql, score in (("select note from", 20), ("select id as note from", 0)):
        uses = queries(f"{sql} shop.orders_alias")
        assert judge(twin, siblings=(twin.urn,), queries=uses).score == score


@pytest.mark.parametrize("selected", ["o.note", "*", "o.id, e.note"])
def test_a_query_that_could_mean_the_column_counts_where_only_a_sibling_has_the_schema(selected):
    twin = asset(urn("orders", "dbt"), "id note", siblings=(ORDERS,))
    uses = queries(f"select {selected} from shop.orders o, shop.elsewhere e")
    assert judge(twin, siblings=(twin.urn,), columns=(), queries=uses).score == 20


def test_no_message_says_that_nothing_reads_a_column_when_evidence_is_missing():
    for gaps in ((), (Gap(ORDERS, "cut"),)):
        assert ("No downstream asset reads" in judged(CLEAR, gaps=gaps).message) == (not gaps)


ALONE, EXPOSED = "No downstream asset is in the catalog.", "1 downstream asset: 1 exposed."
GO, CUT = "Ask Shop about what was not looked at, then go ahead.", (Gap(ORDERS, "cut"),)


@pytest.mark.parametrize(
    ("others", "facts", "summary", "next_step"),
    [
        ([], {}, ALONE, GO),
        (
            [],
            {"owners": ()},
            ALONE,
            "Ask whoever looks after the table about what was not looked at, then go ahead.",
        ),
        ([CLEAR], {}, "No downstream asset reads note. 1 downstream asset: 1 clear.", GO),
        (
            [READER],
            {"operation": "retype", "to": "varchar(40)"},
            f"varchar(40) holds every value of note, so no reader breaks. {EXPOSED}",
            GO,
        ),
        (
            [READER, BLIND],
            {},
            "2 downstream assets: 1 exposed and 1 unknown.",
            "Deprecate note, take it out of the direct reader, then drop it.",
        ),
        (
            [READER],
            {"operation": "rename", "to": "memo"},
            EXPOSED,
            "Add memo beside note, move the direct reader over, then drop note.",
        ),
        (
            [READER],
            {"operation": "retype", "to": "int", "gaps": CUT},
            f"At least {EXPOSED}",
            "Add a new int column beside note, move the direct reader over, then drop the old one.",
        ),
        (
            [READER],
            {"operation": "rename", "to": "id"},
            EXPOSED,
            "Choose a name that is not taken.",
        ),
        (
            [READER],
            {"incidents": (Incident("urn:li:incident:1", "Late"),)},
            EXPOSED,
            "Resolve the open incident, then ask again.",
        ),
        ([], {"labels": None}, ALONE, "Report the failed guard. Nothing is allowed until it runs."),
        (
            [],
            {"gaps": CUT},
            "No downstream asset could be found.",
            "Close the gaps in the evidence, then ask again.",
        ),
        (
            [BLIND],
            {},
            "1 downstream asset: 1 unknown.",
            "Check the unknown assets with their owners, then add lineage or a waiver for each.",
        ),
        ([], {"age": 25}, ALONE, "Have Shop review the findings before you go ahead."),
    ],
)
def test_each_outcome_has_its_summary_and_its_next_step(others, facts, summary, next_step):
    judgement = judged(*others, **facts)
    assert (judgement.message, judgement.next_step) == (summary, next_step)


def test_a_widening_retype_is_allowed_and_the_reverse_is_not():
    used = {"primary_key": ("note",), "queries": queries("select note from shop.orders")}
    assert outline(judge(operation="retype", to="varchar(40)", **used)) == ("low_risk", 0, [])
    assert judge(READER, operation="retype", to="varchar(40)").label == "low_risk"
    assert judge(READER, operation="retype", to="varchar(10)").label == "blocked"


@pytest.mark.parametrize(
    ("dialect", "narrow", "wide"),
    [
        ("postgres", "character varying(20)", "text"),
        ("postgres", "char(2)", "varchar(2)"),
        ("postgres", "integer", "bigint"),
        ("postgres", "bigint", "numeric(19)"),
        ("postgres", "numeric(10,2)", "numeric(12,4)"),
        ("postgres", "numeric(10,2)", "numeric"),
        ("postgres", "real", "double precision"),
        ("snowflake", "VARCHAR(100)", "STRING"),
        ("snowflake", "NUMBER(10,0)", "INT"),
        ("snowflake", "TIMESTAMP_NTZ(3)", "TIMESTAMP_NTZ(9)"),
        ("mysql", "TEXT", "LONGTEXT"),
        ("tsql", "real", "float"),
        ("clickhouse", "Int64", "Nullable(Int64)"),
        ("redshift", "TEXT", "VARCHAR(MAX)"),
        ("tsql", "varchar(20)", "nvarchar(20)"),
        ("tsql", "nvarchar(20)", "nvarchar(40)"),
        ("tsql", "int", "bigint"),
        ("duckdb", "varchar(20)", "varchar(40)"),
        ("postgres", "char", "varchar(2)"),
        ("postgres", "numeric(18)", "bigint"),
        ("postgres", "numeric(10,2)", "numeric(11,2)"),
        ("postgres", "numeric(10,2)", "numeric(11,3)"),
        ("snowflake", "NUMBER(37,0)", "SMALLINT"),
        ("bigquery", "NUMERIC(10,0)", "INT"),
        ("clickhouse", "Nullable(Int32)", "Nullable(Int64)"),
    ],
)
def test_widening_goes_one_way(dialect, narrow, wide):
    assert is_widening(narrow, wide, dialect)
    assert not is_widening(wide, narrow, dialect)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("numeric(10,2)", "numeric(10,4)"),
        ("int", "text"),
        ("bigint", "float8"),
        ("?", "text"),
        ("date", "timestamp"),
        ("text", "?"),
        ("text", "int"),
        ("int", "real"),
        ("numeric(19)", "bigint"),
        ("timestamp", "timestamp(3)"),
        ("timestamp(3)", "timestamptz(6)"),
        ("time(3)", "timestamp(6)"),
        ("bit(3)", "bit(6)"),
        ("real[]", "real"),
        ("char(3)", "char(6)"),
    ],
)
def test_another_kind_of_type_is_not_wider(old, new):
    assert not is_widening(old, new, "postgres")


@pytest.mark.parametrize(
    ("to", "refused"), [("id", True), ("ID", True), ("note", True), ("Note", False)]
)
def test_a_rename_onto_an_existing_column_is_refused(to, refused):
    assert judge(operation="rename", to=to).label == ("blocked" if refused else "low_risk")


@pytest.mark.parametrize(
    ("to", "refused"), [("email", True), ("buyer.email", True), ("id", False), ("phone", False)]
)
def test_a_nested_field_is_renamed_within_its_struct(to, refused):
    table = replace(TABLE, columns=asset(ORDERS, "id buyer buyer.name buyer.email").columns)
    plan = Plan(job="change", datasets=(ORDERS,), column="buyer.name", operation="rename", to=to)
    verdict = judge_change(Case(plan, snapshot(table), Policy(), NOW)).verdict
    assert verdict.label == ("blocked" if refused else "low_risk")


def test_sql_is_left_as_written_where_the_dialect_keeps_lengths():
    assert keeping_lengths("x::varchar(9)", "snowflake") == "x::varchar(9)"


def test_a_type_that_the_warehouse_lacks_is_bad_input():
    with pytest.raises(InputError, match="not a snowflake type"):
        judge(operation="retype", to="varchr(10)")


def test_a_guard_that_raises_blocks_and_is_named():
    verdict = judge(labels=None)
    assert outline(verdict) == ("blocked", 0, ["guard-failed"])
    assert "`sensitive-data`" in verdict.findings[0].message


def test_policy_overrides_severity_and_points():
    policy = {"rules": {"missing-owner": {"severity": "block", "points": 1}}}
    assert outline(judge(owners=(), policy=policy)) == ("blocked", 1, ["missing-owner"])


@pytest.mark.parametrize(
    ("subject", "days_left", "label"),
    [(STG, 0, "low_risk"), (None, 5, "low_risk"), (STG, -1, "blocked"), (ORDERS, 5, "blocked")],
)
def test_a_waiver_holds_for_its_subject_until_it_expires(subject, days_left, label):
    expires = NOW.date() + timedelta(days=days_left)
    waiver = {
        "rule": "breaking-lineage",
        "subject": subject,
        "reason": "retired",
        "expires": expires,
    }
    verdict = judge(READER, policy={"waivers": [waiver]})
    assert verdict.label == label
    assert ("retired" in verdict.findings[0].waiver) == (label == "low_risk")


def test_no_policy_makes_missing_evidence_safe():
    rules = {rule: {"severity": "pass"} for rule in ("evidence-gap", "unknown-consumer")}
    waivers = [{"rule": "evidence-gap", "reason": "hurry", "expires": "2999-01-01"}]
    policy = {"rules": rules, "waivers": waivers}
    assert judge(gaps=(Gap(ORDERS, "cut"),), policy=policy).label == "review_required"
    assert judge(BLIND, policy=policy).label == "review_required"


def test_no_policy_allows_a_rename_onto_a_name_that_is_taken():
    waiver = {"rule": "name-taken", "reason": "hurry", "expires": "2999-01-01"}
    assert judge(operation="rename", to="id", policy={"waivers": [waiver]}).label == "blocked"


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.id)
def test_rule_is_in_the_manual(rule):
    manual = Path(__file__).parents[4] / "docs" / "rules.md"
    assert f"| `{rule.id}` |" in manual.read_text(encoding="utf-8")
