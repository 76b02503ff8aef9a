"""Runs the graph again from a trace, with no network and no model."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

from agent_graph.audit.evidence import EvidenceStore
from agent_graph.audit.replayer import Replayer, ReplayStoppedError
from agent_graph.audit.trace import InvalidTraceError, read_trace
from agent_graph.config.settings import NO_TELEMETRY, Settings
from agent_graph.datahub.connection import Connection
from agent_graph.graph import MAX_STEPS, build_graph
from agent_graph.runtime.context import Context
from agent_graph.runtime.state import Start, State
from agent_graph.views.compose import compose
from agent_graph.views.report import Report


def replay(path: Path) -> Report:
    """Return the run's report, or raise InvalidTraceError naming the first difference."""
    os.environ.update(NO_TELEMETRY)
    trace = read_trace(path)
    evidence = EvidenceStore()
    replayer = Replayer(trace, evidence)
    with TemporaryDirectory() as scratch:
        settings = Settings(home=Path(scratch))
        context = Context(
            settings=settings,
            connection=Connection(settings),
            exchanges=replayer,
            evidence=evidence,
            workdir=Path(scratch),
            staging=Path(scratch) / "staging",
            progress=lambda _: None,
        )
        states = build_graph(None).stream(
            cast(Start, trace.start),
            {"recursion_limit": MAX_STEPS + len(trace.lines)},
            context=context,
            stream_mode="values",
        )
        state = cast(State, trace.start)
        try:
            for values in states:
                state = cast(State, values)
            difference = replayer.unfinished()
        except ReplayStoppedError as stopped:
            difference = stopped.difference
    if difference:
        raise InvalidTraceError(f"the replay differs: {difference}", code="replay_differs")
    return compose(state, trace.waiting_at, evidence, "replay", str(path))
