"""Stands in for the outside during a replay, and stops at the first difference."""

from collections import deque
from collections.abc import Callable
from typing import Any

import orjson

from agent_graph.audit.evidence import EvidenceStore
from agent_graph.audit.recorder import PRECONDITION, NodeRecord, ReplyT, recorded_error
from agent_graph.audit.trace import Line, Trace
from guards.core.canonical import canonical_bytes
from guards.core.differences import differences

_SUBGRAPHS = ("step", "consult")
"""One that was cut off has left no line."""


class ReplayStoppedError(BaseException):
    """Not an Exception, so that no handler of a failed read can take it for one."""

    def __init__(self, difference: str | None) -> None:
        self.difference = difference
        """None when the replay reached the point at which the run was waiting."""


class Replayer:
    def __init__(self, trace: Trace, evidence: EvidenceStore) -> None:
        self._lines = deque(trace.lines)
        self._waiting_at = trace.waiting_at
        self._evidence = evidence
        self._node = ""

    def begin(self, node: str) -> None:
        self._node = node
        if not self._lines:
            same = self._waiting_at in (node, *_SUBGRAPHS)
            raise ReplayStoppedError(None if same else f"the trace ends, but `{node}` runs")

    def exchange(self, kind: str, request: object, perform: Callable[[], ReplyT]) -> ReplyT:
        recorded = self._next("exchange", f"asks a further `{kind}` question")["exchange"]
        asked = {key: recorded.get(key) for key in ("kind", "request")}
        self._compare(asked, {"kind": kind, "request": request})
        if "error" in recorded:
            raise recorded_error(recorded["error"])
        reply: ReplyT = recorded["reply"]
        return reply

    def optional_exchange(self, kind: str, request: object, perform: Callable[[], Any]) -> Any:
        match self._lines and self._lines[0]:
            case {"exchange": {"kind": recorded}} if recorded == kind:
                return self.exchange(kind, request, perform)
        return None

    def require(self, what: str, check: Callable[[], None]) -> None:
        self.optional_exchange(PRECONDITION, what, check)

    def finish(self, node: str, result: dict[str, Any]) -> NodeRecord:
        line = self._next("node", "leaves out a recorded exchange")
        self._compare({"node": line["node"]}, {"node": node})
        if "judgement" in result:
            judgement = orjson.loads(self._evidence.get(result["judgement"]))
            self._compare(line.get("judgement"), judgement)
        self._compare(line["result"], result)
        return {"node": node, "result": result, "exchanges": None}

    def unfinished(self) -> str | None:
        more = self._lines or self._waiting_at
        return f"the run ends after `{self._node}`, but the trace goes on" if more else None

    def _next(self, kind: str, otherwise: str) -> Line:
        if not self._lines or self._lines[0].get("type") != kind:
            raise ReplayStoppedError(f"`{self._node}` now {otherwise}")
        return self._lines.popleft()

    def _compare(self, recorded: Any, now: object) -> None:
        for found in differences(recorded, orjson.loads(canonical_bytes(now))):
            was, is_now = (canonical_bytes(v).decode()[:120] for v in (found.before, found.after))
            message = f"in `{self._node}`, `{found.place}` was {was} and is now {is_now}"
            raise ReplayStoppedError(message)
