"""The change job's work with `--out`: what more to read, then the package and its proof."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Final

from pydantic import TypeAdapter

from agent_graph.adapters.dbt import dbt_build
from agent_graph.adapters.dbt_project import check_patches, read_project
from agent_graph.adapters.output import write_texts
from agent_graph.datahub.reader import Reader
from agent_graph.executors.duckdb_executor import open_duckdb
from agent_graph.runtime.context import Context
from agent_graph.runtime.request import Request
from guards.builders.migration import (
    Migration,
    PackageDraft,
    build_package,
    drafts_of,
    has_safe_way,
    names_in_project,
    tables_to_generate,
)
from guards.core.canonical import plain
from guards.core.case import Case, Judgement
from guards.core.errors import InputError
from guards.core.manifest import Package
from guards.core.plan import Step
from guards.core.policy import Policy
from guards.core.snapshot import Asset, Snapshot
from guards.core.verdict import Check
from guards.dbt.files import ProjectFiles
from guards.jobs.change.change import resolve_changes
from guards.jobs.change.proof.checks import IN_WAREHOUSE, prove_package

SANDBOX_SECONDS: Final = 120
_ASSETS: Final = TypeAdapter(dict[str, Asset])


def observe_package(
    plan: Step,
    snapshot: Snapshot,
    reader: Reader,
    request: Request,
    policy: Policy,
    context: Context,
) -> dict[str, Any]:
    """All of it goes into facts, so that the verdict has the same snapshot as without `--out`."""
    folder = request.inputs.get("project_dir")
    if not isinstance(folder, str | None):
        raise InputError("`project_dir` must be the path of a dbt project")
    changes = resolve_changes(Case(plan, snapshot, policy, context.now()))
    migrations = [Migration(change, snapshot) for change in changes]
    try:
        joined = sorted({urn for each in migrations for urn in tables_to_generate(each)})
    except Exception:
        return {}  # The same fault stops a guard, which blocks and says why.
    reader.read_health(joined)
    further = {u: asset for u, asset in reader.assets.items() if asset != snapshot.assets.get(u)}
    facts = {"tables": _ASSETS.dump_python(further, mode="json", exclude_defaults=True)}
    if folder:
        names = sorted({name for each in migrations for name in names_in_project(each)})
        path = context.workdir / Path(folder).expanduser()
        facts["project"] = context.exchanges.exchange(
            "dbt project", [folder, *names], lambda: read_project(path, names)
        )
    return facts


def build_files(case: Case, judgement: Judgement, context: Context) -> Package | None:
    if not has_safe_way(judgement):
        return None
    with open_duckdb(SANDBOX_SECONDS) as executor:
        texts, package = build_package(executor, drafts_in(case), judgement)
    write_texts(context.staging, texts)
    return package


def prove_files(case: Case, context: Context) -> list[Check]:
    checks = []
    for draft in drafts_in(case):
        for check in _checks(draft, context):
            name = f"{draft.folder.rstrip('/')}: {check.name}" if draft.folder else check.name
            checks.append(replace(check, name=name))
    return [*checks, IN_WAREHOUSE]


def _checks(draft: PackageDraft, context: Context) -> list[Check]:
    folder = context.staging / draft.folder
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    files = {path.relative_to(folder).as_posix(): path.read_bytes().decode() for path in paths}
    with open_duckdb(SANDBOX_SECONDS) as executor:
        checks = prove_package(executor, draft, files)
    project, patches = draft.migration.project, sorted(folder.glob("patches/*.patch"))
    if project and patches:
        applied = context.exchanges.exchange(
            "git", "apply", lambda: plain(check_patches(project.files, patches))
        )
        checks.append(Check(**applied))
    if "dbt_project.yml" in files:
        context.progress("Running dbt")
        result = context.exchanges.exchange("dbt", "build", lambda: plain(dbt_build(folder)))
        checks.append(Check("dbt build", **result))
    elif draft.migration.is_staged:
        checks.append(
            Check("dbt build", "not_run", "the package has no generated rows to build on")
        )
    return checks


def drafts_in(case: Case) -> list[PackageDraft]:
    further = _ASSETS.validate_python(case.facts.get("tables", {}))
    assets = dict(sorted({**case.snapshot.assets, **further}.items()))
    project = ProjectFiles(**case.facts["project"]) if "project" in case.facts else None
    return drafts_of(resolve_changes(case), replace(case.snapshot, assets=assets), project)
