"""Moves runs through the graph: starts them, continues them and hands them decisions."""

import os
import secrets
import shutil
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import orjson

from agent_graph.audit.evidence import EvidenceStore
from agent_graph.audit.ledger import Ledger, Run
from agent_graph.audit.recorder import Recorder
from agent_graph.audit.trace import node_records
from agent_graph.config.policy_file import load_policy, policy_fields
from agent_graph.config.settings import NO_TELEMETRY, Settings
from agent_graph.datahub.connection import Connection
from agent_graph.runtime.context import Context
from agent_graph.runtime.new_requests import new_goal
from agent_graph.runtime.older.checkpoints import answers_given, by_name
from agent_graph.runtime.records import Records, UnfinishedError, step_number
from agent_graph.runtime.request import Request
from agent_graph.runtime.standing import as_it_stands
from agent_graph.runtime.state import Json, RunState, Start, StepState, step_state
from agent_graph.runtime.stops import Answer, Stop, export_trace, record_stop
from agent_graph.views.compose import plan_fields
from agent_graph.views.phrases import describe_plan
from agent_graph.views.report import Report
from guards.core.errors import InputError, WarrantError

if TYPE_CHECKING:
    from agent_graph.graph import Graph
    from agent_graph.runtime.threads import Threads


@dataclass(frozen=True)
class StoredRun:
    """One step of a run or, for a run of several that was named as a whole, no step."""

    run: Run
    report: Report
    state: StepState
    whole: RunState
    evidence: EvidenceStore

    @property
    def log(self) -> list[Json]:
        """The run's own nodes, with this step's among them."""
        own = self.state.get("number")
        entries = [e for e in self.whole.get("log", ()) if own is None or e.get("step", own) == own]
        return list(node_records({**self.whole, "log": entries}, self.evidence))


