"""Is this repair real?"""

from collections.abc import Sequence
from dataclasses import replace

from pydantic import BaseModel, ConfigDict, Field

from agent_graph.adapters.inputs import validated
from agent_graph.adapters.repairs import RepairTrial, try_repairs
from agent_graph.adapters.webhook import webhook_url
from agent_graph.datahub.holds import read_holds
from agent_graph.datahub.reader import Reader
from agent_graph.jobs.bad_rows import ask_bad_rows
from agent_graph.jobs.job import Job
from agent_graph.planner.names import Names
from agent_graph.runtime.context import Context
from agent_graph.runtime.request import Request
from guards.core.case import Case, Evidence, Judgement
from guards.core.errors import InputError
from guards.core.manifest import Artifact
from guards.core.plan import Step
from guards.core.policy import Policy
from guards.jobs.incident.failure import column_types, row_rule
from guards.jobs.recovery.containment import Containment
from guards.jobs.recovery.judge import LABELS, judge_recovery
from guards.jobs.recovery.proposal import propose_release
from guards.records.writeback.plan import Proposal


class Inputs(BaseModel):
    model_config = ConfigDict(extra="forbid")

    containment: Containment
    bad: str
    trusted: str | None = None
    repairs: list[str] = Field(min_length=1, max_length=20)
    key: list[str] = Field(min_length=1)


class RecoveryStep(Step):
    job: str = "recovery"
    column: str | None = None
    rule: str | None = None


class RecoveryJob(Job[RecoveryStep]):
    step = RecoveryStep
    labels = LABELS

    def ground(
        self, step: RecoveryStep, request: Request, names: Names, context: Context
    ) -> RecoveryStep:
        # With inputs, a containment has found the table.
        return step if request.inputs else super().ground(step, request, names, context)

    def observe(
        self, step: RecoveryStep, request: Request, policy: Policy, context: Context
    ) -> Evidence:
        if not request.inputs:
            raise InputError(
                "a repair is judged on files: run `warrant incident recover RUN --bad FILE "
                "--repair FILE.sql --key COLUMN`"
            )
        inputs = validated(Inputs, request.inputs, "the request")
        reader, holds = Reader(context.gms), read_holds(context.gms)
        containment = inputs.containment.as_held(holds)
        for gap in holds.gaps:
            if gap.subject in ("", *inputs.containment.incidents):
                reader.add_gap(step.datasets[0], gap.message)
        reader.read(step.datasets)
        reader.read_health(step.datasets)
        if containment.tags:
            downstream = reader.read_downstream(step.datasets)
            if left_lineage := {urn for urn, _ in containment.tags} - downstream:
                reader.read(left_lineage)
        snapshot = reader.snapshot()
        types = column_types(snapshot, step.datasets[0])
        if not types:
            raise InputError("the catalog has no schema for the table to fit rows to: ingest it")
        failures = containment.failures
        if step.rule:
            failures = (replace(failures[0], rule=step.rule), *failures[1:])
        columns = [failure.columns for failure in failures]
        trial = RepairTrial(
            types=types,
            failed=sorted({name for each in columns for name in each}) if all(columns) else [],
            rules=tuple(filter(None, (row_rule(failure, snapshot) for failure in failures))),
            key=inputs.key,
            tolerance=policy.incident.tolerance,
        )
        files = {"bad": inputs.bad} | ({"trusted": inputs.trusted} if inputs.trusted else {})
        repairs = {path: context.read_text(path) for path in inputs.repairs}
        context.progress("Trying the repair")
        facts = context.exchanges.exchange(
            "rows", files, lambda: try_repairs(trial, context.workdir, files, repairs)
        )
        stated = containment.model_copy(update={"failures": failures})
        known = {
            "containment": stated.model_dump(mode="json"),
            "webhook": webhook_url(context.exchanges, context.settings),
        }
        return Evidence(snapshot, facts | known | ask_bad_rows(failures, snapshot, context))

    def judge(self, case: Case) -> Judgement:
        return judge_recovery(case)

    def propose(
        self, case: Case, judgement: Judgement, artifacts: Sequence[Artifact]
    ) -> Proposal | None:
        return propose_release(case, judgement)


JOB = RecoveryJob()
