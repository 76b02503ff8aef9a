from pathlib import Path

import pytest

from agent_graph.planner.answers import MAX_QUESTIONS
from agent_graph.runtime.replay import replay
from agent_graph.runtime.request import Request
from agent_graph.views.phrases import describe_plan

ARCHIVE = "drop amount in postgres:archive.payments"
COUPON = "drop coupon in postgres:shop.orders"


def converse(warrant, goal, *answers):
    report = warrant.run(Request(goal=goal))
    for answer in answers:
        assert report.outcome == "clarify", report.message
        report = warrant.resume(report.run, answer)
    return report


@pytest.mark.parametrize(
    ("lines", "plan"),
    [
        (["drop amount from payments", "1"], ARCHIVE),
        (["drop amount from payments", "the first one"], ARCHIVE),
        (["drop amount from payments", "the archive one"], ARCHIVE),
        (["drop amount from payments", "archive.payments"], ARCHIVE),
        (["drop amount from payments", "7", "yes", "", "the postgres one", "archive"], ARCHIVE),
        (["drop amount from payments", "drop orders.coupon"], COUPON),
        (["drop cupon from ordrs", "orders", "yes"], COUPON),
        (["drop coupon", "orders"], COUPON),
        (["drop coupon from the redshift orders table", "yes"], COUPON),
        (["drop a column from orders", "coupon"], COUPON),
        (["drop amount from payments", "not sure", "no idea", "1"], ARCHIVE),
        (["rename orders.coupon", "actually, drop it"], COUPON),
        (["orders.coupon", "drop it"], COUPON),
        (["change coupon to promo in orders", "no", "drop orders.coupon"], COUPON),
        (
            ["change coupon to promo in orders", "y"],
            "rename coupon to promo in postgres:shop.orders",
        ),
        (["rename orders.coupon", "Owner"], "rename coupon to Owner in postgres:shop.orders"),
        (["widen orders.coupon", "CHAR(9)"], "retype coupon to CHAR(9) in postgres:shop.orders"),
        (["any pii in the shop schema?", "the openapi one"], None),
    ],
    ids=lambda value: " / ".join(value) if isinstance(value, list) else "",
)
def test_an_answer_settles_the_question(demo, lines, plan):
    report = converse(demo, *lines)
    assert report.verdict, report.message
    assert plan in (None, describe_plan(report.plan))


def test_a_person_can_cancel(demo):
    assert converse(demo, "drop amount from payments", "never mind").error["code"] == "cancelled"


def test_questions_do_not_go_on_for_ever(demo):
    assert (
        converse(demo, "drop amount from payments", *["not sure"] * (MAX_QUESTIONS + 1)).error[
            "code"
        ]
        == "unclear"
    )


def test_a_conversation_replays(demo):
    report = converse(demo, "rename amont in payments", "2", "yes", "total")
    assert replay(Path(report.trace)).plan == report.plan


def test_a_new_goal_over_an_open_question_is_a_run_under_its_own_words(demo):
    asking = demo.run(Request(goal="drop amount from payments"))
    report = demo.resume(asking.run, "drop orders.coupon")
    goals = {run.id: run.goal for run in demo.runs()}
    assert (goals[asking.run], goals[report.run]) == (
        "drop amount from payments",
        "drop orders.coupon",
    )


def test_a_non_answer_never_picks_the_table_of_the_goal_before(demo):
    previous = demo.plan(Request(goal="drop orders.coupon"))
    asking = demo.run(Request(goal="drop coupon from zzyzx", previous=previous))
    assert demo.resume(asking.run, "not sure").message == asking.message
