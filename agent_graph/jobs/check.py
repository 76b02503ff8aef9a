"""What does this pull request change, and what must it be judged on?"""

from collections.abc import Mapping
from pathlib import Path

from agent_graph.adapters.git import GitError
from agent_graph.adapters.pull_request import from_git, from_manifests
from agent_graph.datahub.discovery import Discovery
from agent_graph.datahub.names import datasets_named
from agent_graph.datahub.reader import Reader
from agent_graph.datahub.records import existing, protections
from agent_graph.jobs.job import Job
from agent_graph.planner.names import Names
from agent_graph.runtime.context import Context
from agent_graph.runtime.request import Request
from guards.core.canonical import plain
from guards.core.case import Case, Evidence, Judgement
from guards.core.policy import Policy
from guards.dbt.project import Model, ancestors
from guards.jobs.change import LABELS
from guards.jobs.check.judge import CheckFacts, CheckStep, judge_check
from guards.jobs.check.matching import is_certain, match_model, match_models
from guards.jobs.check.pull_request import PullRequestFacts
from guards.records.writeback.marks import PROTECTIONS


class CheckJob(Job[CheckStep]):
    step = CheckStep
    labels = LABELS
    is_gate = True

    def ground(
        self, step: CheckStep, request: Request, names: Names, context: Context
    ) -> CheckStep:
        return step

    def observe(
        self, step: CheckStep, request: Request, policy: Policy, context: Context
    ) -> Evidence:
        context.progress("Reading the project")
        read = context.exchanges.exchange(
            "pull request", step.as_json(), lambda: plain(_read(step, context.workdir))
        )
        facts = CheckFacts.model_validate({"pull_request": read, "candidates": {}})
        pull_request, reader = facts.pull_request, Reader(context.gms)
        replays = pull_request.retested() and existing(context.gms, [PROTECTIONS])
        models = {**(pull_request.replayed() if replays else {}), **pull_request.compared()}
        candidates = _candidates(models, step, Discovery(context.tools, context.gms, reader))
        found = []
        if replays:
            matches = match_models(models, candidates, reader.assets, step.environment)
            before = ancestors(pull_request.retested(), pull_request.base, pull_request.head)
            urns = {id: each.members[0].urn for id, each in matches.items() if each.members}
            urns = {id: urn for id, urn in urns.items() if id in before}
            tables = reader.read(urns.values())
            tables |= reader.read_upstream(u for id, u in urns.items() if not models[id].parents)
            found = list(protections(context.gms, tables))
        observed = {"pull_request": read, "candidates": candidates, "protections": plain(found)}
        return Evidence(reader.snapshot(), observed)

    def judge(self, case: Case) -> Judgement:
        return judge_check(case)


def _candidates(
    models: Mapping[str, Model], step: CheckStep, discovery: Discovery
) -> dict[str, list[str]]:
    def is_settled(id: str, urns: list[str]) -> bool:
        match = match_model(models[id], urns, discovery.assets(urns), step.environment)
        return is_certain(match, step.environment)

    names = {id: (model.table, model.name) for id, model in sorted(models.items())}
    return {id: each.urns for id, each in datasets_named(names, discovery, is_settled).items()}


def _read(step: CheckStep, workdir: Path) -> PullRequestFacts:
    folder = (workdir / step.project_dir).resolve()
    if step.base_manifest:
        head = Path(step.head_manifest or folder / "target" / "manifest.json")
        return from_manifests(folder, workdir, step.base_manifest, head)
    if not any((each / ".git").exists() for each in (folder, *folder.parents)):
        remedy = "run it in your dbt project, or give --project-dir or --base-manifest"
        raise GitError(f"`{folder}` is not a Git checkout: {remedy}")
    return from_git(folder, workdir, step.base)


JOB = CheckJob()
