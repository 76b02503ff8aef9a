"""The checks of a PostgreSQL table's scripts."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Final

from guards.builders.migration.draft import PackageDraft
from guards.core.dependents import VIEWS, Dependent
from guards.core.verdict import Check
from guards.core.words import counted, listed
from guards.jobs.change.proof.postgres.rehearsal import (
    AT_ONCE,
    CARRIED,
    IN_ORDER,
    Rehearsal,
    StoppedError,
)
from guards.jobs.change.proof.sabotage import SABOTAGE
from guards.jobs.change.proof.walkthrough import BUILDS, PARITY, ROLLBACK
from guards.probes import Probe, QueryError, count_where, failing
from guards.probes.sandbox import identifier
from guards.sql.postgres_values import is_lost

_SABOTAGE: Final = f"{SABOTAGE} in PostgreSQL"


def check_names(draft: PackageDraft) -> list[str]:
    if not draft.migration.is_staged:
        return [BUILDS, ROLLBACK]
    at_once = [AT_ONCE] if draft.route.stages and draft.route.stages.at_once else []
    return [*at_once, BUILDS, PARITY, CARRIED, IN_ORDER, ROLLBACK, _SABOTAGE]


def not_rehearsed(draft: PackageDraft, reason: str) -> list[Check]:
    return [Check(name, "not_run", reason) for name in check_names(draft)]


def rehearse(rehearsal: Rehearsal) -> list[Check]:
    """Raises QueryError if the engine falls short."""
    draft, faults, engine = rehearsal.draft, rehearsal.faults, rehearsal.executor.engine
    if not _values_survive(rehearsal):
        return not_rehearsed(draft, "no rows could be generated that fit both types")
    removed = _stand_in_for_owners(rehearsal)
    try:
        if draft.migration.is_staged:
            rehearsal.staged()
            if missed := [] if faults else list(rehearsal.misses()):
                faults[_SABOTAGE] = f"nothing caught {listed(missed)}"
        else:
            rehearsal.one_step()
        passes = _passes(rehearsal, removed)
    except StoppedError:
        passes = {}
    checks = []
    for name in check_names(draft):
        if name in faults:
            checks.append(Check(name, "fail", faults[name], engine))
        elif name in passes:
            checks.append(Check(name, "pass", passes[name], engine))
        else:
            checks.append(Check(name, "not_run", _why_not(rehearsal)))
    return checks


def _why_not(rehearsal: Rehearsal) -> str:
    if rehearsal.faults:
        return "another check of the scripts fails"
    return "with no key, the values do not return, and so NOT NULL cannot"


def _values_survive(rehearsal: Rehearsal) -> bool:
    migration, target = rehearsal.draft.migration, rehearsal.target
    if migration.operation != "retype":
        return True
    lost = is_lost(identifier(target.column.name), target.column.type, migration.new_type)
    try:
        return not failing(rehearsal.executor, {"lost": Probe(target.table, count_where(lost))})
    except QueryError as error:
        return error.cause != "values"  # Where there is no cast at all, the scripts must fail.


def _stand_in_for_owners(rehearsal: Rehearsal) -> list[str]:
    """Drop from the copy what a person must edit before the contract, and return its names."""
    draft, live = rehearsal.draft, rehearsal.draft.migration.live
    left = draft.left_to_owners
    if live and draft.migration.change.drops_table:
        left = [d for d in live.dependents if d.held and d.table != rehearsal.target.table]
    for each in left:
        with suppress(QueryError):  # It went with an earlier one, or the contract will name it.
            rehearsal.executor.execute(_removal(each, rehearsal.target.table))
    return [each.title for each in left]


def _removal(dependent: Dependent, table: str) -> str:
    name, kind = identifier(dependent.name), dependent.kind
    if kind in VIEWS:
        return f"DROP {kind} {dependent.table} CASCADE"
    if kind in ("trigger", "policy"):
        return f"DROP {kind} {name} ON {dependent.table}"
    if kind in ("foreign key", "key", "check", "table constraint"):
        return f"ALTER TABLE {dependent.table} DROP CONSTRAINT {name} CASCADE"
    if kind == "generated column":
        return f"ALTER TABLE {table} ALTER COLUMN {name} DROP EXPRESSION"
    word = kind.split()[0]
    return f"DROP {word} {dependent.identity.removeprefix(f'{kind} ')} CASCADE"


def _passes(rehearsal: Rehearsal, removed: Sequence[str]) -> dict[str, str]:
    migration = rehearsal.draft.migration
    without = f", without {listed(removed)}, which a person must see to" if removed else ""
    builds = f"the scripts ran as written on your schema with generated rows{without}"
    whole = "the rows, columns, defaults, indexes, constraints, triggers and views return"
    if not migration.is_staged:
        is_bare = migration.change.drops_table
        return {BUILDS: builds, ROLLBACK: "only the rows return" if is_bare else whole}
    rows = rehearsal.rows
    writers = "old and new writers worked between the stages"
    if rows.written < (2 if migration.new else 1):
        writers = "no writer was tried, for want of a row to spare"
    passes = {
        AT_ONCE: "it ran, and was undone",
        BUILDS: builds,
        PARITY: f"{counted(rows.count, 'row')} kept their values, and {writers}",
        CARRIED: "every default, index, constraint, trigger and view is there after the contract",
        IN_ORDER: "the contract and each rollback stop, and change nothing, when run out of turn",
        ROLLBACK: f"{whole}; the copy had no grants to compare",
    }
    if not migration.new:
        passes[CARRIED] = "only the column's own default, indexes and constraints go with it"
    if not (migration.new or migration.key):
        passes[ROLLBACK] = "the schema returns; with no key, the dropped values do not"
        if rehearsal.target.column.is_required:
            del passes[ROLLBACK]
    if not rehearsal.faults:
        passes[_SABOTAGE] = "caught a lost constraint and a lost row"
    return passes
