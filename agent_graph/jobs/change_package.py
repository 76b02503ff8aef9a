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
    Project,
    build_package,
    draft_of,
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
from guards.jobs.change.change import change_of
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
    migration = Migration(change_of(Case(plan, snapshot, policy, context.now())), snapshot)
    try:
        joined = tables_to_generate(migration)
    except Exception:
        return {}  # The same fault stops a guard, which blocks and says why.
    reader.read_health(joined)
    further = {u: asset for u, asset in reader.assets.items() if asset != snapshot.assets.get(u)}
    facts = {"tables": _ASSETS.dump_python(further, mode="json", exclude_defaults=True)}
    if folder:
        names = names_in_project(migration)
        path = context.workdir / Path(folder).expanduser()
        facts["project"] = context.exchanges.exchange(
            "dbt project", [folder, *names], lambda: read_project(path, names)
        )
    return facts


def build_files(case: Case, judgement: Judgement, context: Context) -> Package | None:
    if not has_safe_way(judgement):
        return None
    with open_duckdb(SANDBOX_SECONDS) as executor:
        texts, package = build_package(executor, _draft(case), judgement)
    write_texts(context.staging, texts)
    return package


def prove_files(case: Case, context: Context) -> list[Check]:
    draft, folder = _draft(case), context.staging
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
    return [*checks, _dbt_check(context, has_project="dbt_project.yml" in files), IN_WAREHOUSE]


def _dbt_check(context: Context, *, has_project: bool) -> Check:
    if not has_project:
        return Check("dbt build", "not_run", "the package has no generated rows to build on")
    context.progress("Running dbt")
    result = context.exchanges.exchange("dbt", "build", lambda: plain(dbt_build(context.staging)))
    return Check("dbt build", **result)


def _draft(case: Case) -> PackageDraft:
    further = _ASSETS.validate_python(case.facts.get("tables", {}))
    assets = dict(sorted({**case.snapshot.assets, **further}.items()))
    project = Project(**case.facts["project"]) if "project" in case.facts else None
    return draft_of(Migration(change_of(case), replace(case.snapshot, assets=assets), project))
