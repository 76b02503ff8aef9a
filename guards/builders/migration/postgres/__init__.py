"""The scripts that change a PostgreSQL table while it is in use.

Takes a `Migration`, with or without the database's own account of the table. Gives its `Stages`.
Every script checks, when it runs, which stage the table is in and what depends on the column. It
stops before it would lose something, and after any failure it can be run again.

A rename or a retype adds a copy of the column, which triggers keep in step. A renamed column is
never rebuilt: the contract drops the copy and gives the original the new name. A retyped column is
replaced by its copy, which by then has twins of its indexes and constraints.
"""

from guards.builders.migration.migration import Migration
from guards.builders.migration.postgres.drop import drop_stages
from guards.builders.migration.postgres.one_step import one_step_stages
from guards.builders.migration.postgres.rename import rename_stages
from guards.builders.migration.postgres.retype import retype_stages
from guards.builders.migration.postgres.target import Target
from guards.builders.migration.scripts import NoScriptError, Stages


def postgres_stages(migration: Migration) -> Stages:
    """Raises NoScriptError if a person must make the change."""
    target = Target(migration)
    if migration.is_staged:
        _require_ordinary(target)
    if not migration.is_staged:
        return one_step_stages(target)
    builders = {"drop": drop_stages, "rename": rename_stages, "retype": retype_stages}
    return builders[migration.operation](target)


def _require_ordinary(target: Target) -> None:
    live, column = target.migration.live, target.column
    if column.is_inherited:
        raise NoScriptError("the column is inherited, so it changes in the parent table")
    if column.is_generated:
        raise NoScriptError("the column is generated, and no trigger can write it")
    if live and live.has_heirs:
        raise NoScriptError("other tables inherit the column, and would not inherit its triggers")
