"""Moves runs through the graph: starts them, continues them and hands them decisions."""

import os
import secrets
import shutil
import threading
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Final, cast

import orjson
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.types import Command, StateSnapshot

from agent_graph.adapters.inputs import validated
from agent_graph.audit.evidence import EvidenceStore
from agent_graph.audit.ledger import Ledger, Run
from agent_graph.audit.recorder import Recorder
from agent_graph.config.policy_file import load_policy, policy_fields
from agent_graph.config.settings import NO_TELEMETRY, Settings
from agent_graph.datahub.connection import Connection
from agent_graph.graph import MAX_STEPS, Graph, build_graph
from agent_graph.runtime.context import Context
from agent_graph.runtime.request import Decision, Request
from agent_graph.runtime.state import Json, Start, State
from agent_graph.runtime.stops import export_trace, record_stop, waiting_at
from agent_graph.views.approval import refused
from agent_graph.views.compose import plan_fields
from agent_graph.views.phrases import describe_plan
from agent_graph.views.report import Report
from guards.core.errors import InputError, WarrantError

EVENT_SENDER: Final = "event"
"""The requester of a run that an event started."""
_REPEATS: Final = (("reject", "rejected"), ("undo", "undone"))


class UnfinishedError(InputError):
    """The run is queued, under way or cut off, and so has no report."""

    def __init__(self, run: Run) -> None:
        command = "events" if run.user == EVENT_SENDER else "resume"
        super().__init__(f"run `{run.id}` has no report yet: try `warrant {command} {run.id}`")
        self.run = run


@dataclass(frozen=True)
class StoredRun:
    run: Run
    report: Report
    state: State
    evidence: EvidenceStore


