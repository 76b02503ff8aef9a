"""A change set: any number of changes to columns and tables, in the order they would be made."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, model_validator

Operation = Literal["rename", "drop", "retype", "add", "require", "recompute"]
"""`require` makes a column NOT NULL. `recompute` is an edit to the SQL that gives the values."""

_NEEDS_COLUMN = ("retype", "add", "require")
_NEEDS_TARGET = {"rename": "name", "retype": "type"}
_ACTIONS = {
    "rename": "rename {subject} to {to}",
    "drop": "drop {subject}",
    "retype": "retype {subject} to {to}",
    "add": "add {subject} {to}",
    "require": "make {subject} required",
    "recompute": "change {subject}",
}


class Change(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    operation: Operation
    dataset: str
    """A name as it was typed; a URN once the change is checked against the catalog."""
    column: str | None = None
    """As the changes before this one leave it. With none, the change is to the whole table."""
    to: str | None = None
    """The new name, or the type of a retyped or added column."""
    path: str | None = None
    """The file that states the change, or whose edit brings it about."""
    line: int | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.operation in _NEEDS_COLUMN and not self.column:
            raise ValueError(f"to {self.operation} needs a column")
        if self.operation in _NEEDS_TARGET and not (self.to or "").strip():
            raise ValueError(f"a {self.operation} needs the new {_NEEDS_TARGET[self.operation]}")
        return self

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path or ""

    @property
    def action(self) -> str:
        """The change without its table: `rename email to mail`, `drop the table`."""
        subject = self.column or ("the rows" if self.operation == "recompute" else "the table")
        return _ACTIONS[self.operation].format(subject=subject, to=self.to or "").strip()


ChangeSet = tuple[Change, ...]
