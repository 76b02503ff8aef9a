"""Writes fixtures to a folder, and rereads them for the guards to check."""

import glob
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Final

from agent_graph.adapters.output import file_sha256
from agent_graph.executors.duckdb_executor import DuckDbExecutor
from guards.builders.fixtures import Specification, rows_sql
from guards.builders.fixtures.generation.tables import csv_cells
from guards.builders.fixtures.outputs.dbt_project import (
    MOST_UNIT_TEST_ROWS,
    project_files,
    seed_columns,
)
from guards.builders.fixtures.outputs.load_script import Lines, load_scripts
from guards.builders.fixtures.outputs.python_module import MODULE_NAME, module_text
from guards.builders.fixtures.specification import FixtureTable
from guards.core.errors import InputError
from guards.core.verdict import Check
from guards.core.words import counted, listed
from guards.jobs.fixtures.judge import has_dbt_project
from guards.jobs.fixtures.proof.checks import Reread, prove_rows
from guards.probes import Executor, QueryError
from guards.probes.sandbox import literal, open_sandbox

Files = dict[str, tuple[str, ...]]
"""Each relative path, with the URNs of the datasets behind it."""

_MEMORY_MIB: Final = 160
_CSV_BUFFER: Final = 4 * 2**20  # The default holds 32 MiB for each file in a join.
_POSITION: Final = '" position"'  # No column's name starts with a space.
_CSV: Final = "HEADER, DELIMITER ',', QUOTE '\"', ESCAPE '\"'"


def write_fixtures(specification: Specification, folder: Path) -> Files:
    files = write_rows(specification, folder)
    files |= _write_load_scripts(specification, folder)
    texts = {MODULE_NAME: module_text(specification)}
    if has_dbt_project(specification):
        texts |= {f"dbt/{path}": text for path, text in project_files(specification).items()}
        places = ["seeds"]
        if all(table.rows <= MOST_UNIT_TEST_ROWS for table in specification.tables.values()):
            places.append("tests/fixtures")
        for table in specification.tables.values():
            for place in places:
                path = f"dbt/{place}/{table.name}.csv"
                _copy_for_dbt(table, folder / f"{table.name}.csv", folder / path)
                files[path] = files[f"{table.name}.csv"]
    for path, text in texts.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(text.encode())
        files[path] = tuple(specification.tables)
    return files


def write_rows(specification: Specification, folder: Path) -> Files:
    files: Files = {}
    with _opened(folder) as executor:
        for table in specification.tables.values():
            parquet, csv = (folder.resolve() / f"{table.name}.{e}" for e in ("parquet", "csv"))
            cells = csv_cells(specification, table)
            # Reading the Parquet file back costs less than making the rows a second time.
            executor.execute(
                f"COPY ({rows_sql(specification, table)}) TO {literal(str(parquet))} "
                "(FORMAT parquet, COMPRESSION zstd);"
                f"COPY (SELECT {cells} FROM {_read_parquet(parquet)}) "
                f"TO {literal(str(csv))} (FORMAT csv, {_CSV})"
            )
            files[csv.name] = files[parquet.name] = (table.urn, *table.siblings)
    return files


def _write_load_scripts(specification: Specification, folder: Path) -> Files:
    scripts = load_scripts(specification, _POSITION)
    lines = folder.resolve() / "lines.tmp"
    with _opened(folder) as executor:
        for path, parts in scripts.items():
            (folder / path).parent.mkdir(exist_ok=True)
            with (folder / path).open("wb") as script:
                for part in parts:
                    if isinstance(part, Lines):
                        _write_lines(executor, part, lines)
                        with lines.open("rb") as written:
                            shutil.copyfileobj(written, script)
                        lines.unlink()
                    else:
                        script.write(f"{part}\n".encode())
    return dict.fromkeys(scripts, tuple(specification.tables))


def _write_lines(executor: Executor, part: Lines, path: Path) -> None:
    rows = _read_parquet(path.with_name(f"{part.table.name}.parquet"))
    numbered = f"SELECT *, row_number() OVER () - 1 AS {_POSITION} FROM {rows}"
    executor.execute(
        f"COPY (SELECT {part.line} FROM ({numbered})) TO {literal(str(path))} "
        "(FORMAT csv, HEADER false, QUOTE '', ESCAPE '')"
    )


def check_rows(specification: Specification, folder: Path) -> list[Check]:
    files = {
        urn: Reread(
            _read_csv(folder.resolve() / f"{table.name}.csv", table),
            _read_parquet(folder.resolve() / f"{table.name}.parquet"),
        )
        for urn, table in specification.tables.items()
    }
    try:
        with _opened(folder) as executor:
            return prove_rows(executor, specification, files)
    except QueryError as error:  # Rows that were not checked are not written.
        return [Check("the files can be read", "fail", str(error))]


def check_rebuild(specification: Specification, folder: Path) -> Check:
    with TemporaryDirectory(dir=folder.parent) as scratch:
        paths = sorted(write_fixtures(specification, Path(scratch)))
        differing = [p for p in paths if file_sha256(Path(scratch, p)) != file_sha256(folder / p)]
    if differing:
        return Check("rebuild", "fail", f"a second build differs in {listed(differing)}")
    return Check("rebuild", "pass", f"{counted(len(paths), 'file')}, byte for byte")


@contextmanager
def _opened(folder: Path) -> Iterator[Executor]:
    folders = [str(folder.resolve()), glob.escape(str(folder.resolve()))]
    with (
        TemporaryDirectory(dir=folder.parent) as spill,
        open_sandbox(memory_mib=_MEMORY_MIB, folders=folders, spill=spill) as connection,
    ):
        try:
            yield DuckDbExecutor(connection)
        except QueryError as error:
            if error.cause not in ("storage", "memory"):
                raise
            raise InputError(f"cannot build the fixtures ({error}): ask for fewer rows") from None


def _read_parquet(path: Path) -> str:
    return f"read_parquet({literal(glob.escape(str(path)))}, hive_partitioning = false)"


def _read_csv(path: Path, table: FixtureTable) -> str:
    columns = ", ".join(f"{literal(name)}: 'VARCHAR'" for name in table.fields)
    return (
        f"read_csv({literal(glob.escape(str(path)))}, columns = {{{columns}}}, header = true, "
        "auto_detect = false, delim = ',', quote = '\"', escape = '\"', "
        f"allow_quoted_nulls = false, hive_partitioning = false, buffer_size = {_CSV_BUFFER})"
    )


def _copy_for_dbt(table: FixtureTable, source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with source.open("rb") as rows, target.open("wb") as copy:
        rows.readline()
        copy.write(",".join(seed_columns(table).values()).encode() + b"\n")
        shutil.copyfileobj(rows, copy)
