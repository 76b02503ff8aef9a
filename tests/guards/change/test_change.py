"""Which plans are a change, and which changes break a reader."""

import pytest

from guards.case import Case
from guards.change.change import change_of
from guards.errors import InputError
from guards.plan import Plan
from guards.policy import Policy
from guards.snapshot import Column
from tests.support.snapshots import NOW, asset, snapshot, urn


def change(operation, to=None, platform="snowflake", presence="live", **named):
    table = asset(urn("orders", platform), [Column("id", native_type="INT")], presence=presence)
    named = {"datasets": (table.urn,), "column": "id"} | named
    plan = Plan(job="change", operation=operation, to=to, **named)
    return change_of(Case(plan, snapshot(table), Policy(), NOW))


@pytest.mark.parametrize(
    ("operation", "given", "says"),
    [
        (None, {"to": "key"}, "needs one dataset"),
        ("drop", {"column": None}, "needs one dataset"),
        ("drop", {"datasets": (urn("orders"), urn("other"))}, "needs one dataset"),
        ("drop", {"presence": "removed"}, "not a live dataset"),
        ("drop", {"column": "gone"}, "no column"),
        ("rename", {"to": " "}, "the new name"),
        ("retype", {}, "the new type"),
    ],
)
def test_a_plan_that_names_no_whole_change_to_a_live_column_is_not_judged(operation, given, says):
    with pytest.raises(InputError, match=says):
        change(operation, **given)


@pytest.mark.parametrize(("operation", "breaks"), [("retype", False), ("rename", True)])
def test_a_new_name_that_is_also_a_wider_type_still_breaks_readers(operation, breaks):
    assert change(operation, "bigint").is_breaking == breaks


def test_a_type_is_checked_for_spelling_only_where_the_dialect_is_known():
    assert change("retype", "keyword", "elasticsearch").is_breaking
    with pytest.raises(InputError, match="spelling"):
        change("retype", "keyword")
