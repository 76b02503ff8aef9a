"""Build the job's files, and their manifest, in the run's staging folder."""

import shutil

from agent_graph.adapters.output import file_sha256, write_manifest
from agent_graph.jobs import job_named
from agent_graph.runtime.context import Context
from agent_graph.runtime.state import StepState, Update, case_of, judgement_of, request_of
from guards.core.canonical import plain
from guards.core.manifest import Artifact


def build(state: StepState, context: Context) -> Update:
    case = case_of(state, context.evidence)
    job = job_named(case.plan.job)
    judgement = judgement_of(state, context.evidence)
    if not (job.builds and (request_of(state).out or job.builds_unasked)):
        return {}
    context.progress("Building")
    # A run that was cut off may have left half a package.
    shutil.rmtree(context.staging, ignore_errors=True)
    context.staging.mkdir(parents=True)
    package = job.build(case, judgement, context)
    if package is None:
        return {}
    if package.beside:
        artifacts = [
            Artifact(path, file_sha256(context.staging / name) or "", package.files[path])
            for path, name in package.beside.items()
        ]
        return {"artifacts": plain(artifacts), "beside": dict(package.beside)}
    return {"artifacts": plain(write_manifest(context.staging, case.plan.job, package))}
