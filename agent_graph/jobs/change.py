"""May I make this set of changes to columns and tables?"""

from collections.abc import Sequence

from agent_graph.datahub.radius import read_radius
from agent_graph.datahub.reader import Reader
from agent_graph.jobs.job import Job
from agent_graph.runtime.context import Context
from agent_graph.runtime.request import Request
from guards.core.case import Case, Evidence, Judgement
from guards.core.manifest import Artifact, Package
from guards.core.policy import Policy
from guards.core.verdict import Check
from guards.jobs.change import LABELS, RULES, judge_change
from guards.jobs.change.proposal import propose_change
from guards.jobs.change.step import ChangeStep
from guards.records.writeback.plan import Proposal


class ChangeJob(Job[ChangeStep]):
    """The package's modules are imported when they are used: a verdict alone needs no DuckDB."""

    step = ChangeStep
    labels = LABELS
    rules = RULES

    def observe(
        self, step: ChangeStep, request: Request, policy: Policy, context: Context
    ) -> Evidence:
        reader = Reader(context.gms)
        read_radius(reader, context.tools, step.datasets)
        if step.head:
            # The project may know of readers that the catalog has no lineage for yet.
            tables = step.head.tables
            unlinked = {u for u, t in tables.items() if t.inputs and u not in reader.assets}
            reader.read_downstream(unlinked)
        snapshot = reader.snapshot()
        if not (request.out and step.change_set):
            return Evidence(snapshot)
        from agent_graph.jobs.change_package import observe_package

        return Evidence(snapshot, observe_package(step, snapshot, reader, request, policy, context))

    def judge(self, case: Case) -> Judgement:
        return judge_change(case)

    def build(self, case: Case, judgement: Judgement, context: Context) -> Package | None:
        from agent_graph.jobs.change_package import build_files

        return build_files(case, judgement, context)

    def prove(self, case: Case, judgement: Judgement, context: Context) -> Sequence[Check]:
        from agent_graph.jobs.change_package import prove_files

        return prove_files(case, context)

    def propose(
        self, case: Case, judgement: Judgement, artifacts: Sequence[Artifact]
    ) -> Proposal | None:
        return propose_change(case, judgement, has_package=bool(artifacts))


JOB = ChangeJob()
