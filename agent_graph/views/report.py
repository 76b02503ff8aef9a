"""The report that every front returns. Its JSON is format 1: fields are added, never changed."""

from dataclasses import dataclass
from typing import Any, Final, Literal, Self

from pydantic import BaseModel, ConfigDict

from guards.core.case import AssetImpact, ReportTable
from guards.core.errors import WarrantError
from guards.core.manifest import Artifact
from guards.core.snapshot import Gap
from guards.core.verdict import Check, Finding
from guards.records.holds.states import IN_FORCE, HoldMove, HoldState
from guards.records.writeback.plan import Result, Write, WriteState

REFUSED: Final = "refused"
_EXIT_STATUS: Final = {"pass": 0, "block": 1, "error": 2, "clarify": 2, "review": 3}


@dataclass(frozen=True, slots=True)
class ReportedWrite:
    kind: str
    urn: str
    state: WriteState
    summary: str
    detail: str
    value: dict[str, Any]

    @classmethod
    def of(cls, write: Write, result: Result) -> Self:
        return cls(
            write.kind, write.urn, result.state, write.summary, result.detail, dict(write.value)
        )


@dataclass(frozen=True, slots=True)
class ReportedApproval:
    state: Literal["pending", "approved", "rejected", "undoing", "undone", "expired", "superseded"]
    by: str | None = None
    at: str | None = None
    expires: str | None = None
    """While it is pending: the time from which it can no longer be approved."""
    can_undo: bool | None = None
    """None in a report that an earlier release stored."""


@dataclass(frozen=True, slots=True)
class LinkedRun:
    run: str
    job: str
    move: HoldMove
    by: str | None


@dataclass(frozen=True, slots=True)
class ReportedHold:
    """The present state of the hold that a run shares with all others about the same failure."""

    state: HoldState
    run: str | None
    """The run that began the hold or, once it has ended, the one that ended it."""
    by: str | None
    at: str | None
    runs: tuple[LinkedRun, ...]

    @property
    def has_ended(self) -> bool:
        return self.state not in ("proposed", *IN_FORCE) and self.run is not None

    @property
    def ending(self) -> str:
        return f"the hold was {self.state} by {self.by} in run {self.run}"


class Report(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: Literal[1] = 1
    run: str | None = None
    origin: Literal["live", "local", "replay"] | None = None
    planner: Literal["ollama", "rules", "none"] = "none"
    trace: str | None = None
    plan: dict[str, Any] | None = None
    outcome: Literal["pass", "review", "block", "clarify", "error"]
    verdict: str | None = None
    score: int | None = None
    message: str = ""
    next_step: str = ""
    blind_spots: str = ""
    """For a pass: what could be hurt and was not looked at."""
    explanation: str | None = None
    """Written by the model after the verdict was fixed. It decides nothing."""
    notes: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    error: dict[str, str] | None = None
    findings: tuple[Finding, ...] = ()
    impact: tuple[AssetImpact, ...] = ()
    gaps: tuple[Gap, ...] = ()
    tables: tuple[ReportTable, ...] = ()
    details: dict[str, Any] = {}
    checks: tuple[Check, ...] = ()
    out: str | None = None
    artifacts: tuple[Artifact, ...] = ()
    warrant: str | None = None
    digest: str | None = None
    writes: tuple[ReportedWrite, ...] = ()
    earlier_writes: tuple[ReportedWrite, ...] = ()
    """After an undo, `writes` are the undo's and these are the approval's."""
    approval: ReportedApproval | None = None
    hold: ReportedHold | None = None
    delivery: dict[str, Any] | None = None
    results: tuple["Report", ...] = ()
    """For a run of several steps, such as `check`, the report of each."""

    def part(self, run: str) -> "Report":
        """The result of the step `RUN.NUMBER`, or else the whole."""
        return next((each for each in self.results if each.run == run), self)

    @property
    def exit_status(self) -> int:
        return _EXIT_STATUS[self.outcome]

    @property
    def decision_status(self) -> int:
        """The exit status of an approval, a rejection or an undo, whatever the verdict was."""
        if self.error:
            return 1 if self.error["code"] == REFUSED else 2
        return 0


def error_report(error: WarrantError) -> Report:
    """For a failure that no run stands behind."""
    fields = {"code": error.code, "message": str(error)}
    return Report(outcome="error", message=str(error), error=fields)
