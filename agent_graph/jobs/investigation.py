"""Something looks wrong: what is the likely cause?"""

from dataclasses import replace

from agent_graph.datahub.discovery import Discovery
from agent_graph.datahub.documents import read_documents
from agent_graph.datahub.reader import Reader
from agent_graph.jobs.health import read_health
from agent_graph.jobs.job import Job
from agent_graph.runtime.context import Context
from agent_graph.runtime.request import Request
from guards.core.canonical import plain
from guards.core.case import Case, Evidence, Judgement
from guards.core.errors import InputError
from guards.core.policy import Policy
from guards.jobs.investigation.judge import LABELS, InvestigationStep, investigate


class InvestigationJob(Job[InvestigationStep]):
    step = InvestigationStep
    labels = LABELS
    takes_any_asset = True

    def observe(
        self, step: InvestigationStep, request: Request, policy: Policy, context: Context
    ) -> Evidence:
        if not step.datasets:
            raise InputError("name the dashboard, table or job that looks wrong")
        discovery, reader = Discovery(context.tools, context.gms), Reader(context.gms)
        reader.read(step.datasets)
        facts = read_health(step.datasets, reader, context)
        facts["documents"] = plain(read_documents("runbook", discovery, context.gms))
        snapshot = reader.snapshot()
        return Evidence(replace(snapshot, gaps=(*snapshot.gaps, *discovery.gaps)), facts)

    def judge(self, case: Case) -> Judgement:
        return investigate(case)


JOB = InvestigationJob()
