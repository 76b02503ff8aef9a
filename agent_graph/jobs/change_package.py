"""The change job's work with `--out`: what more to read, then the package and its proof."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Final

from pydantic import TypeAdapter

from agent_graph.adapters.dbt import dbt_build
from agent_graph.adapters.dbt_project import check_patches, read_everything, read_project
from agent_graph.adapters.output import write_texts
from agent_graph.adapters.patched_project import Patch, build_after_patches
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
from guards.builders.migration.in_project import one_patch, with_rename
from guards.core.canonical import plain
from guards.core.case import Case, Judgement
from guards.core.errors import InputError
from guards.core.manifest import Package
from guards.core.plan import Step
from guards.core.policy import Policy
from guards.core.snapshot import Asset, Snapshot
from guards.core.verdict import Check
from guards.dbt.assets import DBT_ID
from guards.dbt.files import ProjectFiles
from guards.jobs.change.change import resolve_changes
from guards.jobs.change.proof.checks import IN_WAREHOUSE, prove_package
from guards.jobs.change.proof.sabotage import SABOTAGE
from guards.jobs.change.wording import PACKAGE_TABLES
from guards.jobs.check.matching import Match
from guards.probes.sandbox import identifier
from guards.sql.dialects import dialect_of

SANDBOX_SECONDS: Final = 120
_SAMPLE_BUILD: Final = "dbt build of the sample project"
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
    facts = {PACKAGE_TABLES: _ASSETS.dump_python(further, mode="json", exclude_defaults=True)}
    if folder:
        names = sorted({name for each in migrations for name in names_in_project(each)})
        path = context.workdir / Path(folder).expanduser()
        facts["project"] = context.exchanges.exchange(
            "dbt project", [folder, *names], lambda: read_project(path, names)
        )
        facts["in_project"] = _in_project(folder, migrations, reader, request, context)
    return facts


def _in_project(
    folder: str, migrations: Sequence[Migration], reader: Reader, request: Request, context: Context
) -> dict[str, Any]:
    """Return what renaming in the user's project, and building it, depend on."""
    built = [urn for urn, asset in reader.assets.items() if DBT_ID in asset.properties]
    reader.read_upstream(built)
    known = reader.snapshot()
    inputs = (
        asset for asset in known.assets.values() if DBT_ID in asset.properties and not asset.sql
    )
    # A seed may load the table that a source names, and then the catalog knows it as the seed.
    sources = {
        key: Match(known.with_siblings(asset.urn)).columns
        for asset in inputs
        for key in (asset.name.lower(), asset.properties[DBT_ID])
    }
    found: dict[str, Any] = {"folder": folder, "sources": sources}
    if [each.operation for each in migrations] == ["rename"]:
        path = context.workdir / Path(folder).expanduser()
        found["files"] = context.exchanges.exchange(
            "dbt files", folder, lambda: read_everything(path)
        )
    return found | {key: bool(request.inputs.get(key)) for key in ("in_place", "carry")}


def build_files(case: Case, judgement: Judgement, context: Context) -> Package | None:
    if not has_safe_way(judgement):
        return None
    texts: Mapping[str, str]
    if _is_in_place(case):
        texts, package = one_patch(drafts_in(case)[0])
    else:
        with open_duckdb(SANDBOX_SECONDS) as executor:
            texts, package = build_package(executor, drafts_in(case), judgement)
    write_texts(context.staging, texts)
    return package


def prove_files(case: Case, context: Context) -> list[Check]:
    checks, drafts = [], drafts_in(case)
    rehearsed = {} if _is_in_place(case) else _rehearsed(drafts, context)
    for draft in () if _is_in_place(case) else drafts:
        for check in _merged(rehearsed.get(draft.folder, []), _checks(draft, context)):
            name = f"{draft.folder.rstrip('/')}: {check.name}" if draft.folder else check.name
            checks.append(replace(check, name=name))
    return [*checks, *_project_builds(case, drafts, context), IN_WAREHOUSE]


def _is_in_place(case: Case) -> bool:
    return bool(case.facts.get("in_project", {}).get("in_place"))


