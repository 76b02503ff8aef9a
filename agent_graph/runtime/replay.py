"""Runs the graph again from a trace, with no network and no model."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

from agent_graph.audit.evidence import EvidenceStore
from agent_graph.audit.recorder import Exchanges
from agent_graph.audit.replayer import Replayer, ReplayStoppedError
from agent_graph.audit.trace import TRACE_FORMAT, InvalidTraceError, Trace, read_trace
from agent_graph.config.settings import NO_TELEMETRY, Settings
from agent_graph.datahub.connection import Connection
from agent_graph.graph import MAX_NODES, build_graph
from agent_graph.runtime.context import Context
from agent_graph.runtime.older.traces import RecordedReplies, judge_again
from agent_graph.runtime.state import RunState, Start
from agent_graph.views.compose import compose
from agent_graph.views.report import Report


def replay(path: Path) -> Report:
    """Return the run's report, or raise InvalidTraceError naming the first difference."""
    os.environ.update(NO_TELEMETRY)
    trace, evidence = read_trace(path), EvidenceStore()
    if trace.format < TRACE_FORMAT:
        with _offline(RecordedReplies(trace), evidence) as context:
            state = judge_again(trace, context)
    else:
        replayer = Replayer(trace, evidence)
        with _offline(replayer, evidence) as context:
            state = _run_again(trace, replayer, context)
    return compose(state, trace.waiting_at, evidence, "replay", str(path))


def _run_again(trace: Trace, replayer: Replayer, context: Context) -> RunState:
    states = build_graph(None).stream(
        cast(Start, trace.start),
        {"recursion_limit": MAX_NODES + len(trace.lines)},
        context=context,
        stream_mode="values",
    )
    state = cast(RunState, trace.start)
    try:
        for values in states:
            state = cast(RunState, values)
        difference = replayer.unfinished()
    except ReplayStoppedError as stopped:
        difference = stopped.difference
    if difference:
        raise InvalidTraceError(f"the replay differs: {difference}", code="replay_differs")
    return {**state, "notes": [*state.get("notes", ()), "The replay matches."]}


@contextmanager
def _offline(exchanges: Exchanges, evidence: EvidenceStore) -> Iterator[Context]:
    with TemporaryDirectory() as scratch:
        settings = Settings(home=Path(scratch))
        yield Context(
            settings=settings,
            connection=Connection(settings),
            exchanges=exchanges,
            evidence=evidence,
            workdir=Path(scratch),
            staging=Path(scratch) / "staging",
            progress=lambda _: None,
        )
