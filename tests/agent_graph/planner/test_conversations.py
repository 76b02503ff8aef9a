"""Goals as people type them, held as conversations on the showcase."""

from collections import Counter

import pytest

from tests.agent_graph.planner.conversations import score, typed_goals
from tests.support.metadata import SHOWCASE

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not SHOWCASE.exists(), reason="the showcase catalog is absent"),
]


def test_with_no_model_85_in_100_typed_goals_are_right_and_none_is_wrong(open_warrant):
    graded = {goal: grade for goal, grade, _ in score(open_warrant(SHOWCASE), typed_goals())}
    assert [goal for goal, grade in graded.items() if grade == "wrong"] == []
    assert Counter(graded.values())["right"] >= 85
