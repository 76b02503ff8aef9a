"""Breaks a package that passed, once for each check, to show that the check can fail."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Final

from guards.builders.migration.migration import Migration
from guards.builders.migration.sample.scripts import STAGED
from guards.core.verdict import Check
from guards.core.words import listed
from guards.jobs.change.proof.walkthrough import BUILDS, PARITY, ROLLBACK, Script, Walkthrough
from guards.probes import (
    Executor,
)
from guards.probes.sandbox import identifier

SABOTAGE: Final = "sabotage is caught"


def sabotage(
    executor: Executor, migration: Migration, script: Script, passed: Collection[str]
) -> Check:
    tried, missed = [], []
    for name, broken, catchers in _sabotages(migration, script):
        if catchers and catchers.issubset(passed):
            walkthrough = Walkthrough(executor, migration, broken)
            # In the warehouse there is only the delivered test, so that itself must see it.
            if migration.new and catchers == {PARITY}:
                is_caught = walkthrough.parity_test_fails()
            else:
                is_caught = catchers.issubset(walkthrough.run())
            tried.append(name)
            if not is_caught:
                missed.append(name)
    if missed:
        return Check(SABOTAGE, "fail", f"nothing caught {listed(missed, 4)}")
    if not tried:
        return Check(SABOTAGE, "not_run", "no other check was run")
    return Check(SABOTAGE, "pass", f"caught {listed(tried, 4)}")


def _sabotages(migration: Migration, script: Script) -> Iterator[tuple[str, Script, set[str]]]:
    alone = replace(script, readers=())
    loss = f"DELETE FROM {STAGED} WHERE rowid = 0"
    if migration.new:
        new = identifier(migration.new)
        first = f"SELECT min(rowid) FROM {STAGED} WHERE {new} IS NOT NULL"
        loss = f"UPDATE {STAGED} SET {new} = NULL WHERE rowid = ({first})"
    yield "a lost value", replace(alone, expand=[*script.expand, loss]), {PARITY}
    yield "a contract that drops nothing", replace(alone, contract=()), {BUILDS}
    idle = replace(alone, undo_contract=(), undo_expand=())
    yield "a rollback that does nothing", idle, {ROLLBACK}
    short = [replace(each, sql=f"FROM ({each.sql}) OFFSET 1") for each in script.readers]
    yield "a consumer that loses a row", replace(script, readers=short), {r.check for r in short}
