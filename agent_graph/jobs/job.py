"""What every job supplies to the one graph."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Generic, TypeVar

from agent_graph.planner.names import Names
from agent_graph.runtime.context import Context
from agent_graph.runtime.request import Request
from guards.core.case import Case, Evidence, Judgement
from guards.core.manifest import Artifact, Package
from guards.core.plan import Step
from guards.core.policy import Policy
from guards.core.rules import Rule
from guards.core.verdict import Check, Outcome
from guards.records.writeback.plan import Notice, Proposal

StepT = TypeVar("StepT", bound=Step)


class Job(ABC, Generic[StepT]):
    step: type[StepT]
    labels: ClassVar[Mapping[Outcome, str]]
    """The job's word for each outcome that it can have."""
    rules: ClassVar[Sequence[Rule[Any]]] = ()
    """The rules that a policy may name."""
    builds_unasked: ClassVar[bool] = False
    """Whether it builds its files without `--out`."""
    proof_decides: ClassVar[bool] = False
    """Whether a failed check turns the verdict into a block."""
    needs_every_read: ClassVar[bool] = False
    """Its guards would pass what was built on less, so a failed read ends the run as an error."""
    takes_any_asset: ClassVar[bool] = False
    """A dashboard, a job or a soft-deleted table may be its subject."""
    needs_catalog: ClassVar[bool] = True
    is_gate: ClassVar[bool] = False
    """Its run reports the steps that it asks for, and a failed read in any of them is an error."""

    @property
    def builds(self) -> bool:
        return type(self).build is not Job.build

    def ground(self, step: StepT, request: Request, names: Names, context: Context) -> StepT:
        """Return the step with the catalog's URNs and spellings, or raise UnclearError."""
        tables = [
            table
            for name in step.datasets
            for table in names.meant_by(name, any_asset=self.takes_any_asset)
        ]
        update: dict[str, Any] = {"datasets": tuple(dict.fromkeys(each.urn for each in tables))}
        if tables and (column := getattr(step, "column", None)):
            update["column"] = names.column(tables[0], column)
        return step.model_copy(update=update)

    @abstractmethod
    def observe(self, step: StepT, request: Request, policy: Policy, context: Context) -> Evidence:
        """Read all that the guards will need."""

    @abstractmethod
    def judge(self, case: Case) -> Judgement:
        """Call the guards. No context is given: a verdict depends on the case alone."""

    def build(self, case: Case, judgement: Judgement, context: Context) -> Package | None:
        """Write the job's files into the empty folder `context.staging`."""
        return None

    def out_folder(self, judgement: Judgement) -> str:
        """Where this run's files go without `--out`."""
        return ""

    def prove(self, case: Case, judgement: Judgement, context: Context) -> Sequence[Check]:
        """Check the files in `context.staging`, and leave them as they are."""
        return ()

    def propose(
        self, case: Case, judgement: Judgement, artifacts: Sequence[Artifact]
    ) -> Proposal | Notice | None:
        """Say what should be recorded in the catalog, should a person approve."""
        return None
