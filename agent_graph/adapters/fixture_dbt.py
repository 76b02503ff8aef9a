"""Builds a copy of the user's dbt project on written fixtures, in a scratch DuckDB."""

import glob
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Final

import orjson

from agent_graph.adapters.dbt import TIMEOUT_SECONDS, complaint, copy_project, has_dbt, run_dbt
from agent_graph.executors.duckdb_executor import open_duckdb_file
from guards.builders.fixtures import Specification
from guards.builders.fixtures.specification import FixtureTable
from guards.core.urns import name_of
from guards.core.verdict import Check
from guards.core.words import counted, listed, single_line
from guards.dbt.manifest import project_of
from guards.dbt.project import Model, Project, descendants
from guards.jobs.fixtures.proof.engines import emptiness
from guards.probes import QueryError
from guards.probes.sandbox import identifier, literal

_NAME: Final = "the project's dbt build"
_ENGINE: Final = "your dbt project, in DuckDB"


def build_with_dbt(specification: Specification, folder: Path, project: Path) -> list[Check]:
    if not has_dbt():
        return [Check(_NAME, "not_run", "dbt is not installed: install `datahub-warrant[dbt]`")]
    with TemporaryDirectory() as scratch:
        home = Path(scratch).resolve()
        copy_project(project, home / "project")
        try:
            check = _build(specification, folder.resolve(), home)
        except subprocess.TimeoutExpired:
            return [Check(_NAME, "not_run", f"dbt did not finish in {TIMEOUT_SECONDS} seconds")]
        except QueryError as error:
            check = Check(_NAME, "not_run", f"its sources cannot be made in DuckDB: {error}")
    detail = single_line(check.detail.replace(str(home), ""))
    return [Check(_NAME, check.state, detail, check.engine)]


def _build(specification: Specification, folder: Path, home: Path) -> Check:
    copy, store = home / "project", home / "scratch.duckdb"
    parsed = run_dbt(copy, store, ["parse"], TIMEOUT_SECONDS)
    if parsed.returncode:
        return Check(_NAME, "not_run", f"dbt cannot read the project: {complaint(parsed, home)}")
    manifest = orjson.loads((home / "target" / "manifest.json").read_bytes())
    project = project_of(manifest)
    given = _given(project, specification)
    lacking = [id for id, model in project.items() if model.kind == "source" and id not in given]
    unbuilt = descendants(lacking, project)
    models = [project[id] for id in sorted(descendants(given, project) - unbuilt - given.keys())]
    if not models:
        detail = "no model reads only these tables: name its other sources too"
        return Check(_NAME, "not_run", detail)
    # DuckDB names a database after its file, and a source may name its database.
    named = {manifest["sources"][id]["database"] for id in given if id in manifest["sources"]}
    if len(named) == 1 and (database := named.pop()).isidentifier():
        store = home / f"{database}.duckdb"
    _place(project, given, folder, copy, store)
    # Unit tests bring their own rows. A test of a model that is not built cannot run.
    options = ("--exclude-resource-type", "unit_test", "--indirect-selection", "cautious")
    selected = ("--select", *(f"+{model.name}" for model in models))
    built = run_dbt(copy, store, ["build", *options, *selected], TIMEOUT_SECONDS)
    path = home / "target" / "run_results.json"
    results = orjson.loads(path.read_bytes())["results"] if path.is_file() else []
    if faulty := _faults(results, built, home):
        return faulty
    relations = {
        model.name: f"{identifier(model.schema)}.{identifier(model.table)}"
        for model in models
        if not model.ephemeral
    }
    with open_duckdb_file(store) as executor:
        empty = emptiness(executor, relations, "model")
    tests = sum(result["status"] == "pass" for result in results)
    detail = f"{counted(tests, 'data test')} passed; {empty}"
    if left := sorted(project[id].name for id in unbuilt & descendants(given, project)):
        detail += f"; not built, for want of other sources: {listed(left)}"
    return Check(_NAME, "pass", detail, _ENGINE)


def _given(project: Project, specification: Specification) -> dict[str, FixtureTable]:
    """Return the table for each source and seed. Of several with its name, the schema decides."""

    def names(table: FixtureTable) -> list[list[str]]:
        return [name_of(urn).lower().split(".") for urn in (table.urn, *table.siblings)]

    def table_for(model: Model) -> FixtureTable | None:
        for ending in ([model.schema.lower(), model.table.lower()], [model.table.lower()]):
            tables = specification.tables.values()
            found = [t for t in tables if any(n[-len(ending) :] == ending for n in names(t))]
            if len(found) == 1:
                return found[0]
        return None

    inputs = (model for model in project.values() if model.kind in ("source", "seed"))
    return {model.id: table for model in inputs if (table := table_for(model))}


def _place(
    project: Project, given: Mapping[str, FixtureTable], folder: Path, copy: Path, store: Path
) -> None:
    with open_duckdb_file(store, [str(folder), glob.escape(str(folder))]) as executor:
        for id, table in given.items():
            model = project[id]
            if model.kind == "source":
                rows = literal(glob.escape(str(folder / f"{table.name}.parquet")))
                schema = identifier(model.schema)
                executor.execute(
                    f"CREATE SCHEMA IF NOT EXISTS {schema};"
                    f"CREATE OR REPLACE TABLE {schema}.{identifier(model.table)} AS "
                    f"FROM read_parquet({rows}, hive_partitioning = false)"
                )
            elif (seed := (copy / model.path).resolve()).is_relative_to(copy) and seed.is_file():
                shutil.copyfile(folder / f"{table.name}.csv", seed)


def _faults(
    results: list[dict[str, Any]], built: subprocess.CompletedProcess[str], home: Path
) -> Check | None:
    """A model in another dialect says nothing of the rows. A test or a cast that fails does."""
    failed = [each for each in results if each["status"] in ("fail", "error")]
    of_rows = [f for f in failed if f["status"] == "fail" or "Conversion Error" in f["message"]]
    if not (failed or built.returncode):
        return None
    names = [f"`{each['unique_id'].split('.')[2]}`" for each in of_rows or failed]
    why = (of_rows or failed)[0]["message"][:300] if failed else complaint(built, home)
    if of_rows:
        detail = f"{listed(names)} failed ({why}): give the columns a rule in the settings"
        return Check(_NAME, "fail", detail, _ENGINE)
    return Check(
        _NAME, "not_run", f"{listed(names) if names else 'it'} cannot be built in DuckDB: {why}"
    )
