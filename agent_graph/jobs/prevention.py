"""Would this pull request let a past incident happen again? Only the gate asks this."""

from collections.abc import Sequence
from typing import Any, Final

from agent_graph.adapters.inputs import validated
from agent_graph.datahub.reader import Reader
from agent_graph.datahub.records import read_record
from agent_graph.executors.duckdb_executor import open_duckdb
from agent_graph.jobs.job import Job
from agent_graph.planner.names import Names
from agent_graph.runtime.context import Context
from agent_graph.runtime.request import Request
from guards.core.canonical import digest, plain
from guards.core.case import Case, Evidence, Judgement
from guards.core.errors import UnavailableError
from guards.core.manifest import Artifact
from guards.core.plan import Step
from guards.core.policy import Policy
from guards.jobs.prevention.judge import LABELS, judge_prevention, propose_outcome
from guards.jobs.prevention.replay import ReplayScope, replay
from guards.records.writeback.plan import Proposal

_SECONDS: Final = 120


class PreventionStep(Step):
    job: str = "prevention"
    scope: dict[str, Any] = {}
    """A `ReplayScope`."""

    unlisted = frozenset({"scope"})


class PreventionJob(Job[PreventionStep]):
    step = PreventionStep
    labels = LABELS

    def ground(
        self, step: PreventionStep, request: Request, names: Names, context: Context
    ) -> PreventionStep:
        return step

    def observe(
        self, step: PreventionStep, request: Request, policy: Policy, context: Context
    ) -> Evidence:
        proposed = validated(ReplayScope, step.scope, "the request")
        issued = read_record(context.gms, proposed.certificate)
        if issued is None or issued.record.kind != "certificate":
            raise UnavailableError(
                f"the certificate {proposed.certificate} is missing or damaged: restore its "
                "document, or take it out of the table's `warrant.protections`"
            )
        reader = Reader(context.gms)
        reader.read([*step.datasets, *proposed.assets.values()])
        reader.read_health(proposed.assets.values())
        reader.read_downstream(step.datasets)
        snapshot = reader.snapshot()

        def run() -> object:
            with open_duckdb(_SECONDS) as executor:
                failures = issued.record.details["failures"]
                return plain(replay(executor, snapshot, proposed, failures))

        context.progress("Replaying a past incident")
        facts = {
            "certificate": issued.record.model_dump(mode="json"),
            "proposed": step.scope,
            "replays": context.exchanges.exchange("sandbox", digest(step.scope), run),
        }
        return Evidence(snapshot, facts)

    def judge(self, case: Case) -> Judgement:
        return judge_prevention(case)

    def propose(
        self, case: Case, judgement: Judgement, artifacts: Sequence[Artifact]
    ) -> Proposal | None:
        return propose_outcome(case, judgement)


JOB = PreventionJob()
