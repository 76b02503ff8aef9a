"""Ask the guards for the verdict."""

from agent_graph.jobs import job_named
from agent_graph.runtime.context import Context
from agent_graph.runtime.state import StepState, Update, case_of
from guards.core.case import Judgement
from guards.core.errors import WarrantError
from guards.core.rules import guard_failed
from guards.core.verdict import decide


def judge(state: StepState, context: Context) -> Update:
    context.progress("Judging")
    case = case_of(state, context.evidence)
    job = job_named(case.plan.job)
    try:
        judgement = job.judge(case)
    except WarrantError:
        raise
    except Exception as error:
        finding = guard_failed(case.plan.job, error)
        judgement = Judgement(decide([finding], job.labels), finding.message)
    return {"judgement": context.evidence.save(judgement)}
