"""Bad values here: what must stop?"""

from collections.abc import Sequence

from agent_graph.adapters.inputs import validated
from agent_graph.adapters.output import write_texts
from agent_graph.adapters.webhook import webhook_url
from agent_graph.datahub.discovery import Discovery
from agent_graph.datahub.radius import read_radius
from agent_graph.datahub.reader import Reader
from agent_graph.jobs.bad_rows import ask_bad_rows
from agent_graph.jobs.incident_events import locate
from agent_graph.jobs.job import Job
from agent_graph.planner.names import Names
from agent_graph.runtime.context import Context
from agent_graph.runtime.request import Request
from guards.builders.containment.package import containment_files
from guards.core.case import Case, Evidence, Judgement
from guards.core.errors import InputError
from guards.core.manifest import Artifact, Package
from guards.core.plan import Step
from guards.core.policy import Policy
from guards.jobs.incident.event import Event, Signal
from guards.jobs.incident.failure import failures_in
from guards.jobs.incident.judge import LABELS, judge_incident
from guards.jobs.incident.proposal import propose_containment
from guards.records.writeback.plan import Proposal


class IncidentStep(Step):
    job: str = "incident"
    column: str | None = None
    description: str | None = None
    """What went wrong, in the user's words."""
    rule: str | None = None
    """A SQL predicate that good rows satisfy."""


class IncidentJob(Job[IncidentStep]):
    step = IncidentStep
    labels = LABELS

    def ground(
        self, step: IncidentStep, request: Request, names: Names, context: Context
    ) -> IncidentStep:
        if "event" not in request.inputs:
            return super().ground(step, request, names, context)
        signals = _event_signals(request, context)
        datasets = tuple(dict.fromkeys(filter(None, (signal.dataset for signal in signals))))
        only = signals[0] if len(signals) == 1 else Signal()
        return IncidentStep(datasets=datasets, column=only.column, rule=only.rule)

    def observe(
        self, step: IncidentStep, request: Request, policy: Policy, context: Context
    ) -> Evidence:
        if "event" in request.inputs:
            signals = _event_signals(request, context)
        elif not step.datasets:
            raise InputError("name the table that has bad values, or give an event with --event")
        else:
            stated = {"dataset": step.datasets[0], "column": step.column, "rule": step.rule}
            severity = request.inputs.get("severity") or "high"
            signals = [validated(Signal, stated | {"severity": severity}, "the request")]
        reader = Reader(context.gms)
        if step.datasets:
            read_radius(reader, context.tools, step.datasets)
        for urn in step.datasets:
            if reader.assets[urn].presence != "live":
                raise InputError(f"`{urn}` is not a live dataset: check the name or re-ingest")
        facts = {
            "signals": [each.model_dump(mode="json", exclude_defaults=True) for each in signals],
            "webhook": webhook_url(context.exchanges, context.settings),
        }
        snapshot = reader.snapshot()
        failures = failures_in(signals, snapshot, policy.incident)
        return Evidence(snapshot, facts | ask_bad_rows(failures, snapshot, context))

    def judge(self, case: Case) -> Judgement:
        return judge_incident(case)

    def build(self, case: Case, judgement: Judgement, context: Context) -> Package | None:
        if not judgement.sources:
            return None
        files = containment_files(case, judgement)
        write_texts(context.staging, {path: text for path, (text, _) in files.items()})
        return Package({path: evidence for path, (_, evidence) in files.items()})

    def propose(
        self, case: Case, judgement: Judgement, artifacts: Sequence[Artifact]
    ) -> Proposal | None:
        return propose_containment(case, judgement)


def _event_signals(request: Request, context: Context) -> list[Signal]:
    event = validated(Event, request.inputs["event"], "the event")
    return list(locate(event, Discovery(context.tools, context.gms), context.gms))


JOB = IncidentJob()
