"""Does the changed service still take the same path?"""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Final

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from agent_graph.adapters.inputs import read_text, validated
from agent_graph.adapters.workflow_file import parse_workflows, traceable
from agent_graph.adapters.workflows import run_workflow
from agent_graph.datahub.discovery import Discovery
from agent_graph.datahub.reader import Reader
from agent_graph.jobs.incident_events import named_table
from agent_graph.jobs.job import Job
from agent_graph.runtime.context import Context
from agent_graph.runtime.request import Request
from guards.core.canonical import plain
from guards.core.case import Case, Evidence, Judgement
from guards.core.errors import InputError
from guards.core.manifest import Artifact
from guards.core.plan import Step
from guards.core.policy import Policy
from guards.core.words import listed
from guards.jobs.drift.judge import LABELS, judge_drift, propose_findings
from guards.jobs.drift.rank import rank
from guards.jobs.drift.workflows import Workflow
from guards.records.writeback.plan import Proposal

_URL: Final = re.compile(r"https?://[^\s\"'<>,]*[^\s\"'<>,.?!;)]")
_FILE: Final = re.compile(r"[^\s\"'`]+\.ya?ml\b")
_IS_CHANGED: Final = re.compile(r"\b(changed|new|candidate|staging|canary)\b")
_IS_BASELINE: Final = re.compile(r"\b(baseline|old|current|prod|production)\b")


def _service_url(url: str) -> str:
    if not re.fullmatch(r"https?://[^\s/@?#]+(/[^\s@?#]*)?", url):
        raise ValueError(
            "give it as http://host:port, and any credential under the workflow's `auth`"
        )
    return url


class Inputs(BaseModel):
    model_config = ConfigDict(extra="forbid")

    workflows: str
    baseline: Annotated[str, AfterValidator(_service_url)]
    changed: Annotated[str, AfterValidator(_service_url)]
    top: int = Field(default=1, ge=1)
    allow_writes: bool = False


class DriftStep(Step):
    job: str = "drift"


class DriftJob(Job[DriftStep]):
    step = DriftStep
    labels = LABELS

    def observe(
        self, step: DriftStep, request: Request, policy: Policy, context: Context
    ) -> Evidence:
        stated = request.named(dict(_named_in(request.goal or ""))) | request.inputs
        if lacking := [
            f"--{key}" for key in ("workflows", "baseline", "changed") if key not in stated
        ]:
            raise InputError(
                f"drift is found by running workflows on two services: give {listed(lacking)}"
            )
        if len(step.datasets) != 1:
            raise InputError("name the one asset that changed")
        inputs = validated(Inputs, stated, "the request")
        path = context.workdir / inputs.workflows
        text = context.exchanges.exchange(
            "file", inputs.workflows, lambda: traceable(read_text(path), inputs.workflows)
        )
        file = parse_workflows(text, inputs.workflows)
        reader = Reader(context.gms)
        reader.read(step.datasets)
        reader.read_downstream(step.datasets)
        ranking = rank(file.workflows, reader.snapshot(), step.datasets[0], policy)
        names = [each.name for each in ranking if each.reasons][: inputs.top]
        chosen = [
            workflow for name in names for workflow in file.workflows if workflow.name == name
        ]
        for workflow in chosen:
            if workflow.write_verbs and not inputs.allow_writes:
                verbs = listed(workflow.write_verbs)
                raise InputError(
                    f"`{workflow.name}` sends {verbs} to both services: add --allow-writes"
                )
        trips = {}
        for workflow in chosen:
            context.progress(f"Running {workflow.name}")
            values = _generated(workflow, reader, context)
            asked = {
                "workflow": workflow.name,
                "baseline": inputs.baseline,
                "changed": inputs.changed,
            }
            trips[workflow.name] = context.exchanges.exchange(
                "http", asked, partial(_run, path, workflow.name, inputs, values)
            )
        facts = {"workflows": file.model_dump(mode="json", by_alias=True, exclude_defaults=True)}
        return Evidence(reader.snapshot(), facts | {"trips": trips})

    def judge(self, case: Case) -> Judgement:
        return judge_drift(case)

    def propose(
        self, case: Case, judgement: Judgement, artifacts: Sequence[Artifact]
    ) -> Proposal | None:
        return propose_findings(case, judgement)


def _run(path: Path, name: str, inputs: Inputs, generated: dict[str, Any]) -> Any:
    """The file is read again, since the traced copy lacks its credentials."""
    workflows = parse_workflows(read_text(path), inputs.workflows).workflows
    workflow = next((each for each in workflows if each.name == name), None)
    if workflow is None or (workflow.write_verbs and not inputs.allow_writes):
        raise InputError(f"`{inputs.workflows}` changed during the run: run it again")
    values = workflow.variables | generated
    return plain(run_workflow(workflow, inputs.baseline, inputs.changed, values))


def _named_in(goal: str) -> Iterator[tuple[str, Any]]:
    """Only what the person typed is used: a model never chooses a file or a server."""
    if files := _FILE.findall(_URL.sub(" ", goal)):
        yield "workflows", files[0]
    if len(urls := _URL.findall(goal)) == 2:
        first, second = (" ".join(part.lower().split()[-3:]) for part in _URL.split(goal)[:2])
        swapped = _IS_BASELINE.search(second) or (
            _IS_CHANGED.search(first) and not _IS_CHANGED.search(second)
        )
        yield from zip(("baseline", "changed"), urls[::-1] if swapped else urls, strict=True)


def _generated(workflow: Workflow, reader: Reader, context: Context) -> dict[str, Any]:
    if not workflow.fixtures:
        return {}
    from guards.jobs.drift.values import generated_values  # DuckDB is slow to import.

    discovery = Discovery(context.tools, context.gms)
    wanted = {
        variable: (named_table(table, discovery), column)
        for variable, name in workflow.fixtures.items()
        for table, _, column in [name.rpartition(".")]
    }
    tables = {urn for urn, _ in wanted.values()}
    reader.read(tables)
    reader.read_health(tables)
    return generated_values(reader.snapshot(), wanted)


JOB = DriftJob()
