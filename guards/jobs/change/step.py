"""The step of a change set."""

from typing import Self

from pydantic import BaseModel, ConfigDict, Field

from guards.core.changes import Change, ChangeSet
from guards.core.errors import InputError
from guards.core.plan import Operation, Step
from guards.core.snapshot import Gap
from guards.dbt.project import Model

_COLUMN_OPERATIONS: dict[str, Operation] = {"rename": "rename", "drop": "drop", "retype": "retype"}


class HeadTable(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    columns: tuple[str, ...] = ()
    """Those of the base too, so that SQL which still names a lost one can be read."""
    inputs: tuple[str, ...] | None = None
    """None for a table that is listed only for its columns."""
    sql: str | None = None
    """None leaves the catalog's evidence in force."""


class Head(BaseModel):
    """The tables as a pull request leaves them, where that is not as the catalog has them."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    model: str
    """The id of the model that changes."""
    tables: dict[str, HeadTable]
    """By URN: the changed table, the project's models behind it, and what those also read."""
    old_type: str = ""
    """Of a retyped column."""
    edited_readers: tuple[str, ...] = ()
    """The models that named the column in the base, and that the pull request also edits."""
    edited: tuple[str, ...] = ()
    """The models behind it whose SQL the pull request changes."""
    passes_into: tuple[str, ...] = ()
    moved: bool = False
    """The model is still there, although its table is not."""
    models: dict[str, Model] = Field(default_factory=dict)
    """By URN, with only the readers and macros of each."""
    reorder: tuple[tuple[str, ...], tuple[str, ...]] | None = None
    """The columns before and after, when their order is all that the step is about."""
    is_final: bool = False
    """Someone outside the project may read the model: it is public, or no model reads it."""
    places: dict[str, str] = Field(default_factory=dict)
    """By URN, the file and the line at which a model behind it reads what changes."""
    excuses: dict[str, str] = Field(default_factory=dict)
    """By rule, why its findings do not count: the author accepts them, or the data settles them."""
    platform: str = ""
    """The warehouse, for a model that the catalog lacks."""
    is_past: bool = False
    """The head is an earlier commit, so the catalog has models that did not exist yet."""

    @property
    def private(self) -> frozenset[str]:
        return frozenset(urn for urn, model in self.models.items() if model.is_private)


class ChangeStep(Step):
    job: str = "change"
    column: str | None = None
    operation: Operation | None = None
    to: str | None = None
    changes: ChangeSet = ()
    """Empty where the three fields above state the whole set. Otherwise they only sum it up."""
    script: str | None = None
    """DDL that states the changes. It is read once the dialect of its tables is known."""
    path: str | None = None
    """The script's file, for messages."""
    unread: tuple[Gap, ...] = ()
    """What a script or a diff held that could not be made a change."""
    head: Head | None = None

    unlisted = frozenset({"unread", "head"})

    @classmethod
    def stating(cls, changes: ChangeSet) -> Self:
        datasets = tuple(dict.fromkeys(each.dataset for each in changes))
        step = cls(datasets=datasets, changes=changes)
        if len({(each.dataset, each.operation, each.to) for each in changes}) != 1:
            return step
        first = changes[0]
        operation = _COLUMN_OPERATIONS.get(first.operation)
        column = ", ".join(each.column for each in changes if each.column) or None
        is_whole = len(changes) == 1 and operation and column and not first.path
        summary = {"operation": operation, "column": column, "to": first.to}
        return step.model_copy(update=summary | {"changes": () if is_whole else changes})

    @property
    def change_set(self) -> ChangeSet:
        if self.changes or self.unread:
            return self.changes
        if len(self.datasets) != 1 or not self.column or not self.operation:
            raise InputError("a change needs one dataset, a column and an operation")
        if self.operation != "drop" and not (self.to or "").strip():
            needed = "name" if self.operation == "rename" else "type"
            raise InputError(f"a {self.operation} needs the new {needed}")
        [dataset] = self.datasets
        return (Change(operation=self.operation, dataset=dataset, column=self.column, to=self.to),)