def _project_builds(case: Case, drafts: Sequence[PackageDraft], context: Context) -> list[Check]:
    files = sorted(context.staging.glob("**/patches/*.patch"))
    if not (files and (given := case.facts.get("in_project"))):
        return []
    if len(drafts) > 1:
        return [
            Check("dbt build of your project", "not_run", "it is built for one change at a time")
        ]
    context.progress("Building your project after each patch")
    migration, folder = drafts[0].migration, context.workdir / Path(given["folder"]).expanduser()
    platform = next((m.platform for m in migration.members if dialect_of(m.platform)), "")
    old, new = identifier(migration.old), identifier(migration.new)
    both = f"*, {old} AS {new}" if migration.new else "*"
    only_new = "*" if migration.keeps_name else both.replace("*", f"* EXCLUDE ({old})", 1)
    patches = [Patch(file, only_new if file.name.startswith("3_") else both) for file in files]
    build = partial(build_after_patches, folder, patches, migration.dbt_call, given["sources"])
    found = context.exchanges.exchange("dbt", "patches", lambda: plain(build(platform)))
    checks = [Check(**each) for each in found]
    for place, why in drafts[0].rename.by_hand.items() if drafts[0].rename else ():
        checks.append(Check(f"edit of {place}", "not_run", f"left to you, since {why}"))
    return checks


def _rehearsed(drafts: Sequence[PackageDraft], context: Context) -> dict[str, list[Check]]:
    """Return by folder the checks that ran in PostgreSQL, on a copy of the user's schema."""
    own = [
        each
        for each in drafts
        if each.route.kind == "table" and each.migration.is_postgres_table and each.migration.live
    ]
    if not own:
        return {}

    def rehearse() -> Any:
        # Most runs have no connection, and should not wait for this import.
        from agent_graph.adapters.migration_postgres import rehearse_in_postgres

        files = [_files(context.staging / each.folder) for each in own]
        return plain(rehearse_in_postgres(own, files, context.settings))

    context.progress("Running the scripts in a throw-away PostgreSQL")
    found = context.exchanges.exchange("scratch postgres", "migration", rehearse)
    return {
        each.folder: [Check(**check) for check in checks]
        for each, checks in zip(own, found, strict=True)
    }


def _merged(in_postgres: Sequence[Check], others: Sequence[Check]) -> list[Check]:
    """DuckDB has only said of PostgreSQL's checks that it cannot run them."""
    done = {check.name for check in in_postgres}
    if in_postgres:
        done.update(c.name for c in others if c.name == SABOTAGE and c.state == "not_run")
    return [*in_postgres, *(check for check in others if check.name not in done)]


def _files(folder: Path) -> dict[str, str]:
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes().decode() for path in paths}


def _checks(draft: PackageDraft, context: Context) -> list[Check]:
    folder = context.staging / draft.folder
    files = _files(folder)
    with open_duckdb(SANDBOX_SECONDS) as executor:
        checks = prove_package(executor, draft, files)
    project = draft.rename.project if draft.rename else draft.migration.project
    patches = sorted(folder.glob("patches/*.patch"))
    if project and patches:
        applied = context.exchanges.exchange(
            "git", "apply", lambda: plain(check_patches(project.files, patches))
        )
        checks.append(Check(**applied))
    if "dbt_project.yml" in files:
        context.progress("Running dbt")
        result = context.exchanges.exchange("dbt", "build", lambda: plain(dbt_build(folder)))
        checks.append(Check(_SAMPLE_BUILD, **result))
    elif draft.migration.is_staged:
        checks.append(
            Check(_SAMPLE_BUILD, "not_run", "the package has no generated rows to build on")
        )
    return checks


def drafts_in(case: Case) -> list[PackageDraft]:
    further = _ASSETS.validate_python(case.facts.get(PACKAGE_TABLES, {}))
    assets = dict(sorted({**case.snapshot.assets, **further}.items()))
    project = ProjectFiles(**case.facts["project"]) if "project" in case.facts else None
    drafts = drafts_of(resolve_changes(case), replace(case.snapshot, assets=assets), project)
    given = case.facts.get("in_project", {})
    if "files" not in given:
        return drafts
    return [with_rename(drafts[0], ProjectFiles(given["files"]), carries=given["carry"])]
