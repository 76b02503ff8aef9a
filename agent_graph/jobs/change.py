"""May I make this set of changes to columns and tables?"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from agent_graph.adapters.dbt_project import read_files
from agent_graph.datahub.radius import read_radius
from agent_graph.datahub.reader import Reader
from agent_graph.jobs.change_database import ask_database
from agent_graph.jobs.change_names import grounded_changes
from agent_graph.jobs.job import Job
from agent_graph.planner.names import Names
from agent_graph.runtime.context import Context
from agent_graph.runtime.request import Request
from guards.core.canonical import plain
from guards.core.case import Case, Evidence, Judgement
from guards.core.errors import InputError
from guards.core.manifest import Artifact, Package
from guards.core.policy import Policy
from guards.core.snapshot import Snapshot
from guards.core.verdict import Check
from guards.dbt.files import ProjectFiles
from guards.jobs.change import LABELS, RULES, judge_change
from guards.jobs.change.in_project import MODELS, in_project, models_reached
from guards.jobs.change.proposal import propose_change
from guards.jobs.change.step import ChangeStep
from guards.jobs.check.reorder import judge_reorder
from guards.records.writeback.plan import Proposal


class ChangeJob(Job[ChangeStep]):
    """The package's modules are imported when they are used: a verdict alone needs no DuckDB."""

    step = ChangeStep
    labels = LABELS
    rules = RULES

    def ground(
        self, step: ChangeStep, request: Request, names: Names, context: Context
    ) -> ChangeStep:
        return grounded_changes(step, names)

    def observe(
        self, step: ChangeStep, request: Request, policy: Policy, context: Context
    ) -> Evidence:
        reader = Reader(context.gms)
        read_radius(reader, context.tools, step.datasets)
        if step.head:
            # The project may know of readers that the catalog has no lineage for yet.
            tables = step.head.tables
            unlinked = {u for u, t in tables.items() if t.inputs and u not in reader.assets}
            reader.read_downstream(unlinked)
            if unlinked:
                reader.read_unlinked(unlinked)
        snapshot = reader.snapshot()
        facts = _project_readers(step, snapshot, request, context)
        if step.change_set and not step.head:
            facts |= ask_database(step, snapshot, policy, context)
        if not (request.out and step.change_set):
            return Evidence(snapshot, facts)
        from agent_graph.jobs.change_package import observe_package

        facts |= observe_package(step, snapshot, reader, request, policy, context)
        return Evidence(snapshot, facts)

    def judge(self, case: Case) -> Judgement:
        step = ChangeStep.of(case.plan)
        if step.head and step.head.reorder:
            return judge_reorder(case, step, step.head)
        judgement = judge_change(in_project(case))
        if case.facts.get("in_project", {}).get("in_place"):
            apply = "Apply patches/rename.patch with `git apply`: it moves these readers too."
            return replace(judgement, next_step=apply)
        return judgement

    def build(self, case: Case, judgement: Judgement, context: Context) -> Package | None:
        from agent_graph.jobs.change_package import build_files

        return build_files(case, judgement, context)

    def prove(self, case: Case, judgement: Judgement, context: Context) -> Sequence[Check]:
        from agent_graph.jobs.change_package import prove_files

        return prove_files(case, context)

    def propose(
        self, case: Case, judgement: Judgement, artifacts: Sequence[Artifact]
    ) -> Proposal | None:
        return propose_change(case, judgement, has_package=bool(artifacts))


def _project_readers(
    step: ChangeStep, snapshot: Snapshot, request: Request, context: Context
) -> dict[str, Any]:
    folder = request.inputs.get("project_dir")
    if not isinstance(folder, str | None):
        raise InputError("`project_dir` must be the path of a dbt project")
    if not folder:
        return {}

    def read() -> Any:
        files = read_files(context.workdir / Path(folder).expanduser())
        return plain(models_reached(ProjectFiles(files).project, snapshot, step.datasets))

    return {MODELS: context.exchanges.exchange("dbt readers", [folder, *step.datasets], read)}


JOB = ChangeJob()
