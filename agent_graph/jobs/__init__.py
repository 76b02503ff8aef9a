"""One module a job: what to observe, which guards to call, what to build and prove."""

from importlib import import_module
from typing import Final, get_args

from agent_graph.jobs.job import Job
from guards.core.plan import JobName

JOBS: Final[tuple[JobName, ...]] = get_args(JobName)


def job_named(name: JobName) -> Job:
    """Imported by name, so that a run loads the libraries of its own job only."""
    job: Job = import_module(f"{__name__}.{name}").JOB
    return job
