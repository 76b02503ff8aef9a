"""Builds a copy of the user's dbt project after each patch, on fixtures, in a scratch DuckDB."""

import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Final

import orjson

from agent_graph.adapters.dbt import TIMEOUT_SECONDS, complaint, copy_project, has_dbt, run_dbt
from agent_graph.adapters.dbt_compile import render_models
from agent_graph.adapters.dbt_project import apply_patch, read_everything
from agent_graph.executors.duckdb_executor import open_duckdb_file
from guards.builders.fixtures import rows_sql
from guards.builders.fixtures.project_sources import source_fixtures
from guards.builders.rename import table_called
from guards.core.verdict import Check
from guards.core.words import counted, listed, single_line
from guards.dbt.files import PACKAGE_LISTS, ProjectFiles
from guards.dbt.manifest import project_of
from guards.dbt.project import Model, ancestors, descendants
from guards.dbt.shapes import Columns
from guards.probes import QueryError
from guards.probes.sandbox import identifier
from guards.sql.dialects import dialect_of

_ENGINE: Final = "your dbt project, in DuckDB, on made-up sources"
_ROWS: Final = 50
_FROM_FILES: Final = re.compile(r"\bexternal_location(?=\s*:)")
_FAILED: Final = ("fail", "error")
Results = Mapping[str, dict[str, Any]]


@dataclass(frozen=True, slots=True)
class Patch:
    file: Path
    columns: str = "*"
    """For a change to a source, its select list by the time that this patch is applied."""


class NotRunError(Exception):
    """The project cannot be built here, whatever the patches do."""


def build_after_patches(
    folder: Path, patches: Sequence[Patch], call: Sequence[str], stored: Columns, platform: str
) -> list[Check]:
    """`call` is the `ref` or `source` of the table that changes. `stored` is by id or by name."""
    texts = read_everything(folder)
    project = ProjectFiles(texts).name
    names = [f"dbt build of {project} after {each.file.name}" for each in patches]
    found: list[Check] = []
    reason = "dbt is not installed: install `datahub-warrant[dbt]`"
    with TemporaryDirectory() as scratch:
        try:
            if has_dbt():
                copy = _Copy(Path(scratch).resolve(), folder, texts)
                copy.fill(call, stored, platform)
                found += copy.builds(patches)
        except subprocess.TimeoutExpired:
            reason = f"dbt did not finish in {TIMEOUT_SECONDS} seconds"
        except (NotRunError, QueryError) as error:
            reason = str(error)
    found += [Check("", "not_run", reason)] * (len(names) - len(found))
    return [replace(check, name=name) for check, name in zip(found, names, strict=True)]


