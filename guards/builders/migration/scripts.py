"""The SQL that changes the table itself."""

from dataclasses import dataclass

from guards.core.dependents import Dependent


class NoScriptError(Exception):
    """The message says why a person must make the change."""


@dataclass(frozen=True, slots=True)
class Stages:
    expand: str
    contract: str
    undo_contract: str
    undo_expand: str
    at_once: str = ""
    """One plain statement that can stand for all the stages, where that is safe."""
    undo_at_once: str = ""
    blockers: tuple[Dependent, ...] = ()
    """What the contract stops for, until it no longer uses the column."""
    cautions: tuple[str, ...] = ()
