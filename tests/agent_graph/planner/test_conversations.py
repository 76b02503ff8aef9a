"""Goals as people type them, held as conversations on the showcase."""

from collections import Counter

import pytest

from tests.agent_graph.planner.conversations import HERE, goals_in, score, typed_goals
from tests.support.metadata import SHOWCASE

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not SHOWCASE.exists(), reason="the showcase catalog is absent"),
]


def test_with_no_model_85_in_100_typed_goals_are_right_and_none_is_wrong(open_warrant):
    graded = {goal: grade for goal, grade, _ in score(open_warrant(SHOWCASE), typed_goals())}
    assert [goal for goal, grade in graded.items() if grade == "wrong"] == []
    assert Counter(graded.values())["right"] >= 85


def test_48_in_60_goals_that_were_written_apart_are_right_and_none_is_wrong(open_warrant):
    goals = goals_in(HERE / "unseen/engineers.yaml")
    grades = Counter(grade for _, grade, _ in score(open_warrant(SHOWCASE), goals))
    assert (grades["right"] >= 48, grades["wrong"]) == (True, 0), grades
