"""`run` and `resume`: the one way into the graph for every front.

Each method imports what it needs, so that `runs` and `show` load no graph.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from agent_graph.audit.ledger import Run
from agent_graph.audit.run_search import RunFilter
from agent_graph.config.settings import Settings, load_settings
from agent_graph.runtime.records import Records
from agent_graph.views.report import Report
from guards.core.errors import InputError
from guards.records.holds.states import Action

if TYPE_CHECKING:
    from agent_graph.event_queue.queue import EventQueue
    from agent_graph.runtime.context import Context
    from agent_graph.runtime.engine import Engine, StoredRun
    from agent_graph.runtime.pruning import Pruner
    from agent_graph.runtime.request import Request
    from guards.records.holds.hold import Holds


class Warrant:
    """Holds the ledger and the catalog's connections open, so that later runs start warm."""

    def __init__(
        self, settings: Settings | None = None, progress: Callable[[str], None] | None = None
    ) -> None:
        self.settings = settings or load_settings()
        self._progress = progress or (lambda _: None)
        self._records = Records(self.settings)
        self._started: Engine | None = None
        self._event_queue: EventQueue | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._started:
            self._started.close()
        self._records.close()

    def run(self, request: Request, *, by: str | None = None) -> Report:
        """Raises WarrantError only if no run could start; any later failure is in the report.

        `by` names the requester, where that is not the user of this process.
        """
        return self._engine.begin(request, self.settings, by)

    def resume(self, run_id: str, answer: str | None = None) -> Report:
        """Answer a run's question or, with no answer, continue a run that was cut off."""
        return self._engine.resume(run_id, answer)

    def plan(self, request: Request) -> dict[str, Any]:
        """Return the plan, or the question, without judging it and without recording a run."""
        return self._engine.plan(request)

    def show(self, run_id: str) -> Report:
        return (self._engine if self.settings.database else self._records).show(run_id)

    def runs(
        self,
        limit: int = 20,
        wanted: RunFilter | None = None,
        *,
        user: str | None = None,
        is_approver: bool = True,
    ) -> Sequence[Run]:
        """The latest first. `user` and `is_approver` say for whom a run may be waiting."""
        user = user or self.settings.user
        return self._records.runs(limit, wanted or RunFilter(), user, is_approver=is_approver)

    def approve(self, run_id: str, *, by: str | None = None, digest: str | None = None) -> Report:
        """Apply a run's write plan. With `digest`, only if that is the plan's.

        Call it only for a person. A refusal is a report whose error has the code `refused`.
        """
        return self._decide(run_id, "approve", by, digest)

    def reject(self, run_id: str, *, by: str | None = None) -> Report:
        return self._decide(run_id, "reject", by)

    def undo(self, run_id: str, *, by: str | None = None) -> Report:
        """Take back all that can be of what the run's approval wrote."""
        return self._decide(run_id, "undo", by)

    def again(self, run_id: str, *, by: str | None = None, **changes: Any) -> Report:
        """Judge a run's request anew, on its own catalog, with any `changes` to its fields."""
        from agent_graph.runtime.new_requests import same_request

        stored = self.stored(run_id)
        request = same_request(stored.whole, stored.state).model_copy(update=changes)
        settings = self._engine.settings_of(stored.run)
        return self._engine.begin(request, settings, by, stored.run.workdir)

    def holds(self, dataset: str | None = None) -> Holds:
        """Read what the catalog says is held: everything, or one asset by its name or URN."""
        from agent_graph.runtime.holds import holds_on

        with self.reading() as context:
            return self._records.with_repairs(holds_on(dataset, context))

    def recover(self, run_id: str, rule: str | None = None, **inputs: Any) -> Report:
        """Judge repairs of a run's incident, on that run's catalog. `last` is the last incident.

        `inputs` are the paths `bad`, `repairs` and `trusted`, and the columns of the `key`.
        """
        from agent_graph.audit.run_search import last_containment
        from agent_graph.jobs.recovery_request import recovery_request

        if run_id == "last":
            run_id = next(iter(self._engine.ledger.rows(last_containment())), run_id)
        stored = self.stored(run_id)
        request = recovery_request(stored.state, stored.evidence, rule, inputs)
        return self._engine.begin(request, self._engine.settings_of(stored.run))

    def explain(self, run_id: str, asset: str | None = None, *, out: str | None = None) -> Report:
        """Say which facts decide a change or an incident, or one asset's part in it.

        With `out`, also sign a bundle of the cuts and of every record that follows from the run.
        """
        from agent_graph.runtime.explain import explain
        from agent_graph.runtime.warrants.bundle import bundle

        stored = self.stored(run_id)
        run, report = stored.run, explain(stored, asset)
        if out is None:
            return report
        context = self._engine.context(
            self._engine.settings_of(run), stored.evidence, Path.cwd(), f"{run.id}-bundle"
        )
        return bundle(report, out, context)

    def verify(self, warrant: str, folder: Path | None = None) -> Report:
        """Check a warrant, given as a file or as its document's URN, or a package's manifest."""
        from agent_graph.runtime.warrants.verify import verify

        return verify(warrant, folder, self._engine.unrecorded(), self._folder_of)

    def revoke(self, warrant: str, reason: str, *, superseded_by: str | None = None) -> Report:
        """Withdraw a warrant here and, if there is one, in the catalog."""
        from agent_graph.runtime.request import Request
        from guards.jobs.withdrawal import WithdrawalStep

        step = WithdrawalStep(warrant=warrant, reason=reason, superseded_by=superseded_by)
        report = self.run(Request(plan=step))
        if report.error:
            raise InputError(report.error["message"], code=report.error["code"])
        return self.approve(report.run or "")  # To ask for it is to approve it.

    @contextmanager
    def reading(self) -> Iterator[Context]:
        """Internal: lend the catalog to a front that only reads."""
        yield self._engine.unrecorded().sharing_reads()

    def stored(self, run_id: str) -> StoredRun:
        """Internal: all that a run left, for a front that shows more than its report."""
        return self._engine.stored(run_id)

    def pruner(self, days: int) -> Pruner:
        """Internal: for removing the runs that are older than this."""
        from agent_graph.runtime.pruning import Pruner

        return Pruner(self._engine, days)

    def event_queue(self) -> EventQueue:
        """Internal: for the fronts that receive events, work on them or list them."""
        from agent_graph.event_queue.queue import EventQueue

        with self._records.opening:
            self._event_queue = self._event_queue or EventQueue(self._engine)
            return self._event_queue

    @property
    def _engine(self) -> Engine:
        from agent_graph.runtime.engine import Engine

        with self._records.opening:
            self._started = self._started or Engine(self._records, self._progress)
            return self._started

    def _decide(
        self, run_id: str, action: Action, by: str | None, digest: str | None = None
    ) -> Report:
        from agent_graph.runtime.decisions import decide

        return decide(self._engine, run_id, action, by, digest)

    def _folder_of(self, run_id: str) -> Path | None:
        try:
            run, out = self._engine.ledger.find(run_id), self.show(run_id).out
        except InputError:
            return None
        return Path(run.workdir, out) if out else None
