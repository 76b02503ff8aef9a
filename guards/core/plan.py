"""The typed plan: all that a goal, a model or a subcommand can contribute to a verdict."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

JobName = Literal[
    "change", "fixtures", "model", "lease", "incident", "recovery", "drift", "question",
    "prevention",
]  # fmt: skip
Operation = Literal["rename", "drop", "retype"]
Topic = Literal["owner", "upstream", "downstream", "pii", "meaning", "incidents"]


class Plan(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    job: JobName
    datasets: tuple[str, ...] = ()
    """Names as a subcommand gave them; URNs once the plan is checked against the catalog."""
    column: str | None = None
    operation: Operation | None = None
    to: str | None = None
    """The new name or type."""
    topic: Topic | None = None
    """What a question asks about."""
    rows: int | None = None
    seed: int | None = None
    expand: Literal["upstream", "downstream", "both"] | None = None
    """Fixtures also cover the tables that lineage leads to in this direction."""
    description: str | None = None
    """What a model should do, or what went wrong in an incident, in the user's words."""
    rule: str | None = None
    """A SQL predicate that good rows satisfy."""
