"""One module a job. It declares the job's step, what to observe and which guards to call.

A job takes a typed step and gives evidence, a verdict, and perhaps files and a proposal. Only
`observe`, `build` and `prove` get a context, so a verdict depends on the case alone.
"""

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any, Final

from guards.core.errors import InputError
from guards.core.plan import Step

if TYPE_CHECKING:
    from agent_graph.jobs.job import Job

JOBS: Final = (
    "change", "fixtures", "model", "lease", "incident", "recovery", "drift", "question", "check",
    "prevention", "withdrawal",
)  # fmt: skip


def job_named(name: str) -> "Job[Any]":
    """Imported by name, so that a run loads the libraries of its own jobs only."""
    if name not in JOBS:
        raise InputError(f"there is no job `{name}`: use one of {', '.join(JOBS)}")
    job: Job[Any] = import_module(f"{__name__}.{name}").JOB
    return job


def step_from(fields: Mapping[str, Any]) -> Step:
    step: Step = job_named(fields["job"]).step.model_validate(fields)
    return step
