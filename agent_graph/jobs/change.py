"""May I rename, drop or retype this column?"""

from collections.abc import Sequence

from agent_graph.datahub.radius import read_radius
from agent_graph.datahub.reader import Reader
from agent_graph.jobs.job import Job
from agent_graph.runtime.context import Context
from agent_graph.runtime.request import Request
from guards.core.case import Case, Evidence, Judgement
from guards.core.manifest import Artifact, Package
from guards.core.plan import Plan
from guards.core.policy import Policy
from guards.core.verdict import Check
from guards.jobs.change import LABELS, RULES, judge_change
from guards.jobs.change.proposal import propose_change
from guards.jobs.check.judge import CHANGED_LOGIC, judge_proposed
from guards.jobs.check.proposed import DIFF, Proposed
from guards.records.writeback.plan import Proposal


class ChangeJob(Job):
    """The package's modules are imported when they are used: a verdict alone needs no DuckDB."""

    labels = LABELS
    rules = (*RULES, CHANGED_LOGIC)

    def complete_plan(self, request: Request, context: Context) -> Plan | None:
        """A diff's table is matched already, and the catalog need not have its column."""
        return request.plan if DIFF in request.inputs else None

    def observe(self, plan: Plan, request: Request, policy: Policy, context: Context) -> Evidence:
        reader = Reader(context.gms)
        read_radius(reader, context.tools, plan.datasets)
        if DIFF in request.inputs:
            # The project may know of readers that the catalog has no lineage for yet.
            tables = Proposed.model_validate(request.inputs[DIFF]).tables
            unlinked = {u for u, t in tables.items() if t.inputs and u not in reader.assets}
            reader.read_downstream(unlinked)
            return Evidence(reader.snapshot(), {DIFF: request.inputs[DIFF]})
        snapshot = reader.snapshot()
        if not request.out:
            return Evidence(snapshot)
        from agent_graph.jobs.change_package import observe_package

        return Evidence(snapshot, observe_package(plan, snapshot, reader, request, policy, context))

    def judge(self, case: Case) -> Judgement:
        return judge_proposed(case) if DIFF in case.facts else judge_change(case)

    def build(self, case: Case, judgement: Judgement, context: Context) -> Package | None:
        from agent_graph.jobs.change_package import build_files

        return build_files(case, judgement, context)

    def prove(self, case: Case, judgement: Judgement, context: Context) -> Sequence[Check]:
        from agent_graph.jobs.change_package import prove_files

        return prove_files(case, context)

    def propose(
        self, case: Case, judgement: Judgement, artifacts: Sequence[Artifact]
    ) -> Proposal | None:
        if DIFF in case.facts:  # A pull request is approved by merging it.
            return None
        return propose_change(case, judgement, has_package=bool(artifacts))


JOB = ChangeJob()
