"""A run from before runs had steps, as a run of one step."""

from collections.abc import Mapping
from typing import Any, Final, cast

import orjson

from agent_graph.audit.evidence import EvidenceStore
from agent_graph.runtime.state import Decided, Json, RunState, Start, StepState
from guards.core.canonical import canonical_bytes

_OF_THE_RUN: Final = ("question", "planner", "decision")
_OPERATIONS: Final = {"delete": "drop", "logic": "recompute"}


def as_run(old: Mapping[str, Any], store: EvidenceStore) -> RunState:
    """Its trace stays in the format that it was begun in."""
    run = {key: old[key] for key in (*Start.__annotations__, *_OF_THE_RUN) if key in old}
    run |= {"log": old.get("steps", []), "trace_format": 1}
    if not old.get("plan"):
        return cast(RunState, run | {"error": old.get("error"), "notes": old.get("notes", [])})
    decided = {key: old[key] for key in Decided.__annotations__ if key in old}
    step = {key: old[key] for key in StepState.__annotations__ if key in old}
    step |= {"plan": as_step(old["plan"], old["request"]), "number": 1, "log": []}
    return cast(
        RunState,
        run
        | {
            "steps": [step["plan"]],
            "finished": [store.put(canonical_bytes(step))],
            "decided": {"1": decided} if old.get("write_plan") else {},
        },
    )


def waiting_in(old: Mapping[str, Any]) -> str | None:
    """The node that was to run next, which LangGraph kept as a channel of its own."""
    return next((key.rpartition(":")[2] for key in old if key.startswith("branch:to:")), None)


def answers_given(old: Mapping[str, Any], store: EvidenceStore) -> list[str]:
    """What the person has answered so far, each as a name where it was a number."""
    records = (each for each in old["steps"] if each["node"] == "clarify" and each["exchanges"])
    exchanges = (orjson.loads(store.get(each["exchanges"])) for each in records)
    return [by_name(each["request"], each["reply"]) for each in exchanges]


def by_name(question: Json, answer: str) -> str:
    """Today's planner may list the candidates in another order."""
    numbered = {str(number): name for number, name in enumerate(question["candidates"], 1)}
    return str(numbered.get(answer.strip(), answer))


def as_step(plan: Json, request: Json) -> Json:
    """The gate's runs had their diff, or their part of the project, among the inputs."""
    inputs = request.get("inputs", {})
    if plan["job"] == "prevention":
        return plan | {"scope": inputs}
    if "diff" not in inputs:
        return plan
    head = dict(inputs["diff"])
    found, gaps = head.pop("found"), head.pop("gaps", [])
    change = {
        "operation": _OPERATIONS.get(found["kind"], found["kind"]),
        "dataset": plan["datasets"][0],
        "to": found.get("to"),
        "path": found["path"],
    }
    return plan | {
        "changes": [change | {"column": name} for name in found.get("columns") or [None]],
        "head": head | {"model": found["model"], "old_type": found.get("old_type", "")},
        "unread": gaps,
    }
