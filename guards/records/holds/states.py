"""The states of a decision and of a hold, each as a table of the moves that are allowed."""

from collections.abc import Collection, Iterable, Mapping
from typing import Final, Literal

DecisionState = Literal[
    "waiting", "applying", "applied", "rejected", "undoing", "undone", "expired", "superseded"
]
Action = Literal["approve", "reject", "undo"]
HoldState = Literal["proposed", "held", "repair_verified", "released", "withdrawn"]
HoldMove = Literal["propose", "reject", "hold", "verify", "release", "undo"]

DECISION_MOVES: Final[Mapping[DecisionState, Mapping[Action, DecisionState]]] = {
    "waiting": {"approve": "applied", "reject": "rejected"},
    "applying": {"approve": "applied", "undo": "undone"},
    "applied": {"approve": "applied", "undo": "undone"},
    "rejected": {"reject": "rejected"},
    "undoing": {"undo": "undone"},
    "undone": {"undo": "undone"},
    "expired": {"reject": "rejected"},
    "superseded": {},
}
"""Where each action leads once all its writes hold. Until then it is `applying` or `undoing`."""

HOLD_MOVES: Final[Mapping[HoldState, Mapping[HoldMove, HoldState]]] = {
    "proposed": {"hold": "held"},
    "held": {"verify": "repair_verified", "release": "released", "undo": "withdrawn"},
    "repair_verified": {"release": "released", "undo": "withdrawn"},
    "released": {},
    "withdrawn": {},
}
"""A hold that has ended never returns. If the failure does, it gets a new incident and hold."""

IN_FORCE: Final = ("held", "repair_verified")
_IN_ORDER: Final[tuple[HoldMove, ...]] = ("hold", "verify", "release", "undo")
_REASONS: Final[Mapping[DecisionState, str]] = {
    "waiting": "it was never approved, so there is nothing to undo",
    "applying": "it was already approved: take it back with `warrant undo {run}`",
    "applied": "it was already approved",
    "rejected": "the run was rejected: judge it anew with `warrant again {run}`",
    "undoing": "it is being undone: finish that with `warrant undo {run}`",
    "undone": "the run was undone: judge it anew with `warrant again {run}`",
    "expired": "the run has expired: judge it anew with `warrant again {run}`",
    "superseded": "its hold has ended: if the data is bad again, use `warrant again {run}`",
}


def why_not(state: DecisionState, action: Action, run: str) -> str | None:
    return None if action in DECISION_MOVES[state] else _REASONS[state].format(run=run)


def is_repeat(state: DecisionState, action: Action) -> bool:
    """A repeat changes nothing, neither the catalog nor the record."""
    return DECISION_MOVES[state].get(action) == state


def hold_state(moves: Collection[HoldMove]) -> HoldState:
    """`moves` has what each run about one incident did last, in any order."""
    if set(moves) == {"reject"}:
        return "withdrawn"
    # A run that released or undid the hold shows that it was held.
    made = {*moves, "hold"} if "release" in moves or "undo" in moves else set(moves)
    state: HoldState = "proposed"
    for move in _IN_ORDER:
        if move in made:
            state = HOLD_MOVES[state].get(move, state)
    return state


def joint_state(states: Iterable[HoldState]) -> HoldState:
    """A hold on several failures stands while any one of them does."""
    order = ("held", "repair_verified", "proposed", "released", "withdrawn")
    return min(states, key=order.index)
