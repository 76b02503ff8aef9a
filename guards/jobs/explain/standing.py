"""One word for where a signed record stands, from the checks that were made on it."""

from collections.abc import Mapping, Sequence
from typing import Final, Literal

from guards.core.verdict import Check

RecordState = Literal[
    "in_force", "unconfirmed", "damaged", "untrusted", "revoked", "superseded", "expired",
    "files_changed", "chain_broken", "stale",
]  # fmt: skip

# The first that applies is the one that running the goal again would least put right.
_FAILED: Final[Mapping[str, RecordState]] = {
    "signature": "damaged",
    "trust": "untrusted",
    "revocation": "revoked",
    "supersession": "superseded",
    "chain": "chain_broken",
    "files": "files_changed",
    "expiry": "expired",
    "evidence": "stale",
}


def record_state(checks: Sequence[Check]) -> RecordState:
    failed = {check.name for check in checks if check.state in ("fail", "stale")}
    for name, state in _FAILED.items():
        if name in failed:
            return state
    return "in_force" if {check.state for check in checks} == {"pass"} else "unconfirmed"
