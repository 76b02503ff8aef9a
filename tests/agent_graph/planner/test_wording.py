"""What a goal's wording asks for, and what it must never be taken for."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent_graph.jobs import offline_planner
from agent_graph.jobs.wording.incident import in_sql
from agent_graph.planner.wording import learnt_wording
from agent_graph.runtime.request import Request
from agent_graph.views.phrases import describe_plan
from guards.core.errors import WarrantError
from guards.core.urns import dataset_urn
from tests.learn_wording import examples_digest


def intents(goal):
    return [each.name for each in offline_planner().intents_in(goal)]


def test_the_weights_were_learnt_from_the_present_examples():
    assert learnt_wording().examples == examples_digest(), "run `make wording`"


@pytest.mark.parametrize("intent", offline_planner().intents, ids=lambda each: each.name)
def test_the_example_that_is_shown_to_people_is_read_as_its_own_intent(intent):
    slots = {"TYPE": "bigint", "N": "5", "SQL": "select a from b"}
    shown = re.sub("[A-Z]{1,}", lambda slot: slots.get(slot[0], "a_b"), intent.examples[0])
    assert intents(shown) == [intent.name]


@pytest.mark.parametrize(
    "to",
    [
        "NUMERIC(12,2)",
        "double precision",
        "array<string>",
        "text[]",
        "INT unsigned",
        "TIMESTAMP_TZ",
    ],
)
def test_a_new_type_keeps_its_spelling(demo, to):
    planned = demo.plan(Request(goal=f"can I change orders.coupon to {to}?"))
    assert (planned["operation"], planned["to"]) == ("retype", to)


@pytest.mark.parametrize(
    "goal",
    [
        "no, we aren't dropping orders.coupon",
        "I do not think we should drop orders.coupon",
        "we decided not to rename orders.coupon to c",
        "drop all columns but coupon from orders",
        "drop everything except coupon from orders",
        "who dropped orders.coupon?",
        "revenue dropped in orders",
        "delete the data in orders.coupon",
        "test data for orders but not customers",
        "don't make test data for orders",
        "are there any nulls in orders.coupon?",
        "is order_total negative in orders?",
        "orders.order_total is no longer negative",
        "orders.order_total is not negative",
    ],
)
def test_a_goal_that_asks_for_no_verdict_gets_none(demo, goal):
    assert demo.plan(Request(goal=goal))["job"] not in ("change", "incident", "fixtures")


@pytest.mark.parametrize(
    "goal",
    [
        "why can't I drop a.b",
        "we don't need a.b anymore can we drop it",
        "I dropped a.b, what breaks?",
        "who uses a.b? I want it gone",
    ],
)
def test_a_negation_or_a_question_elsewhere_does_not_hide_the_change(goal):
    assert intents(goal) == ["drop"]


@pytest.mark.parametrize(
    ("goal", "wanted"),
    [
        ("what reads from a_b", ["downstream"]),
        ("a.b needs to be a varchar, we keep losing leading zeros", ["retype"]),
        ("finance sees rounding errors, so store a.b as decimal(12,2)", ["retype"]),
        ("we need to delete the unit price field from a_b", ["drop"]),
        ("what is the documented procedure", ["runbook"]),
        ("what's changed lately on a_b", ["history"]),
        ("is it ok to remove a.b", ["drop"]),
        ("legal wants to remove a_b in c_d", ["drop"]),
        ("a.b is always empty, ok to axe?", ["drop"]),
        ("we should not be storing date of birth", ["drop"]),
        ("a_b vs c_d, whats different", ["compare"]),
        ("remove the owner column from a_b", ["drop"]),
        ("has anyone raised an incident for a_b", ["incidents"]),
        ("what is the Popular Items chart built on", ["upstream"]),
    ],
)
def test_words_that_resemble_another_request_do_not_make_one(goal, wanted):
    assert intents(goal) == wanted


def test_a_guess_is_offered_and_not_acted_on(demo):
    planned = demo.plan(Request(goal="ancestry of fct_revenue maybe"))
    assert planned["message"].startswith("Do you mean: upstream of")


@pytest.mark.parametrize(
    "goal", ["gift_message is on my mind. drop orders.coupon", "drop orders.coupon, zorp_id"]
)
def test_half_of_a_change_is_never_judged_as_if_it_were_all(demo, goal):
    assert demo.plan(Request(goal=goal))["message"].startswith("I could not place `")


@pytest.mark.parametrize(
    "goal",
    [
        "we're axing the voucher on the orders table",
        "take the gift note out of the postgres orders table",
        "what's the impact of removing the promo link from our orders",
        "orders has a thing that nobody fills in. ok to bin it?",
        "drop the order lines table",
    ],
)
def test_a_part_that_is_named_in_other_words_is_never_taken_for_the_whole_table(demo, goal):
    assert demo.plan(Request(goal=goal))["job"] == "clarify"


@pytest.mark.parametrize(
    ("goal", "plan"),
    [
        (
            "on orders add new_code and get rid of coupon",
            "2 changes to postgres:shop.orders",
        ),
        (
            "what do coupon and currency in orders mean",
            "meaning of coupon in postgres:shop.orders; "
            "meaning of currency in postgres:shop.orders",
        ),
        (
            "who owns products and returns",
            "owners of postgres:shop.products; owners of postgres:shop.returns",
        ),
        (
            "finance needs it by friday, so who reads products? thanks a lot",
            "downstream of postgres:shop.products",
        ),
    ],
)
def test_each_thing_asked_for_is_planned_and_no_aside_is(demo, goal, plan):
    assert describe_plan(demo.plan(Request(goal=goal))) == plan


@pytest.mark.parametrize(
    ("goal", "text"),
    [
        ("do we store shipping costs anywhere?", "shipping costs"),
        ("ownerless datasets", ""),
        ("top 5 tables by usage", ""),
        ("gimme all the assets tagged Gold Standard", "Gold Standard"),
        ("how do we define GMV", "GMV"),
        ("what do we mean by active customer", "active customer"),
        ("show me the datasets in the finance domain", "finance"),
        ("what tables does the billing team own", "billing team"),
        ("which tables are owned by the data platform team", "data platform team"),
        ("we disagree about Net Revenue. what does the glossary say?", "Net Revenue"),
    ],
)
def test_a_search_takes_the_user_s_own_words_and_none_that_only_ask(demo, goal, text):
    assert demo.plan(Request(goal=goal)).get("text", "") == text


def test_a_failure_that_is_told_of_beside_its_repair_starts_no_hold(demo):
    goal = "backfill finished and the dupes in orders are gone. double check and take the hold off"
    assert demo.plan(Request(goal=goal))["job"] == "recovery"


def test_of_two_types_for_one_column_the_last_counts(demo):
    goal = "change orders.order_total to float. no, make orders.order_total numeric(12,2)"
    plan = "retype order_total to numeric(12,2) in postgres:shop.orders"
    assert describe_plan(demo.plan(Request(goal=goal))) == plan


@pytest.mark.parametrize(
    ("goal", "table"),
    [
        ("can I trust staging orders?", "staging.stg_orders"),
        ("who owns the customer dimension", "marts.dim_customers"),
        ("what feeds the coupon usage table", "marts.fct_coupon_usage"),
        ("list the columns of the revenue fact table", "marts.fct_revenue"),
    ],
)
def test_a_model_may_be_named_by_its_layer_in_words(demo, goal, table):
    assert demo.plan(Request(goal=goal))["datasets"] == [
        dataset_urn("snowflake", f"warehouse.{table}")
    ]


@pytest.mark.parametrize(
    ("goal", "targets"),
    [
        ("rename phone and email to cell_no and mail_to in customers", ["cell_no", "mail_to"]),
        (
            "rename raw_orders to orders_in and raw_customers to people_in",
            ["orders_in", "people_in"],
        ),
        ("change orders.order_id and orders.customer_id to bigint", ["bigint", "bigint"]),
    ],
)
def test_each_new_name_or_type_goes_with_its_own_subject(demo, goal, targets):
    assert [each["to"] for each in demo.plan(Request(goal=goal))["changes"]] == targets


@pytest.mark.parametrize(
    "goal",
    [
        "orders.order_id is getting close to the int limit, move it to bigint",
        "orders.order_id being an int hurts us every month, it should be bigint",
    ],
)
def test_a_type_that_is_only_spoken_of_is_not_the_new_one(demo, goal):
    planned = demo.plan(Request(goal=goal))
    assert planned.get("to") == "bigint" or "retype order_id to bigint" in planned["message"]


def test_a_follow_up_that_names_nothing_new_does_not_repeat_a_rename(demo):
    previous = demo.plan(Request(goal="rename orders.coupon to promo"))
    planned = demo.plan(Request(goal="actually make it kind", previous=previous))
    assert planned.get("to") != "promo"


def test_a_misspelt_column_beside_a_known_one_is_asked_about(demo):
    planned = demo.plan(Request(goal="drop gift_messge and coupon from orders"))
    assert planned["candidates"] == ["gift_message"]


def test_an_owner_s_address_is_one_name(demo):
    planned = demo.plan(Request(goal="make ann.lee@example.com the owner of orders"))
    assert "`ann.lee@example.com`" in planned["message"]


def test_a_slip_in_the_verb_is_read_through_and_said(demo):
    report = demo.run(Request(goal="drpo orders.coupon"))
    assert (report.plan["operation"], report.notes[0]) == ("drop", "I took `drpo` for `drop`.")


def test_a_change_that_cannot_be_judged_is_named_beside_one_that_can(demo):
    report = demo.run(Request(goal="drop orders.gift_message and then vacuum the table"))
    assert report.plan["column"] == "gift_message"
    assert 'I found no request in "vacuum the table", so I left it.' in report.notes


@pytest.mark.parametrize("table", ["stg_orders", "fct_revenue", "orders"])
def test_what_a_table_means_is_not_looked_up_as_a_term(demo, table):
    assert demo.plan(Request(goal=f"what does {table} mean?"))["topic"] == "meaning"


def test_a_column_is_added_to_each_table_named(demo):
    planned = demo.plan(Request(goal="add loaded_at to orders and products"))
    assert describe_plan(planned) == "2 changes to postgres:shop.orders and postgres:shop.products"


def test_half_of_a_containment_is_not_taken_for_all(demo):
    planned = demo.plan(Request(goal="quarantine orders and products"))
    assert planned["message"].startswith("I contain one table or column at a time.")


def test_two_columns_may_each_be_named_with_their_table(demo):
    planned = demo.plan(Request(goal="drop orders.coupon and orders.status"))
    assert [each["column"] for each in planned["changes"]] == ["coupon", "status"]


def test_an_offer_names_each_change(demo):
    planned = demo.plan(Request(goal="drop orders.coupon and change orders.status to state"))
    assert "drop coupon" in planned["message"]
    assert "rename status to state" in planned["message"]


def test_a_single_letter_among_the_words_is_no_internal_error(demo):
    assert demo.plan(Request(goal="who consumes the s3 customers export"))["job"]


@pytest.mark.parametrize("name", ["drop_reason", "`rename`", '"test data"', "t.owner", "isDeleted"])
def test_a_name_is_never_read_as_wording(name):
    assert intents(f"what does {name} mean") == ["meaning"]


@pytest.mark.parametrize(
    ("goal", "rule"),
    [("orders.order_total went negative", "order_total >= 0"), ("bad data in orders.coupon", None)],
)
def test_an_incident_has_a_rule_only_where_the_words_make_it_plain(demo, goal, rule):
    planned = demo.plan(Request(goal=goal))
    assert (planned["job"], planned.get("rule")) == ("incident", rule)


@pytest.mark.parametrize(
    ("column", "sql"), [("net", "net"), ("Net Sales", '"Net Sales"'), ("select", '"select"')]
)
def test_a_rule_quotes_a_column_that_needs_it(column, sql):
    assert in_sql(column) == sql


QUESTIONS = ["who owns a_a", "what reads a.b", "what does a.b mean", "is a.b pii", "what feeds a_a"]
CHANGES = ["drop it", "rename it to c", "get rid of it", "make it a bigint", "truncate it"]


@given(
    question=st.sampled_from(QUESTIONS),
    change=st.sampled_from(CHANGES),
    form=st.sampled_from(["{0}? can I {1}", "{0} if we {1}", "{1}. {0}", "{0}, then {1}"]),
    case=st.sampled_from([str.lower, str.upper]),
)
def test_a_goal_that_asks_for_a_change_is_never_a_mere_question(question, change, form, case):
    asked = offline_planner().intents_in(case(form.format(question, change)))
    assert not all(each.only_reads for each in asked)


@settings(max_examples=60)
@given(
    st.lists(st.sampled_from([*QUESTIONS, *CHANGES, "orders", *"`'\"(.,"]) | st.text(max_size=6))
)
def test_any_text_gives_a_plan_or_a_question(demo, pieces):
    try:
        assert demo.plan(Request(goal=" ".join(pieces)))["job"]
    except WarrantError as error:
        assert error.code != "internal"  # noqa: PT017


def test_a_table_inside_a_description_is_not_the_one_described(demo):
    previous = demo.plan(Request(goal="who owns orders"))
    planned = demo.plan(Request(goal="describe it as: built from customers", previous=previous))
    assert planned["datasets"] == [dataset_urn("postgres", "shop.orders")]
