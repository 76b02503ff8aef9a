"""What a job declares so that it can be asked for in plain words."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from agent_graph.planner.said import Said


@dataclass(frozen=True, eq=False)
class Intent:
    """One thing that can be asked. The model's schema, the examples and the help come from it."""

    name: str
    description: str
    """It completes "I can …"."""
    examples: str
    """With `|` between them. `X` stands for a name, `TYPE` for a type, `N` for a number and `SQL`
    for a query. The first is shown to people. A clause is read as its nearest example's intent."""
    step: Mapping[str, Any] = field(default_factory=dict)
    """The step's fixed fields, `job` among them. With none, the goal is declined."""
    tables: Literal["none", "one", "any", "several"] = "one"
    """`any` may be none at all, and `several` is at least one."""
    has_column: bool = False
    values: Callable[["Said"], Mapping[str, Any]] | None = None
    """Reads the step's other fields. It runs first, and marks the words that it takes."""
    model_fields: tuple[str, ...] = ()
    """The text fields that a model may fill in, beside the tables and the column."""
    only_reads: bool = False
    """It gives no verdict and no write, so any asset will do, and so will a likely spelling."""
    restates: tuple[str, ...] = ()
    """Beside a request for one of these jobs or intents it asks nothing more: "what breaks if…"."""
    is_about_a_result: bool = False
    """It takes no name, so a clause that has one asks for something else."""
    is_an_order: bool = False
    """A question about what is so never asks for it: "what is documented?"."""
    takes_the_rest: bool = False
    """The clauses after it describe it, and ask for nothing themselves."""
    as_question: str | None = None
    """Its examples state a fact. Put as a question, one is the intent of this name instead."""

    @property
    def job(self) -> str:
        return str(self.step.get("job", ""))


AGAIN = Intent(
    "again",
    "repeat the last request for something else",
    "what about X | how about X | same for X | same thing for X | same with X | do the same for X"
    " | and X | now X | X instead | X too | try X | I meant X | the X one | X as well | in X"
    " | to X | make it X | same question for X | same q for X",
)
