"""What a front asks of the graph."""

from collections.abc import Mapping
from typing import Final, Literal, TypeVar

from pydantic import (
    AwareDatetime,
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    SerializeAsAny,
    field_validator,
)

from guards.core.errors import InputError
from guards.core.plan import Plan, Step

MAX_GOAL_CHARACTERS: Final = 4000
MAX_DATASETS: Final = 10_000
MAX_NAME_CHARACTERS: Final = 4000
MAX_TEXT_CHARACTERS: Final = 100_000
FoundT = TypeVar("FoundT")


class Delivery(BaseModel):
    """Commit the job's files to a new branch."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    git_repo: str
    path: str | None = None
    """The destination inside the repository."""
    pull_request: Literal["bundle", "dry-run", "open"] = "bundle"


class Decision(BaseModel):
    """A person's answer to a write plan."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    action: Literal["approve", "reject", "undo"]
    by: str = Field(min_length=1, max_length=200)
    at: AwareDatetime
    requester: str
    digest: str | None = None
    step: int = 1


class Request(BaseModel):
    """A goal in plain words, or the plan that a subcommand built."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    goal: str | None = Field(default=None, max_length=MAX_GOAL_CHARACTERS)
    plan: SerializeAsAny[Step] | None = None
    previous: SerializeAsAny[Step] | None = None
    """The last plan of the conversation, which a follow-up leans on."""
    previous_run: str | None = None
    """The run whose result was last shown, which "why?" is about."""
    earlier_step: str | None = None
    """Set by the graph: in a run of several steps, the digest of the step before this one."""
    inputs: dict[str, JsonValue] = {}
    """The job's own options, such as the paths of its files."""
    out: str | None = None
    """The folder for the files that the job builds."""
    delivery: Delivery | None = None
    most_rows: int | None = None
    """A limit on the fixtures that a goal may ask for."""
    confined: bool = False
    """The goal is a remote user's, so no file or URL that it names may be opened."""

    @field_validator("plan", "previous", mode="before")
    @classmethod
    def _typed(cls, plan: object) -> object:
        """A mapping states a `Plan` or, with fields that only one job has, that job's step."""
        if not isinstance(plan, Mapping):
            return plan
        if plan.keys() <= Plan.model_fields.keys() and "topic" not in plan:
            return Plan.model_validate(plan)
        from agent_graph.jobs import job_named  # A job's module imports this one.

        step = job_named(str(plan.get("job"))).step
        own = {
            k: v for k, v in plan.items() if k in step.model_fields or k not in Plan.model_fields
        }
        return step.model_validate(own, extra="forbid")

    @field_validator("plan")
    @classmethod
    def _within_limits(cls, step: Step | None) -> Step | None:
        if step is None:
            return None
        plan = Plan.model_validate(step.as_json() | {"topic": None}, extra="ignore")
        if len(plan.datasets) > MAX_DATASETS:
            raise ValueError(f"it names over {MAX_DATASETS:,} datasets: give fewer")
        if any(len(name or "") > MAX_NAME_CHARACTERS for name in (*plan.datasets, plan.column)):
            raise ValueError(f"a name is over {MAX_NAME_CHARACTERS:,} characters: check it")
        if any(
            len(text or "") > MAX_TEXT_CHARACTERS for text in (plan.to, plan.rule, plan.description)
        ):
            raise ValueError(f"a text is over {MAX_TEXT_CHARACTERS:,} characters: shorten it")
        if any(abs(number or 0) >= 2**63 for number in (plan.rows, plan.seed)):
            raise ValueError("a number does not fit in 64 bits: give a smaller one")
        return step

    def named(self, found: dict[str, FoundT]) -> dict[str, FoundT]:
        """Pass on the files and URLs that a job found in the goal, if it may open them."""
        if self.confined and any(found.values()):
            raise InputError(
                "the server opens no file or URL that a goal names: use `warrant lease` or "
                "`warrant drift` on your own machine",
                code="forbidden",
            )
        return found
