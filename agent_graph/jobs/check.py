"""What does this pull request change, and what must it be judged on?"""

from functools import cache, partial
from pathlib import Path
from typing import Final

from pydantic import TypeAdapter

from agent_graph.adapters.git import GitError
from agent_graph.adapters.pull_request import Checkout, from_git, from_manifests
from agent_graph.adapters.rendering import with_jinja_rendered
from agent_graph.datahub.discovery import Discovery
from agent_graph.datahub.names import datasets_named
from agent_graph.datahub.reader import Reader
from agent_graph.datahub.records import existing, protections
from agent_graph.jobs.job import Job
from agent_graph.local_catalog.files import manifest_platform
from agent_graph.planner.names import Names
from agent_graph.runtime.context import Context
from agent_graph.runtime.request import Request
from guards.core.canonical import plain
from guards.core.case import Case, Evidence, Judgement
from guards.core.policy import Policy
from guards.dbt.project import ancestors
from guards.jobs.change import LABELS
from guards.jobs.check.data.counts import DataDiff
from guards.jobs.check.judge import RULES, CheckFacts, CheckStep, comparison_of, judge_check
from guards.jobs.check.matching import is_certain, match_model
from guards.jobs.check.pull_request import PullRequestFacts
from guards.records.writeback.marks import PROTECTIONS

_PULL_REQUEST: Final = TypeAdapter(PullRequestFacts)
_DATA: Final = TypeAdapter(DataDiff)


class CheckJob(Job[CheckStep]):
    step = CheckStep
    labels = LABELS
    rules = RULES
    is_gate = True

    def ground(
        self, step: CheckStep, request: Request, names: Names, context: Context
    ) -> CheckStep:
        return step

    def observe(
        self, step: CheckStep, request: Request, policy: Policy, context: Context
    ) -> Evidence:
        context.progress("Reading the project")
        checkout, exchange = cache(lambda: _read(step, context.workdir)), context.exchanges.exchange
        read = exchange("pull request", step.as_json(), lambda: plain(checkout().facts))
        sources = context.settings.catalog
        platform = exchange("catalog", "manifest", lambda: manifest_platform(sources))
        given = {"pull_request": read, "candidates": {}, "manifest_platform": platform}
        facts = CheckFacts.model_validate(given)
        # The labels of a column matter only to the step that changes it, which reads them.
        reader = Reader(context.gms, inspects_columns=False)
        discovery = Discovery(context.tools, context.gms, reader)
        # An incident that is known today says nothing of an earlier commit.
        may_replay = not step.commit and facts.pull_request.retested()
        replays = bool(may_replay and existing(context.gms, [PROTECTIONS]))
        _look_up(facts, step, discovery, replays=replays)
        # dbt is slow to start, so it runs only if a model that matters needs it.
        if not step.base_manifest and facts.pull_request.needs_dbt():
            context.progress("Rendering with dbt")
            known, _ = comparison_of(step, facts, facts.matches(step, reader.assets))
            render = partial(with_jinja_rendered, stored=known.stored, dialect=known.dialect)
            rendered = exchange("dbt", "compile", lambda: plain(render(checkout())))
            facts.pull_request = _PULL_REQUEST.validate_python(rendered)
            _look_up(facts, step, discovery, replays=replays)
        if step.diff:
            context.progress("Comparing the data")
            measured = exchange(
                "data", "diff", lambda: _diff(checkout(), facts, step, reader, context)
            )
            facts.data = _DATA.validate_python(measured)
        if replays:
            tables = _before_the_change(facts, step, reader)
            facts.protections = list(protections(context.gms, tables))
        return Evidence(reader.snapshot(), facts.model_dump(mode="json"))

    def judge(self, case: Case) -> Judgement:
        return judge_check(case)


def _look_up(facts: CheckFacts, step: CheckStep, discovery: Discovery, *, replays: bool) -> None:
    """Add to the facts the datasets that bear the name of each model that matters."""
    request = facts.pull_request
    models = {**(request.replayed() if replays else {}), **request.compared()}

    def is_settled(id: str, urns: list[str]) -> bool:
        match = match_model(models[id], urns, discovery.assets(urns), step.environment)
        return is_certain(match, step.environment)

    names = {
        id: (m.table, m.name) for id, m in sorted(models.items()) if id not in facts.candidates
    }
    found = datasets_named(names, discovery, is_settled)
    facts.candidates |= {id: each.urns for id, each in found.items()}


def _diff(
    checkout: Checkout, facts: CheckFacts, step: CheckStep, reader: Reader, context: Context
) -> object:
    # A verdict alone needs no DuckDB.
    from agent_graph.adapters.data_diff import diff_data

    matches = facts.matches(step, reader.assets)
    comparison, _ = comparison_of(step, facts, matches)
    return plain(
        diff_data(checkout, comparison, matches, facts.platform(matches), context.settings)
    )


def _before_the_change(facts: CheckFacts, step: CheckStep, reader: Reader) -> set[str]:
    """Return the tables at or before what changed, in the project and above it."""
    request, matches = facts.pull_request, facts.matches(step, reader.assets)
    before = ancestors(request.retested(), request.base, request.head)
    urns = {id: each.members[0].urn for id, each in matches.items() if each.members}
    urns = {id: urn for id, urn in urns.items() if id in before}
    models = {**request.head, **request.base}
    roots = (urn for id, urn in urns.items() if not models[id].parents)
    return {*reader.read(urns.values()), *reader.read_upstream(roots)}


def _read(step: CheckStep, workdir: Path) -> Checkout:
    folder = (workdir / step.project_dir).resolve()
    if step.base_manifest:
        head = Path(step.head_manifest or folder / "target" / "manifest.json")
        return from_manifests(folder, workdir, step.base_manifest, head)
    if not any((each / ".git").exists() for each in (folder, *folder.parents)):
        remedy = "run it in your dbt project, or give --project-dir or --base-manifest"
        raise GitError(f"`{folder}` is not a Git checkout: {remedy}")
    return from_git(folder, workdir, step.base, step.commit)


JOB = CheckJob()
