"""The checks of a change that is one script: an added or a required column, or a dropped table."""

from collections.abc import Iterator, Mapping

from guards.builders.migration.draft import PackageDraft
from guards.builders.migration.migration import Migration
from guards.builders.migration.sample.scripts import BACKUP, STAGED, translate_script
from guards.builders.migration.sample.tables import create_sample
from guards.core.verdict import Check
from guards.core.words import counted
from guards.jobs.change.proof.walkthrough import BUILDS, ORIGINAL, ROLLBACK, UNSEEN
from guards.probes import Executor, QueryError, check_of, count_rows, diff_rows
from guards.probes.sandbox import identifier


def prove_one_step(
    executor: Executor, draft: PackageDraft, files: Mapping[str, str]
) -> list[Check]:
    """Raises NoSampleError, UnresolvedSqlError or QueryError if it cannot be tried."""
    migration = draft.migration
    rows = create_sample(executor, migration, []).names[migration.urn]
    if migration.operation == "require":
        rows += f" WHERE {identifier(migration.old)} IS NOT NULL"
    executor.execute(
        f"DROP TABLE IF EXISTS {BACKUP}; CREATE OR REPLACE TABLE {ORIGINAL} AS FROM {rows};"
        f"CREATE OR REPLACE TABLE {STAGED} AS FROM {rows}"
    )
    ran = f"the script ran on {counted(count_rows(executor, ORIGINAL), 'generated row')}"
    if migration.operation == "require":
        ran += " with no NULL; whether the real ones have any is not known"
    builds = check_of(executor, BUILDS, _faults(executor, migration, files[draft.expand_path]), ran)
    if builds.state != "pass":
        return [builds]
    faults = _rollback_faults(executor, migration, files[draft.undo_path])
    restored = f"the columns, their types and their values return; {UNSEEN}"
    return [builds, check_of(executor, ROLLBACK, faults, restored)]


def _faults(executor: Executor, migration: Migration, script: str) -> Iterator[str]:
    if problem := _problem_running(executor, migration, script):
        yield problem
    elif migration.change.drops_table:
        if _exists(executor, STAGED):
            yield "the table is still there"
    else:
        nullable = {column.name.lower(): column.nullable for column in executor.describe(STAGED)}
        if migration.old.lower() not in nullable:
            yield f"the table has no column {migration.old}"
        elif migration.operation == "require" and nullable[migration.old.lower()]:
            yield f"{migration.old} still takes NULL"
        yield from _changed_rows(executor)


def _rollback_faults(executor: Executor, migration: Migration, script: str) -> Iterator[str]:
    if problem := _problem_running(executor, migration, script):
        yield problem
    elif not _exists(executor, STAGED):
        yield "the table does not return"
    elif executor.describe(STAGED) != executor.describe(ORIGINAL):
        yield "after the rollback, the schema differs"
    else:
        yield from _changed_rows(executor)


def _problem_running(executor: Executor, migration: Migration, script: str) -> str:
    try:
        for statement in translate_script(script, migration):
            executor.execute(statement)
    except QueryError as error:
        if not error.is_of_sql:
            raise
        return f"the script fails: {error}"
    return ""


def _changed_rows(executor: Executor) -> Iterator[str]:
    columns = [column.name for column in executor.describe(ORIGINAL)]
    if differing := diff_rows(executor, ORIGINAL, STAGED, columns).differing:
        yield f"the table differs in {counted(differing, 'row')}"


def _exists(executor: Executor, table: str) -> bool:
    return bool(count_rows(executor, f"information_schema.tables WHERE table_name = '{table}'"))
