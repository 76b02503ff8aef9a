"""What earlier runs left in the ledger. Reading it needs no graph, so it starts quickly."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Final

from agent_graph.audit.hold_moves import repair_of
from agent_graph.audit.ledger import Ledger, Run
from agent_graph.audit.run_search import RunFilter, runs_matching
from agent_graph.config.settings import Settings
from agent_graph.runtime.standing import as_it_stands, as_they_stand
from agent_graph.views.report import Report
from guards.core.errors import InputError
from guards.records.holds.hold import Holds

EVENT_SENDER: Final = "event"
"""The requester of a run that an event started."""
_MOST_WAITING: Final = 10_000


class UnfinishedError(InputError):
    """The run is queued, under way or cut off, and so has no report."""

    def __init__(self, run: Run) -> None:
        command = "events" if run.user == EVENT_SENDER else "resume"
        super().__init__(f"run `{run.id}` has no report yet: try `warrant {command} {run.id}`")
        self.run = run


class Records:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.opening = threading.RLock()
        """Threads share the ledger and the engine, and each thing is opened once."""
        self.opened: Ledger | None = None

    def close(self) -> None:
        if self.opened:
            self.opened.close()

    @property
    def ledger(self) -> Ledger:
        with self.opening:
            self.opened = self.opened or Ledger(self.settings.home, self.settings.database)
            return self.opened

    def now(self) -> datetime:
        return self.settings.now or datetime.now(UTC).replace(microsecond=0)

    def show(self, reference: str) -> Report:
        run = self.ledger.find(reference)
        if run.report is None:
            raise UnfinishedError(run)
        report = Report.model_validate_json(self.ledger.evidence().get(run.report))
        if number := step_number(reference):
            report = report.part(f"{run.id}.{number}")
            if number > 1 and report.run == run.id:
                message = f"run `{run.id}` has no step {number}: see `warrant show {run.id}`"
                raise InputError(message, code="unknown_run")
        return as_it_stands(report, self.ledger, self.now())

    def runs(self, limit: int, wanted: RunFilter, user: str, *, is_approver: bool) -> Sequence[Run]:
        query = runs_matching(wanted, user, is_approver=is_approver)
        # Whether a run still waits is known only once it is read.
        rows = self.ledger.rows(query.limit(_MOST_WAITING if wanted.waiting else limit))
        runs = as_they_stand(rows, self.ledger, self.now())
        lapsed = ("expired", "superseded") if wanted.waiting else ()
        return [run for run in runs if run.approval not in lapsed][:limit]

    def with_repairs(self, found: Holds) -> Holds:
        """A scheduler that only asks what is held has no ledger, and none is made for it."""
        has_ledger = self.settings.database or (self.settings.home / "ledger.db").exists()
        if not (found.holds and has_ledger):
            return found
        holds = (replace(x, verified_in=repair_of(self.ledger, x.incidents)) for x in found.holds)
        return replace(found, holds=tuple(holds))


def step_number(reference: str) -> int | None:
    number = reference.partition(".")[2]
    return int(number) if number else None