class Engine:
    """LangGraph is imported when a run is first moved, since reading the catalog needs none."""

    def __init__(self, records: Records, progress: Callable[[str], None]) -> None:
        os.environ.update(NO_TELEMETRY)
        self.settings, self.now = records.settings, records.now
        self.records = records
        self._progress = progress
        self._stack = ExitStack()
        self._connections: dict[tuple[str, ...], Connection] = {}
        self._threads: Threads | None = None

    def close(self) -> None:
        self._stack.close()

    @property
    def ledger(self) -> Ledger:
        return self.records.ledger

    @property
    def threads(self) -> "Threads":
        from agent_graph.runtime.threads import Threads

        with self.records.opening:
            if self._threads is None:
                checkpoints = self._stack.enter_context(self.ledger.database.checkpoints())
                self._threads = Threads(checkpoints)
            return self._threads

    def begin(
        self, request: Request, settings: Settings, by: str | None = None, workdir: str = ""
    ) -> Report:
        stated = self.stated(request)
        goal = stated.get("goal") or describe_plan(stated.get("plan"))
        run = Run(**self.new_run(goal, settings, by))
        run.workdir = workdir or run.workdir
        start = self._start(run.id, stated, settings)
        self.ledger.save(run)
        with self.ledger.lock(run.id):
            return self.advance(run, start)

    def take_up(self, run_id: str, stated: Json, *, afresh: bool) -> Report:
        """Start a run that is in the ledger already, or continue it from where it stopped.

        `afresh` drops what it did before, unless a decision on it stands.
        """
        with self.ledger.lock(run_id):
            run = self.ledger.find(run_id)
            stop = self.stop_of(run)
            if stop and (not afresh or _is_decided(stop)):
                return self.advance(run, None)
            start = self._start(run.id, stated, self.settings_of(run))
            # Or it would be shown, and offered for approval, with no state behind it.
            if run.report:
                run.outcome = run.verdict = run.approval = run.report = None
                self.ledger.save(run)
            self.threads.forget(run.id)
            return self.advance(run, start)

    def stated(self, request: Request) -> Json:
        """The request as it may be stored."""
        if not (request.goal or "").strip() and request.plan is None:
            raise InputError('the goal is empty: try `warrant run "who owns the orders table?"`')
        stated: Json = orjson.loads(
            self.without_secrets(request.model_dump_json(exclude_defaults=True))
        )
        return stated

    def new_run(self, goal: str, settings: Settings, by: str | None) -> Json:
        """The row as plain values, since making a `Run` would slow the intake of events."""
        return {
            "id": secrets.token_hex(5),
            "started": datetime.now(UTC).isoformat(timespec="microseconds"),
            "goal": goal.replace("\0", ""),  # PostgreSQL's text cannot hold one.
            "catalog": list(settings.catalog),
            "gms_url": None if settings.catalog else self._shown_url,
            "workdir": str(Path.cwd()),
            "policy_path": str(settings.policy) if settings.policy else None,
            "user": by or self.settings.user,
        }

    def resume(self, run_id: str, answer: str | None = None) -> Report:
        run = self.ledger.find(run_id)
        with self.ledger.lock(run.id):
            stop = self.stop_of(run)
            if not (stop and stop.waiting_at):
                message = f"run `{run.id}` is not waiting: start a new one"
                raise InputError(message, code="not_waiting")
            if answer is None:
                return self.advance(run, None)
            if stop.waiting_at != "clarify":
                raise InputError(f"run `{run.id}` asked no question", code="not_waiting")
            if request := new_goal(answer, stop.state):
                return self.begin(request, self.settings_of(run), run.user)
            answers = [self.without_secrets(answer)]
            if old := self.threads.older(run.id):  # It starts again, and is asked again.
                earlier = answers_given(old, self.ledger.evidence())
                answers = [*earlier, by_name(old["question"], answers[0])]
            report = self.show(run.id) if stop.interrupt else self.advance(run, None)
            for each in answers:
                stop = self.stop_of(run)
                if stop and stop.waiting_at == "clarify":
                    report = self.advance(run, Answer(stop.interrupt or "", each))
            return report

    def plan(self, request: Request) -> dict[str, Any]:
        start = self._start("unrecorded", self.stated(request), self.settings)
        values = self._planning_graph.invoke(
            start, context=self.unrecorded(), interrupt_before=["clarify", "step"]
        )
        if error := values.get("error"):
            raise WarrantError(error["message"], code=error["code"])
        return plan_fields(cast(RunState, values)) or {}

    def show(self, reference: str) -> Report:
        report = self.records.show(reference)
        # With a shared database, the trace may have been written on another machine.
        if self.settings.database and (stop := self.stop_of(self.ledger.find(reference))):
            trace = export_trace(stop, self.ledger.evidence(), self.settings.home)
            return report.model_copy(update={"trace": trace})
        return report

    def stored(self, reference: str) -> StoredRun:
        run, report, evidence = (
            self.ledger.find(reference),
            self.show(reference),
            self.ledger.evidence(),
        )
        stop = self.stop_of(run)
        whole = stop.state if stop else cast(RunState, {"run": run.id, "request": {}})
        step = cast(StepState, {"run": run.id, "request": whole["request"]})
        if whole.get("finished") and not report.results:
            step = step_state(whole, step_number(reference) or 1, evidence)
        return StoredRun(run, report, step, whole, evidence)

    def settings_of(self, run: Run) -> Settings:
        """A run goes on with its own catalog, whatever is configured now."""
        if not run.catalog and run.gms_url != self._shown_url:
            # The ledger holds no token, and today's token belongs to today's server.
            raise InputError(f"run `{run.id}` read {run.gms_url}: set DATAHUB_GMS_URL to it")
        policy = self.settings.policy or (run.policy_path and Path(run.policy_path))
        return self.settings.model_copy(update={"catalog": tuple(run.catalog), "policy": policy})

    def context(
        self, settings: Settings, evidence: EvidenceStore, workdir: Path, run_id: str
    ) -> Context:
        with self.records.opening:
            if settings.catalog not in self._connections:
                self._connections[settings.catalog] = Connection(settings)
                self._stack.callback(self._connections[settings.catalog].close)
        return Context(
            settings=settings,
            connection=self._connections[settings.catalog],
            exchanges=Recorder(evidence, settings.redact),
            evidence=evidence,
            workdir=workdir,
            staging=settings.home / "staging" / run_id,
            progress=self._progress,
            ledger=self.records.opened,
        )

    def unrecorded(self) -> Context:
        return self.context(self.settings, EvidenceStore(), Path.cwd(), "unrecorded")

    @cached_property
    def _planning_graph(self) -> "Graph":
        from agent_graph.graph import build_graph

        return build_graph(None)

    @property
    def _shown_url(self) -> str | None:
        return self.settings.gms_url and self.settings.redact(self.settings.gms_url).rstrip("/")

    def without_secrets(self, text: str) -> str:
        """A token may be pasted by mistake. A placeholder such as `test` is left as a word."""
        return self.settings.redact(text, shortest=8)

    def _start(self, run_id: str, stated: Json, settings: Settings) -> Start:
        return {
            "run": run_id,
            "request": stated,
            "policy": policy_fields(load_policy(settings.policy)),
            "planner_choice": self.settings.planner,
        }

    def advance(self, run: Run, step: Start | Answer | None) -> Report:
        context = self._context_of(run)
        try:
            self.threads.advance(run.id, step, context)
        except KeyboardInterrupt:
            report = self.record(run, context)
            # Ctrl-C may make a write fail, and the step then ends before the graph is stopped.
            at_rest = f"run `{run.id}` was interrupted: repeat the command to finish it"
            is_cut_off = report.error and report.error["code"] == "interrupted"
            message = report.message if is_cut_off else at_rest
            raise WarrantError(message, code="interrupted") from None
        shutil.rmtree(context.staging, ignore_errors=True)
        return self.record(run, context)

    def record(self, run: Run, context: Context | None = None) -> Report:
        """Bring the ledger and the trace up to the run's last checkpoint."""
        context = context or self._context_of(run)
        stop = self.threads.stop_of(run.id, context.evidence)
        if stop is None:
            raise UnfinishedError(run)
        return as_it_stands(record_stop(run, stop, context, self.ledger), self.ledger, self.now())

    def is_behind(self, run: Run, stop: Stop) -> bool:
        """The process may have died between the last checkpoint and the report."""
        if run.nodes is None and run.report:  # An earlier release's report stays as it is.
            return not self.threads.older(run.id)
        return run.nodes != len(stop.state.get("log", ()))

    def _context_of(self, run: Run) -> Context:
        settings, evidence = self.settings_of(run), self.ledger.evidence(run.id)
        return self.context(settings, evidence, Path(run.workdir), run.id)

    def stop_of(self, run: Run) -> Stop | None:
        return self.threads.stop_of(run.id, self.ledger.evidence(run.id))


def _is_decided(stop: Stop) -> bool:
    decided = stop.state.get("decided", {}).values()
    return any("standing" in each for each in decided) or stop.waiting_at == "write_back"
