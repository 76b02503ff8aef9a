"""The trace, step by step: what each node asked of the outside, and how it ended."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any, Final

import orjson

from agent_graph.audit.evidence import EvidenceStore
from agent_graph.audit.recorder import exchanges_in
from agent_graph.runtime.engine import StoredRun
from agent_graph.runtime.state import Json
from guards.core.words import counted

_WORK: Final = {
    "plan": "Read the request",
    "model": "Asked the model",
    "tool": "Looked something up for the model",
    "clarify": "Took a person's answer",
    "discover": "Looked up the names in the catalog",
    "observe": "Gathered the evidence",
    "judge": "The guards decided",
    "build": "Built the package",
    "prove": "Handed over the files",
    "deliver": "Delivered the files",
    "propose": "Planned the writes",
    "report": "Had the model explain the verdict",
    "approve": "Took a person's decision",
    "write_back": "Acted on the decision",
}
_WAITS: Final = {"clarify": "Waits for an answer", "approve": "Waits for a person to decide"}


@dataclass(frozen=True)
class TimelineEntry:
    node: str
    work: str
    state: str
    """`done`, `error` or `pending`."""
    detail: str = ""
    calls: tuple[tuple[str, Counter[str]], ...] = ()
    """By kind of exchange, how often each thing was asked."""


def timeline_of(stored: StoredRun) -> list[TimelineEntry]:
    """Nodes that had nothing to do are left out."""
    steps = [s for s in stored.log if s["result"] or s["exchanges"] if s["node"] != "conclude"]
    timeline = [_step(step, stored.evidence) for step in steps]
    report = stored.report
    is_open = report.approval and report.approval.state == "pending"
    if report.outcome == "clarify" or is_open:
        node = "approve" if is_open else "clarify"
        timeline.append(TimelineEntry(node, _WAITS[node], "pending"))
    return timeline


def exchanges_of(step: Json, evidence: EvidenceStore) -> list[Json]:
    return [orjson.loads(line) for line in exchanges_in(step, evidence)]


def _step(step: Json, evidence: EvidenceStore) -> TimelineEntry:
    node, result = str(step["node"]), step["result"]
    for decided in result.get("decided", {}).values():
        result = {key: value for key, value in decided.items() if key != "decision"}
    calls: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for exchange in exchanges_of(step, evidence):
        failure = f" (failed: {exchange['error']['code']})" if "error" in exchange else ""
        calls[exchange["kind"]][(_asked(exchange["request"]) or exchange["kind"]) + failure] += 1
    error = result.get("error") or result.get("refusal")
    state, detail = ("error", error["message"]) if error else ("done", _detail(result))
    work = _WORK.get(node, node) if node != "prove" or "out" in result else "Kept the files back"
    return TimelineEntry(node, work, state, detail, tuple(calls.items()))


def _detail(result: Json) -> str:
    if decision := result.get("decision"):
        return f"{decision['action']}, by {decision['by']}"
    if question := result.get("question"):
        return str(question["message"])
    for key, noun in (("checks", "checks"), ("results", "writes")):
        if states := Counter(each["state"].replace("_", " ") for each in result.get(key, ())):
            return f"{noun}: " + ", ".join(f"{count:,} {name}" for name, count in states.items())
    return counted(len(result["artifacts"]), "file") if result.get("artifacts") else ""


def _asked(request: Any) -> str:
    """Only the operation's name: the trace has the rest."""
    if not isinstance(request, dict):
        return ""
    if "batchGet" in request:
        return f"batchGet {request['batchGet']}"
    names = (request.get(key) for key in ("tool", "graphql", "get", "workflow"))
    return next((name for name in names if isinstance(name, str)), "")
