from typing import get_args

import pytest

from guards.records.holds.message import chat_body
from guards.records.holds.states import (
    DECISION_MOVES,
    Action,
    DecisionState,
    hold_state,
    is_repeat,
    why_not,
)


@pytest.mark.parametrize("state", get_args(DecisionState))
@pytest.mark.parametrize("action", get_args(Action))
def test_a_move_is_refused_with_a_reason_or_can_be_repeated_to_no_effect(state, action):
    after = DECISION_MOVES[state].get(action)
    assert is_repeat(after, action) if after else why_not(state, action, "abc")


@pytest.mark.parametrize(
    ("moves", "state"),
    [
        (["propose", "reject"], "proposed"),
        (["reject"], "withdrawn"),
        (["verify", "propose"], "proposed"),
        (["reject", "hold"], "held"),
        (["verify", "hold"], "repair_verified"),
        (["hold", "release", "verify", "propose"], "released"),
        (["hold", "undo", "verify"], "withdrawn"),
    ],
)
def test_a_hold_s_state_follows_from_all_its_runs(moves, state):
    assert hold_state(moves) == hold_state(moves[::-1]) == state


def test_a_name_cannot_mention_link_or_start_a_line_in_a_message():
    text = chat_body(["<!channel> @all <https://a.example|b> &\nReleased"])["text"]
    assert not any(part in text for part in ("<", ">", "@all", "\n", "& "))
