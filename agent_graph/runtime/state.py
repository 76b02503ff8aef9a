"""The checkpointed state. It is plain JSON, validated again whenever it is read."""

import operator
from datetime import datetime
from typing import Annotated, Any, Literal, TypedDict

from pydantic import TypeAdapter

from agent_graph.audit.evidence import EvidenceStore
from agent_graph.runtime.request import Request
from guards.core.case import Case, Evidence, Judgement
from guards.core.errors import WarrantError
from guards.core.manifest import Artifact
from guards.core.plan import Plan
from guards.core.policy import Policy
from guards.core.verdict import Check
from guards.records.writeback.plan import WritePlan

Json = dict[str, Any]


class Start(TypedDict):
    """All that a caller can set. Anything else, a verdict above all, comes from a node."""

    run: str
    request: Json
    policy: Json
    planner_choice: str


class State(Start, total=False):
    draft: Json | None
    """The planner's work in progress, before the catalog has confirmed it."""
    question: Json | None
    """`message` and `candidates`, while the run waits for a person to say what was meant."""
    plan: Json
    planner: str
    notes: list[str]
    """Things the user should know that decide nothing, such as why the rules planned."""
    discovery_gaps: list[Json]
    now: str
    evidence: str
    judgement: str
    """Like `evidence`, a digest in the evidence store."""
    artifacts: list[Json]
    checks: list[Json]
    out: str
    """The folder that the artifacts were written to, as the request named it."""
    delivery: Json
    write_plan: str
    """A digest in the evidence store."""
    decision: Json
    """The latest answer to the write plan."""
    refusal: Json | None
    """Why that answer was not acted on. Unlike an error, it leaves the plan open."""
    standing: Literal["approved", "rejected", "undoing", "undone"]
    approval: Json
    results: list[Json]
    warrant_in: Literal["home", "out"]
    explanation: str | None
    error: Json | None
    steps: Annotated[list[Json], operator.add]


Update = dict[str, Any]


def request_of(state: State) -> Request:
    return Request.model_validate(state["request"])


def plan_of(state: State) -> Plan:
    return Plan.model_validate(state["plan"])


def policy_of(state: State) -> Policy:
    return Policy.model_validate(state["policy"])


def case_of(state: State, store: EvidenceStore) -> Case:
    evidence = store.load(state["evidence"], Evidence)
    now = datetime.fromisoformat(state["now"])
    return Case(plan_of(state), evidence.snapshot, policy_of(state), now, evidence.facts)


def judgement_of(state: State, store: EvidenceStore) -> Judgement:
    if not state.get("judgement"):
        raise WarrantError("the run has no verdict, so nothing is allowed: run the goal again")
    return store.load(state["judgement"], Judgement)


def artifacts_of(state: State) -> list[Artifact]:
    return TypeAdapter(list[Artifact]).validate_python(state.get("artifacts", []))


def checks_of(state: State) -> list[Check]:
    return TypeAdapter(list[Check]).validate_python(state.get("checks", []))


def write_plan_of(state: State, store: EvidenceStore) -> WritePlan:
    return store.load(state["write_plan"], WritePlan)
