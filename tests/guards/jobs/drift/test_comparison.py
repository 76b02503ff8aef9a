"""When two services are said to agree."""

import pytest

from guards.jobs.drift.bodies import changes
from guards.jobs.drift.compare import MOST_BASELINES, Trips, compare, needs_another_baseline
from guards.jobs.drift.trips import REDACTED, ServiceReply, Trip, redacted
from tests.guards.jobs.drift.checkout import SAME, trip, trips, workflow


@pytest.mark.parametrize(
    ("before", "after", "noise", "found"),
    [
        ({"a": 1, "b": 2}, {"b": 2, "a": 1.0}, {}, []),
        ({"a": 1}, {"a": 2}, {}, [("a", "value")]),
        ({"a": 1}, {"a": True}, {}, [("a", "shape")]),
        ({"a": 1}, {"a": 1.5}, {}, [("a", "value")]),
        ({"a": 2**53}, {"a": float(2**53)}, {}, [("a", "value")]),
        ({"a": 1}, {"a": 1, "b": None}, {}, [("b", "shape")]),
        ({"a": {"b": 1}, "ab": 1}, {"a": 7, "ab": 2}, {}, [("a", "shape"), ("ab", "value")]),
        ({"a": 1}, [1], {}, [("", "shape")]),
        ([1, 2], [2, 1], {}, [("[]", "order")]),
        ([1, 2], [2, 1], {"[]": "order"}, []),
        ([1, 2], [2, 3], {"[]": "order"}, [("[]", "value")]),
        ([1, 2], [2, 3, 4], {"[]": "value"}, []),
        (1, 2, {"": "value"}, []),
        ({"a": 1}, {"a": 2}, {"a": "value"}, []),
        ({"a": 1}, {"a": None}, {"a": "value"}, [("a", "shape")]),
        ({"a": {"b": 1}}, {"a": {"b": 2}}, {"a": "value"}, [("a.b", "value")]),
        ({"a": {"b": 1}}, {"a": {"c": [2]}}, {"a": "shape"}, []),
        ({"a": 1, "ab": 1}, {"a": 2, "ab": 2}, {"a": "shape"}, [("ab", "value")]),
        ({"x": {"id": 1}}, {"x": {"id": 2}}, {"id": "shape"}, [("x.id", "value")]),
        ({"x": {"a": 1}}, {"x": {"a": 2}}, {"x.a.b": "shape"}, [("x.a", "value")]),
        ({"ba": 1}, {"ba": 2}, {"a": "shape"}, [("ba", "value")]),
        ({"id": 1, "x": {"id": 1}}, {"id": 2, "x": {"id": 2}}, {"*.id": "shape"}, []),
        ({"x": {"paid": 1}}, {"x": {"paid": 2}}, {"*.id": "shape"}, [("x.paid", "value")]),
        (
            [{"sku": "a", "n": 1}, {"sku": "b", "n": 2}],
            [{"sku": "b", "n": 2}, {"sku": "a", "n": 1}],
            {"[].sku": "order", "[].n": "order"},
            [],
        ),
        (
            [{"sku": "a", "n": 1}, {"sku": "b", "n": 2}],
            [{"sku": "a", "n": 2}, {"sku": "b", "n": 1}],
            {"[].sku": "order", "[].n": "order"},
            [("", "value")],
        ),
    ],
)
def test_noise_excuses_its_own_path_and_kind_and_no_more(before, after, noise, found):
    assert [(change.path, change.kind) for change in changes(before, after, noise)] == found


@pytest.mark.parametrize(
    ("changed", "step"),
    [
        (trip({"total": 2}), "cart"),
        (trip(status=201), "cart"),
        (trip(status=500), "cart"),
        (trip(failed=("total > `0`",)), "cart"),
        (trip(route="cart refuse"), "cart"),
        (trip(route="cart", dead_end="found no branch"), "cart"),
        (trip(route="cart pay refuse"), "pay"),
    ],
)
def test_any_one_departure_is_drift_at_its_step(changed, step):
    found = compare(workflow(), trips(changed))
    assert (found.result, found.divergence.step, found.control) == ("drift", step, "pass")


def test_the_same_answers_are_no_drift():
    assert compare(workflow(), trips(SAME)).result == "no_drift"


