"""What a job declares so that it can be asked for in plain words."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final, Literal

if TYPE_CHECKING:
    from agent_graph.planner.said import Said

EXAMPLES: Final = Path(__file__).parents[1] / "jobs/wording/examples"


@dataclass(frozen=True, eq=False)
class Intent:
    """One thing that can be asked. The model's schema, the planner and the help come from it."""

    name: str
    description: str = ""
    """It completes "I can …"."""
    step: Mapping[str, Any] = field(default_factory=dict)
    """The step's fixed fields, `job` among them. With none, the goal is declined."""
    tables: Literal["none", "one", "any", "several"] = "one"
    """`any` may be none at all, and `several` is at least one."""
    has_column: bool = False
    values: Callable[["Said"], Mapping[str, Any]] | None = None
    """Reads the step's other fields. It runs first, and takes the words that it uses."""
    model_field: str = ""
    """The text field that a model may fill in, beside the tables and the column."""
    only_reads: bool = False
    """It gives no verdict and no write, so any asset will do, and so will a likely spelling."""
    restates: tuple[str, ...] = ()
    """Beside a request for one of these jobs or intents it asks nothing more: "what breaks?"."""
    is_about_a_result: bool = False
    is_stated: bool = False
    """It is seldom a question: "is it tagged?" orders no write."""
    takes_the_rest: bool = False
    """The clauses after it describe it, and ask for nothing themselves."""

    @property
    def job(self) -> str:
        return str(self.step.get("job", ""))

    def is_like(self, other: "Intent") -> bool:
        """Two intents that give the same step are no rivals."""
        return self is other or bool(self.step and self.step == other.step)

    @cached_property
    def examples(self) -> list[str]:
        """The first is shown to people."""
        return (EXAMPLES / f"{self.name}.txt").read_text("utf-8").splitlines()


AGAIN: Final = Intent("again")
"""The last request, about something else or with another value."""
BACKGROUND: Final = Intent("background")
REFUSAL: Final = Intent("refusal", "That says what is not so, or not to do.")
OFF_TOPIC: Final = Intent("off_topic")
NO_REQUEST: Final = (BACKGROUND, REFUSAL, OFF_TOPIC)