class Engine:
    def __init__(self, settings: Settings, progress: Callable[[str], None]) -> None:
        os.environ.update(NO_TELEMETRY)
        self.settings = settings
        self._progress = progress
        self._stack = ExitStack()
        self._connections: dict[tuple[str, ...], Connection] = {}
        self.opening = threading.RLock()
        """Threads share an engine, and each thing is opened once."""
        self._ledger: Ledger | None = None
        self._graph: Graph | None = None

    def close(self) -> None:
        self._stack.close()

    @property
    def ledger(self) -> Ledger:
        with self.opening:
            if self._ledger is None:
                self._ledger = Ledger(self.settings.home, self.settings.database)
                self._stack.callback(self._ledger.close)
            return self._ledger

    @property
    def graph(self) -> Graph:
        with self.opening:
            if self._graph is None:
                checkpoints = self._stack.enter_context(self.ledger.database.checkpoints())
                self._graph = build_graph(checkpoints)
            return self._graph

    def begin(self, request: Request, settings: Settings, by: str | None = None) -> Report:
        stated = self.stated(request)
        goal = stated.get("goal") or describe_plan(stated.get("plan"))
        run = Run(**self.new_run(goal, settings, by))
        start = self._start(run.id, stated, settings)
        self.ledger.save(run)
        with self.ledger.lock(run.id):
            return self._advance(run, start)

    def take_up(self, run_id: str, stated: Json, *, afresh: bool) -> Report:
        """Start a run that is in the ledger already, or continue it from where it stopped.

        `afresh` drops what it did before, unless a decision on it stands.
        """
        with self.ledger.lock(run_id):
            run, stopped = self.ledger.find(run_id), self.graph.get_state(_config(run_id))
            if stopped.created_at and (not afresh or _is_decided(stopped)):
                return self._advance(run, None)
            start = self._start(run.id, stated, self.settings_of(run))
            if (
                run.report
            ):  # Or it would be shown, and offered for approval, with no state behind it.
                run.outcome = run.verdict = run.approval = run.report = None
                self.ledger.save(run)
            cast(BaseCheckpointSaver[Any], self.graph.checkpointer).delete_thread(run.id)
            return self._advance(run, start)

    def stated(self, request: Request) -> Json:
        """The request as it may be stored."""
        if not (request.goal or "").strip() and request.plan is None:
            raise InputError('the goal is empty: try `warrant run "who owns the orders table?"`')
        stated: Json = orjson.loads(
            self._without_secrets(request.model_dump_json(exclude_defaults=True))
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
            paused = self.graph.get_state(_config(run.id))
            if not paused.next:
                raise InputError(
                    f"run `{run.id}` is not waiting: start a new one", code="not_waiting"
                )
            if answer is None:
                return self._advance(run, None)
            if paused.next != ("clarify",) or not paused.interrupts:
                raise InputError(f"run `{run.id}` asked no question", code="not_waiting")
            reply = {paused.interrupts[0].id: self._without_secrets(answer)}
            return self._advance(run, Command(resume=reply))

    def decide(self, run_id: str, action: str, by: str | None, digest: str | None) -> Report:
        run = self.ledger.find(run_id)
        now = self.settings.now or datetime.now(UTC).replace(microsecond=0)
        redact = self._without_secrets
        by, digest = redact(by or self.settings.user).strip(), digest and redact(digest)
        fields = {"action": action, "by": by, "digest": digest}
        decision = validated(Decision, fields | {"at": now, "requester": run.user}, "the decision")
        with self.ledger.lock(run.id):
            paused = self.graph.get_state(_config(run.id))
            if paused.next == ("write_back",):  # A crash cut off an earlier decision.
                earlier = paused.values["decision"]["action"]
                if (earlier, action) == ("approve", "reject"):
                    return refused(self.show(run.id), "it was already approved")
                finished = self._advance(run, None)
                if earlier == action and not finished.error:
                    return finished
            elif paused.next == ("approve",) and not paused.interrupts:
                self._advance(run, None)
            paused = self.graph.get_state(_config(run.id))
            if paused.next != ("approve",):
                closed = self.show(run.id)
                is_repeat = (action, paused.values.get("standing")) in _REPEATS
                return closed if is_repeat else refused(closed)
            answer = {paused.interrupts[0].id: decision.model_dump(mode="json")}
            return self._advance(run, Command(resume=answer))

    def plan(self, request: Request) -> dict[str, Any]:
        context = self.unrecorded()
        config: RunnableConfig = {"recursion_limit": MAX_STEPS}
        stops = ["clarify", "observe", "report"]
        start = self._start("unrecorded", self.stated(request), self.settings)
        values = self._planning_graph.invoke(start, config, context=context, interrupt_before=stops)
        if error := values.get("error"):
            raise WarrantError(error["message"], code=error["code"])
        return plan_fields(cast(State, values)) or {}

    def show(self, run_id: str) -> Report:
        run = self.ledger.find(run_id)
        if run.report is None:
            raise UnfinishedError(run)
        evidence = self.ledger.evidence()
        report = Report.model_validate_json(evidence.get(run.report))
        # With a shared database, the trace may have been written on another machine.
        stopped = self.graph.get_state(_config(run.id)) if self.settings.database else None
        if stopped and "run" in stopped.values:
            trace = export_trace(stopped, evidence, self.settings.home)
            return report.model_copy(update={"trace": trace})
        return report

    def stored(self, run_id: str) -> StoredRun:
        run = self.ledger.find(run_id)
        return StoredRun(run, self.show(run.id), self.state(run), self.ledger.evidence())

    def state(self, run: Run) -> State:
        return cast(State, self.graph.get_state(_config(run.id)).values)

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
        with self.opening:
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
        )

    def unrecorded(self) -> Context:
        return self.context(self.settings, EvidenceStore(), Path.cwd(), "unrecorded")

    @cached_property
    def _planning_graph(self) -> Graph:
        return build_graph(None)

    @property
    def _shown_url(self) -> str | None:
        return self.settings.gms_url and self.settings.redact(self.settings.gms_url).rstrip("/")

    def _without_secrets(self, text: str) -> str:
        """A token may be pasted by mistake. A placeholder such as `test` is left as a word."""
        return self.settings.redact(text, shortest=8)

    def _start(self, run_id: str, stated: Json, settings: Settings) -> Start:
        return {
            "run": run_id,
            "request": stated,
            "policy": policy_fields(load_policy(settings.policy)),
            "planner_choice": self.settings.planner,
        }

    def _advance(self, run: Run, step: Start | Command[Any] | None) -> Report:
        context = self.context(
            self.settings_of(run), self.ledger.evidence(), Path(run.workdir), run.id
        )
        try:
            self.graph.invoke(step, _config(run.id), context=context, durability="sync")
        except KeyboardInterrupt:
            raise WarrantError(self._record(run, context).message, code="interrupted") from None
        shutil.rmtree(context.staging, ignore_errors=True)
        return self._record(run, context)

    def _record(self, run: Run, context: Context) -> Report:
        return record_stop(run, self.graph.get_state(_config(run.id)), context, self.ledger)


def _is_decided(stopped: StateSnapshot) -> bool:
    return "standing" in stopped.values or waiting_at(stopped) == "write_back"


def _config(run_id: str) -> RunnableConfig:
    return {"configurable": {"thread_id": run_id}, "recursion_limit": MAX_STEPS}
