"""A trace of format 1. Its graph is gone, so its recorded evidence is judged again instead."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Final, cast

import orjson

from agent_graph.audit.recorder import NodeRecord, ReplyT, recorded_error
from agent_graph.audit.trace import InvalidTraceError, Trace
from agent_graph.runtime.context import Context
from agent_graph.runtime.nodes.judge import judge
from agent_graph.runtime.nodes.observe import observe
from agent_graph.runtime.older.checkpoints import as_run, as_step
from agent_graph.runtime.state import Json, RunState, StepState, judgement_of
from guards.core.canonical import canonical_bytes
from guards.core.case import Evidence
from guards.core.errors import UnavailableError, WarrantError

_NOT_RECORDED: Final = "the trace's release did not read this"
_JUDGED_AGAIN: Final = (
    "This trace is from an earlier release, so its run was not repeated. Its chain holds, and "
    "today's guards give its recorded evidence the same verdict."
)
_NOT_JUDGED: Final = (
    "This trace is from an earlier release. Its chain holds, and it has no verdict."
)
_NOT_REPEATED: Final = ("write_plan", "artifacts", "checks", "out", "warrant_in", "delivery")


class RecordedReplies:
    """Answers by what is asked, in any order, since today's reads differ from the trace's."""

    def __init__(self, trace: Trace) -> None:
        self._replies: dict[bytes, Json] = {}
        self._entities: dict[str, Json] = {}
        self._found: dict[str, Json] = {}
        for line in trace.lines:
            if line.get("node") == "judge":
                break  # An approval reads everything again, at a later time.
            if exchange := line.get("exchange"):
                self._replies[canonical_bytes([exchange["kind"], exchange["request"]])] = exchange
                if _is_batch_get(exchange["request"]):
                    for entity in exchange.get("reply", ()):
                        self._entities.setdefault(entity["urn"], {}).update(entity)
                elif _is_search(exchange["request"]):
                    rows = exchange.get("reply", {}).get("searchResults", ())
                    self._found |= {row["entity"]["urn"]: row for row in rows}

    def exchange(self, kind: str, request: object, perform: Callable[[], ReplyT]) -> ReplyT:
        recorded = self._replies.get(canonical_bytes([kind, request]))
        if recorded and "error" in recorded:
            raise recorded_error(recorded["error"])
        if recorded:
            return cast(ReplyT, orjson.loads(canonical_bytes(recorded["reply"])))
        if kind == "warehouse":  # That release had no connection.
            return cast(ReplyT, None)
        if _is_batch_get(request):
            urns = cast(Json, request)["urns"]
            return cast(ReplyT, [self._entities[urn] for urn in urns if urn in self._entities])
        if _is_search(request):  # Names are matched afterwards, so all that was found will do.
            found = {"total": len(self._found), "searchResults": list(self._found.values())}
            return cast(ReplyT, found)
        raise UnavailableError(_NOT_RECORDED)

    def optional_exchange(self, kind: str, request: object, perform: Callable[[], Any]) -> Any:
        return None

    def require(self, what: str, check: Callable[[], None]) -> None:
        pass

    def begin(self, node: str) -> None:
        pass

    def finish(self, node: str, result: dict[str, Any]) -> NodeRecord:
        return {}


def judge_again(trace: Trace, context: Context) -> RunState:
    """Raises InvalidTraceError if today's verdict is another."""
    old, store = dict(trace.start), context.evidence
    recorded = next((line["judgement"] for line in trace.lines if "judgement" in line), None)
    for line in trace.lines:
        old |= line.get("result", {})
    old = {key: value for key, value in old.items() if key not in _NOT_REPEATED}
    if recorded is None:
        return {**as_run(old, store), "notes": [_NOT_JUDGED]}
    try:
        step = cast(StepState, old | {"plan": as_step(old["plan"], old["request"]), "number": 1})
        observed = observe(step, context)["evidence"]
        step["evidence"] = store.save(_as_recorded(store.load(observed, Evidence)))
        step["judgement"] = judge(step, context)["judgement"]
        was, now = recorded["verdict"]["label"], judgement_of(step, store).verdict.label
    except (WarrantError, LookupError, TypeError, ValueError) as error:
        message = f"its evidence cannot be judged again: {error}"
        raise InvalidTraceError(message, code="replay_differs") from None
    if was != now:
        message = f'the replay differs: `verdict.label` was "{was}" and is now "{now}"'
        raise InvalidTraceError(message, code="replay_differs")
    judged = old | {"evidence": step["evidence"], "judgement": step["judgement"]}
    return {**as_run(judged, store), "notes": [_JUDGED_AGAIN]}


def _as_recorded(evidence: Evidence) -> Evidence:
    """A read that only today's release makes is no gap in what that one saw."""
    gaps = tuple(gap for gap in evidence.snapshot.gaps if _NOT_RECORDED not in gap.message)
    return replace(evidence, snapshot=replace(evidence.snapshot, gaps=gaps))


def _is_batch_get(request: object) -> bool:
    return isinstance(request, dict) and "batchGet" in request


def _is_search(request: object) -> bool:
    return isinstance(request, dict) and request.get("tool") == "search"
