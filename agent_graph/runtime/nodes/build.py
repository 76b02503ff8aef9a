"""Build the job's files, and their manifest, in the run's staging folder."""

import shutil

from agent_graph.adapters.output import write_manifest
from agent_graph.jobs import job_named
from agent_graph.runtime.context import Context
from agent_graph.runtime.state import State, Update, case_of, judgement_of, request_of
from guards.core.canonical import plain


def build(state: State, context: Context) -> Update:
    case = case_of(state, context.evidence)
    job = job_named(case.plan.job)
    judgement = judgement_of(state, context.evidence)
    if placed := job.place(case, judgement, context):
        return {"artifacts": plain(placed), "out": "."}
    if not (request_of(state).out or job.default_out):
        return {}
    context.progress("Building")
    # A run that was cut off may have left half a package.
    shutil.rmtree(context.staging, ignore_errors=True)
    context.staging.mkdir(parents=True)
    package = job.build(case, judgement, context)
    if package is None:
        return {}
    return {"artifacts": plain(write_manifest(context.staging, case.plan.job, package))}
