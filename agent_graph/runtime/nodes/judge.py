"""Ask the guards for the verdict."""

from contextlib import nullcontext

from agent_graph.adapters.analysis_cache import analyses_kept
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
    # A replay has no ledger, and trusts nothing that an earlier run worked out.
    memory = analyses_kept(context.settings.home) if context.ledger else nullcontext()
    try:
        with memory:
            judgement = job.judge(case)
    except WarrantError:
        raise
    except Exception as error:
        finding = guard_failed(case.plan.job, error)
        judgement = Judgement(decide([finding], job.labels), finding.message)
    return {"judgement": context.evidence.save(judgement)}
