"""A run's checkpoints: where it stands, and moving it on from there."""

from collections.abc import Mapping
from typing import Any, Final, cast

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.types import Command

from agent_graph.audit.evidence import EvidenceStore
from agent_graph.graph import MAX_NODES, build_graph
from agent_graph.runtime.context import Context
from agent_graph.runtime.older.checkpoints import as_run, waiting_in
from agent_graph.runtime.state import RunState, Start
from agent_graph.runtime.stops import Answer, Stop

_BEFORE: Final = {"approve": "conclude", "write_back": "approve"}
"""For each node at which an earlier release's run can go on, the node that leads to it."""


class Threads:
    def __init__(self, checkpoints: BaseCheckpointSaver[Any]) -> None:
        self._checkpoints = checkpoints
        self.graph = build_graph(checkpoints)

    def stop_of(self, run_id: str, store: EvidenceStore) -> Stop | None:
        """None for a run that has not begun."""
        snapshot = self.graph.get_state(config_of(run_id))
        if "run" in snapshot.values:
            # `next` leaves out a node whose result is stored but not yet checkpointed.
            waiting_at = snapshot.tasks[0].name if snapshot.tasks else None
            interrupt = snapshot.interrupts[0].id if snapshot.interrupts and snapshot.next else None
            return Stop(cast(RunState, snapshot.values), waiting_at, interrupt)
        old = self.older(run_id)
        return Stop(as_run(old, store), waiting_in(old)) if old else None

    def older(self, run_id: str) -> Mapping[str, Any] | None:
        """The state of a run that an earlier release began, and that this one has not moved."""
        if self._checkpoints.get(config_of(run_id)):
            return None
        checkpoint = self._checkpoints.get({"configurable": {"thread_id": run_id}})
        values = checkpoint["channel_values"] if checkpoint else {}
        return values if "run" in values else None

    def older_checkpoint(self, run_id: str) -> object:
        """All that an earlier release stored for the run, even if this one has moved it on."""
        return self._checkpoints.get_tuple({"configurable": {"thread_id": run_id}})

    def advance(self, run_id: str, step: Start | Answer | None, context: Context) -> None:
        if step is None and (old := self.older(run_id)):
            if (node := waiting_in(old)) is None:
                return
            if node in _BEFORE:
                state = as_run(old, context.evidence)
                self.graph.update_state(config_of(run_id), state, as_node=_BEFORE[node])
            else:  # It has written nothing to the catalog yet, so it can start again.
                step = cast(Start, {key: old[key] for key in Start.__annotations__})
        given: Start | Command[Any] | None = (
            Command(resume={step.interrupt: step.value}) if isinstance(step, Answer) else step
        )
        self.graph.invoke(given, config_of(run_id), context=context, durability="sync")

    def forget(self, run_id: str) -> None:
        for thread in (run_id, config_of(run_id)["configurable"]["thread_id"]):
            self._checkpoints.delete_thread(thread)


def config_of(run_id: str) -> RunnableConfig:
    """The run's id alone names the thread of an earlier release, whose state has another shape."""
    return {"configurable": {"thread_id": f"{run_id}/steps"}, "recursion_limit": MAX_NODES}
