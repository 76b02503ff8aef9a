"""What a front asks of the graph."""

from typing import Final, Literal, TypeVar

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, JsonValue, field_validator

from guards.core.errors import InputError
from guards.core.plan import Plan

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


class Request(BaseModel):
    """A goal in plain words, or the plan that a subcommand built."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    goal: str | None = Field(default=None, max_length=MAX_GOAL_CHARACTERS)
    plan: Plan | None = None
    previous: Plan | None = None
    """The last plan of the conversation, which a follow-up leans on."""
    inputs: dict[str, JsonValue] = {}
    """The job's own options, such as the paths of its files."""
    out: str | None = None
    """The folder for the files that the job builds."""
    delivery: Delivery | None = None
    confined: bool = False
    """The goal is a remote user's, so no file or URL that it names may be opened."""

    @field_validator("plan")
    @classmethod
    def _within_limits(cls, plan: Plan | None) -> Plan | None:
        if plan is None:
            return None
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
        return plan

    def named(self, found: dict[str, FoundT]) -> dict[str, FoundT]:
        """Pass on the files and URLs that a job found in the goal, if it may open them."""
        if self.confined and any(found.values()):
            raise InputError(
                "the server opens no file or URL that a goal names: use `warrant lease` or "
                "`warrant drift` on your own machine",
                code="forbidden",
            )
        return found
