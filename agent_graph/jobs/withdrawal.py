"""Revoke or supersede a warrant."""

from collections.abc import Sequence
from functools import partial

from agent_graph.jobs.job import Job
from agent_graph.planner.names import Names
from agent_graph.runtime.context import Context
from agent_graph.runtime.request import Request
from agent_graph.runtime.warrants.verify import has_catalog, record_id_of
from guards.core.case import Case, Evidence, Judgement
from guards.core.manifest import Artifact
from guards.core.policy import Policy
from guards.core.snapshot import Snapshot
from guards.jobs.withdrawal import LABELS, WithdrawalStep, judge_withdrawal, propose_notice
from guards.records.writeback.plan import Notice


class WithdrawalJob(Job[WithdrawalStep]):
    step = WithdrawalStep
    labels = LABELS
    needs_catalog = False

    def ground(
        self, step: WithdrawalStep, request: Request, names: Names, context: Context
    ) -> WithdrawalStep:
        return step

    def observe(
        self, step: WithdrawalStep, request: Request, policy: Policy, context: Context
    ) -> Evidence:
        ask = context.exchanges.exchange
        facts = {
            "record": record_id_of(step.warrant, context),
            "successor": step.superseded_by and record_id_of(step.superseded_by, context),
            "has_catalog": ask("settings", "catalog", partial(has_catalog, context)),
        }
        return Evidence(Snapshot({}), facts)

    def judge(self, case: Case) -> Judgement:
        return judge_withdrawal(case)

    def propose(self, case: Case, judgement: Judgement, artifacts: Sequence[Artifact]) -> Notice:
        return propose_notice(case)


JOB = WithdrawalJob()
