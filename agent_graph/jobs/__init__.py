"""One module a job. It declares the job's step, what to observe and which guards to call.

A job takes a typed step and gives evidence, a verdict, and perhaps files and a proposal. Only
`observe`, `build` and `prove` get a context, so a verdict depends on the case alone.
"""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, Final

from guards.core.errors import InputError
from guards.core.plan import Step

if TYPE_CHECKING:
    from agent_graph.jobs.job import Job
    from agent_graph.planner.offline import OfflinePlanner

JOBS: Final = {
    "change": "wording.change",
    "fixtures": "wording.others",
    "incident": "wording.incident",
    "question": "wording.question",
    "investigation": "wording.incident",
    "annotation": "wording.annotation",
    "model": "wording.others",
    "lease": "wording.others",
    "recovery": "wording.others",
    "drift": "wording.others",
    "recall": "recall",
    "check": None,
    "prevention": None,
    "withdrawal": None,
}
"""Each job, with the module that holds its `INTENTS` if a goal can ask for it. That is the job's
own, unless the job is slow to import."""


@cache
def offline_planner() -> "OfflinePlanner":
    from agent_graph.planner.offline import OfflinePlanner

    modules = (import_module(f"{__name__}.{name}") for name in dict.fromkeys(JOBS.values()) if name)
    return OfflinePlanner([intent for module in modules for intent in module.INTENTS])


def job_named(name: str) -> "Job[Any]":
    """Imported by name, so that a run loads the libraries of its own jobs only."""
    if name not in JOBS:
        raise InputError(f"there is no job `{name}`: use one of {', '.join(JOBS)}")
    job: Job[Any] = import_module(f"{__name__}.{name}").JOB
    return job


def step_from(fields: Mapping[str, Any]) -> Step:
    step: Step = job_named(fields["job"]).step.model_validate(fields)
    return step