class _Copy:
    def __init__(self, home: Path, folder: Path, texts: Mapping[str, str]) -> None:
        self._home, self._folder, self._texts = home, folder, texts
        self._store = home / "scratch.duckdb"
        self._selected = ""
        self._source: tuple[str, str] | None = None
        """If a source changes: its name, and the query of its rows."""

    def fill(self, call: Sequence[str], stored: Columns, platform: str) -> None:
        parsed = run_dbt(self._project(()), self._store, ["parse"], TIMEOUT_SECONDS)
        if parsed.returncode:
            raise NotRunError(f"dbt cannot read the project: {complaint(parsed, self._home)}")
        manifest = orjson.loads((self._home / "target" / "manifest.json").read_bytes())
        project = dict(project_of(manifest))
        if not (table := table_called(project, call)):
            raise NotRunError("the table is no model or source of the project")
        stored = {
            id: stored.get(id) or stored.get(m.table.lower(), {})
            for id, m in project.items()
            if not m.is_query
        }
        ids, packages = descendants([table.id], project), self._folder / "dbt_packages"
        needed, dialect = ancestors(ids, project), dialect_of(platform)
        project |= render_models(project, needed, self._texts, packages, stored, dialect).models
        fixtures = source_fixtures(project, {}, ids, stored, platform, _ROWS)
        for refusal in fixtures.specification.refusals:
            raise NotRunError(f"no rows could be made up: {refusal.message}")
        sources = {id: each for id, each in fixtures.tables.items() if id in manifest["sources"]}
        # DuckDB names a database after its file, and a source may name its database.
        named = {manifest["sources"][id]["database"] for id in sources}
        if len(named) == 1 and (database := named.pop()).isidentifier():
            self._store = self._home / f"{database}.duckdb"
        for id, each in sources.items():
            rows = rows_sql(fixtures.specification, each)
            self._execute(f"CREATE SCHEMA IF NOT EXISTS {identifier(project[id].schema)}")
            self._execute(f"CREATE OR REPLACE TABLE {_quoted(project[id])} AS {rows}")
            self._source = (_quoted(table), rows) if id == table.id else self._source
        own = f"source:{'.'.join(call[1:])}" if table.kind == "source" else table.name
        self._selected = f"@{own}"

    def builds(self, patches: Sequence[Patch]) -> Iterator[Check]:
        """What fails without any patch says nothing of them, and is left out."""
        left: list[str] | None = None
        for count in range(1, len(patches) + 1):
            results = self._build(patches[:count], left or ())
            if left is None and _failures(results) and (left := self._failing_anyway()):
                results = self._build(patches[:count], left)
            yield _check(results, left or ())

    def _failing_anyway(self) -> list[str]:
        left: list[str] = []
        while failed := _failures(results := self._build((), left)):
            for id in failed:
                if not id.startswith(("test.", "unit_test.")) or _name(id) in left:
                    why = _message(results[id])
                    raise NotRunError(f"even unpatched, `{_name(id)}` fails in DuckDB: {why}")
            left += map(_name, failed)
        return left

    def _build(self, patches: Sequence[Patch], left: Sequence[str]) -> Results:
        if self._source:
            (name, rows), columns = self._source, patches[-1].columns if patches else "*"
            self._execute(f"CREATE OR REPLACE TABLE {name} AS SELECT {columns} FROM ({rows})")
        path = self._home / "target" / "run_results.json"
        path.unlink(missing_ok=True)
        # A test of a model that is not built cannot run.
        options = ["--full-refresh", "--indirect-selection", "cautious", "--select", self._selected]
        options += ["--exclude", *left] if left else []
        built = run_dbt(self._project(patches), self._store, ["build", *options], TIMEOUT_SECONDS)
        if not path.is_file():
            return {
                "project.own.project": {"status": "error", "message": complaint(built, self._home)}
            }
        return {each["unique_id"]: each for each in orjson.loads(path.read_bytes())["results"]}

    def _project(self, patches: Sequence[Patch]) -> Path:
        copy = self._home / "project"
        shutil.rmtree(copy, ignore_errors=True)
        copy_project(self._folder, copy)
        for name in PACKAGE_LISTS:  # dbt insists even on a package that nothing uses.
            (copy / name).unlink(missing_ok=True)
        for patch in patches:
            apply_patch(copy, patch.file)
        # A source that DuckDB would read from files is read from its fixture.
        for path in (copy / name for name, text in self._texts.items() if _FROM_FILES.search(text)):
            path.write_bytes(
                _FROM_FILES.sub("unused_location", path.read_bytes().decode()).encode()
            )
        return copy

    def _execute(self, sql: str) -> None:
        with open_duckdb_file(self._store) as executor:
            executor.execute(sql)


def _check(results: Results, left: Sequence[str]) -> Check:
    if failed := _failures(results):
        names = listed([f"`{_name(id)}`" for id in failed])
        return Check("", "fail", f"{names} failed: {_message(results[failed[0]])}", _ENGINE)
    models = sum(id.startswith(("model.", "snapshot.")) for id in results)
    tests = sum(id.startswith(("test.", "unit_test.")) for id in results)
    if not (models or tests):
        return Check("", "not_run", "dbt built nothing")
    detail = f"{counted(models, 'model')} built and {counted(tests, 'test')} passed"
    if left:
        detail += f"; left out, since they fail without the patch too: {listed(left)}"
    return Check("", "pass", detail, _ENGINE)


def _failures(results: Results) -> list[str]:
    return sorted(id for id, each in results.items() if each["status"] in _FAILED)


def _message(result: Mapping[str, Any]) -> str:
    return single_line(result["message"] or "")[:300]


def _name(id: str) -> str:
    parts = id.split(".")
    return parts[3] if parts[0] == "unit_test" else parts[2]


def _quoted(source: Model) -> str:
    return f"{identifier(source.schema)}.{identifier(source.table)}"