@pytest.mark.parametrize(
    ("changed", "baselines", "reason"),
    [
        (Trip((), outage="gave no answer"), [SAME] * 3, "the changed service gave no answer"),
        (trip(status=503), [SAME] * 3, "the changed service answered 503"),
        (SAME, [SAME, SAME, trip(outage="was too slow")], "the baseline was too slow"),
        (trip(dead_end="gave up"), [trip(dead_end="gave up")] * 3, "the baseline gave up"),
        (trip(status=404), [trip(status=404)] * 3, "the baseline answered 404"),
        (trip(status=300), [trip(status=300)] * 3, "the baseline answered 300"),
        (SAME, [trip(failed=("ok",)), SAME, SAME], "the baseline itself fails `ok`"),
        (SAME, [SAME, SAME, trip(route="cart refuse")], "different routes"),
    ],
)
def test_agreement_proves_nothing_unless_both_answered_and_the_baseline_is_sound(
    changed, baselines, reason
):
    found = compare(workflow(), trips(changed, *baselines))
    assert (found.result, found.control) == ("inconclusive", "not_run")
    assert reason in found.reason


@pytest.mark.parametrize("cart", [{"expect": [404]}, {"next": [{"code": 404, "goto": "pay"}]}])
def test_a_status_that_the_workflow_expects_is_an_answer(cart):
    missing = trip(status=404)
    assert compare(workflow(cart), trips(missing, *[missing] * 3)).result == "no_drift"


@pytest.mark.parametrize(
    ("bodies", "changed", "result"),
    [
        ([1, 2, 3], 4, "no_drift"),
        ([1, 2, 3], None, "drift"),
        ([1, 1, 2], 1, "inconclusive"),
        ([[1, 2], [2, 1], [1, 2]], [2, 1], "no_drift"),
        ([[1, 2], [2, 1], [1, 2]], [1, 3], "drift"),
        ([[1, 2], [2, 1], [1, 3], [1, 4]], [1, 5], "no_drift"),
    ],
)
def test_noise_is_learnt_from_the_baseline_and_never_from_the_control(bodies, changed, result):
    found = compare(workflow(), trips(*(trip({"a": each}) for each in (changed, *bodies))))
    assert (found.result, found.control == "fail") == (result, result == "inconclusive")


def test_what_is_ignored_is_reported():
    found = compare(workflow(ignore=["total"]), trips(trip({"total": None})))
    assert (found.result, found.ignored) == ("no_drift", ("total",))


@pytest.mark.parametrize(
    ("changed", "baselines", "needed"),
    [
        (SAME, [SAME] * 2, True),
        (SAME, [SAME] * 3, False),
        (trip({"total": 2}), [SAME] * 3, False),
        (Trip((), outage="gave no answer"), [SAME], False),
        (SAME, [SAME, SAME, trip({"total": 2})], True),
        (trip({"a": [2, 1], "b": 2}), [trip({"a": [1, 2], "b": 1})] * 3, True),
        (trip([2, 1], route="cart refuse"), [trip([1, 2])] * 3, False),
        (trip([2, 1]), [trip([1, 2])] * MOST_BASELINES, False),
    ],
)
def test_the_baseline_runs_again_while_chance_could_explain_the_result(changed, baselines, needed):
    assert needs_another_baseline(workflow(), Trips(tuple(baselines), changed)) is needed


@pytest.mark.parametrize(
    ("fields", "required"),
    [
        ({}, ("ok",)),
        ({"poll": {"until": "done"}}, ("ok", "done")),
        ({"poll": {"until": "done"}, "next": [{"goto": "pay"}]}, ("ok", "done")),
        (
            {"poll": {"until": "done"}, "next": [{"when": "late", "goto": "a"}, {"goto": "b"}]},
            ("ok",),
        ),
        ({"poll": {"until": "done"}, "next": [{"code": 202, "goto": "pay"}]}, ("ok",)),
    ],
)
def test_a_poll_must_end_unless_a_branch_deals_with_it(fields, required):
    [cart, *_] = workflow({"assert": ["ok"]} | fields).steps
    assert cart.required == required


@pytest.mark.parametrize(
    ("body", "kept"),
    [
        ({"status": "paid", "total": 7}, {"status": "paid", "total": 7}),
        ({"token": "abc", "note": "abc"}, {"token": REDACTED, "note": "abc"}),
        ({"token": "Bearer abcdef", "to": ["abcdef"]}, {"token": REDACTED, "to": [REDACTED]}),
        (
            {"secrets": [{"a": "abcdef"}], "b": "abcdef"},
            {"secrets": [{"a": REDACTED}], "b": REDACTED},
        ),
        ({"token_status": "expired", "tokens": 3}, {"token_status": "expired", "tokens": 3}),
        ({"url": "/a?token=abc&page=2"}, {"url": f"/a?token={REDACTED}&page=2"}),
        ({"note": "given-one-longer"}, {"note": REDACTED}),
    ],
)
def test_secrets_are_hidden_and_all_else_is_left_to_compare(body, kept):
    hidden = redacted(Trip((ServiceReply("cart", 200, body),)), ["given-one", "given-one-longer"])
    assert hidden.answers[0].body == kept
