"""What every job supplies to the one graph."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from agent_graph.runtime.context import Context
from agent_graph.runtime.request import Request
from guards.core.case import Case, Evidence, Judgement
from guards.core.manifest import Artifact, Package
from guards.core.plan import Plan
from guards.core.policy import Policy
from guards.core.rules import Rule
from guards.core.verdict import Check, Outcome
from guards.records.writeback.plan import Proposal


class Job(ABC):
    labels: ClassVar[Mapping[Outcome, str]]
    """The job's word for each outcome that it can have."""
    rules: ClassVar[Sequence[Rule[Any]]] = ()
    """The rules that a policy may name."""
    default_out: ClassVar[str | None] = None
    """Where files go without `--out`. With None, the job then builds nothing."""
    proof_decides: ClassVar[bool] = False
    """Whether a failed check turns the verdict into a block."""
    needs_every_read: ClassVar[bool] = False
    """Its guards would pass what was built on less, so a failed read ends the run as an error."""

    def complete_plan(self, request: Request, context: Context) -> Plan | None:
        """Return the plan when the job's own inputs, and not a name, say what it is about."""
        return None

    @abstractmethod
    def observe(self, plan: Plan, request: Request, policy: Policy, context: Context) -> Evidence:
        """Read all that the guards will need."""

    @abstractmethod
    def judge(self, case: Case) -> Judgement:
        """Call the guards. No context is given: a verdict depends on the case alone."""

    def place(self, case: Case, judgement: Judgement, context: Context) -> Sequence[Artifact]:
        """In place of a package, write files that belong beside the user's own."""
        return ()

    def build(self, case: Case, judgement: Judgement, context: Context) -> Package | None:
        """Write the job's files into the empty folder `context.staging`."""
        return None

    def out_folder(self, judgement: Judgement) -> str:
        """Where this run's files go without `--out`."""
        return self.default_out or ""

    def prove(self, case: Case, judgement: Judgement, context: Context) -> Sequence[Check]:
        """Check the files in `context.staging`, and leave them as they are."""
        return ()

    def propose(
        self, case: Case, judgement: Judgement, artifacts: Sequence[Artifact]
    ) -> Proposal | None:
        """Say what should be recorded in the catalog, should a person approve."""
        return None
