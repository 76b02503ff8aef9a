"""The checkpointed state. It is plain JSON, validated again whenever it is read."""

import operator
from datetime import datetime
from typing import Annotated, Any, Literal, TypedDict, cast

import orjson
from pydantic import TypeAdapter

from agent_graph.audit.evidence import EvidenceStore
from agent_graph.jobs import step_from
from agent_graph.runtime.request import Request
from guards.core.case import Case, Evidence, Judgement
from guards.core.errors import WarrantError
from guards.core.manifest import Artifact
from guards.core.plan import Step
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


class RunState(Start, total=False):
    draft: Json | None
    """The planner's work in progress, before the catalog has confirmed it."""
    question: Json | None
    """`message` and `candidates`, while the run waits for a person to say what was meant."""
    planner: str
    notes: list[str]
    """Things the user should know that decide nothing, such as why the rules planned."""
    discovery_gaps: list[Json]
    steps: list[Json]
    """The plan."""
    follow_ups: Annotated[list[str], operator.add]
    """The steps that other steps asked for. Like `finished`, digests in the evidence store."""
    finished: Annotated[list[str], operator.add]
    """The `StepState` of each step that has run."""
    outcome: str
    outage: str
    decision: Json
    """The latest answer to a write plan."""
    decided: Annotated[dict[str, Json], operator.or_]
    """By the number of each step that proposes writes: the fields of `Decided`."""
    error: Json | None
    log: Annotated[list[Json], operator.add]
    """Each finished node, for the trace. A step stands in it as its number."""
    trace_format: int
    """Set only for a run that an earlier release began."""


class ConsultState(TypedDict, total=False):
    request: Json
    started: float
    tables: dict[str, str]
    """Those that search finds for the goal's words, each with its columns."""
    wanted: Json | None
    """The look-up that the model has asked for."""
    lookups: list[Json]
    proposal: list[Json]
    failure: Json
    error: Json | None
    log: Annotated[list[Json], operator.add]


class Decided(TypedDict, total=False):
    decision: Json
    refusal: Json | None
    """Why that answer was not acted on. Unlike an error, it leaves the plan open."""
    standing: Literal["approved", "rejected", "undoing", "undone"]
    approval: Json
    results: list[Json]
    undo_plan: str
    """A digest in the evidence store. Once it is set, `results` are the undo's."""
    earlier_results: list[Json]
    warrant_in: Literal["home", "out", "notice"]


class StepState(Start, Decided, total=False):
    """In a run of several steps, `run` is `RUN.NUMBER`."""

    number: int
    plan: Json
    planner: str
    notes: list[str]
    discovery_gaps: list[Json]
    now: str
    evidence: str
    judgement: str
    """Like `evidence` and `write_plan`, a digest in the evidence store."""
    unread: str
    """Why some of the evidence could not be read."""
    artifacts: list[Json]
    checks: list[Json]
    out: str
    """The folder that the artifacts were written to, as the request named it."""
    beside: dict[str, str]
    """As in the `Package`."""
    delivery: Json
    write_plan: str
    explanation: str | None
    error: Json | None
    log: Annotated[list[Json], operator.add]


Update = dict[str, Any]


def request_of(state: Start | ConsultState) -> Request:
    return Request.model_validate(state["request"])


def step_state(state: RunState, number: int, store: EvidenceStore) -> StepState:
    """Return a finished step, with what has been decided about it since."""
    finished = orjson.loads(store.get(state["finished"][number - 1]))
    return cast(StepState, finished | state.get("decided", {}).get(str(number), {}))


def step_states(state: RunState, store: EvidenceStore) -> list[StepState]:
    return [step_state(state, n, store) for n, _ in enumerate(state.get("finished", ()), 1)]


def plan_of(state: StepState) -> Step:
    return step_from(state["plan"])


def policy_of(state: Start) -> Policy:
    return Policy.model_validate(state["policy"])


def case_of(state: StepState, store: EvidenceStore) -> Case:
    evidence = store.load(state["evidence"], Evidence)
    now = datetime.fromisoformat(state["now"])
    return Case(plan_of(state), evidence.snapshot, policy_of(state), now, evidence.facts)


def judgement_of(state: StepState, store: EvidenceStore) -> Judgement:
    if not state.get("judgement"):
        raise WarrantError("the run has no verdict, so nothing is allowed: run the goal again")
    return store.load(state["judgement"], Judgement)


def artifacts_of(state: StepState) -> list[Artifact]:
    return TypeAdapter(list[Artifact]).validate_python(state.get("artifacts", []))


def checks_of(state: StepState) -> list[Check]:
    return TypeAdapter(list[Check]).validate_python(state.get("checks", []))


def write_plan_of(state: StepState, store: EvidenceStore) -> WritePlan:
    return store.load(state["write_plan"], WritePlan)
