"""A change set's tables and columns, found in the catalog."""

import re
from collections.abc import Iterator, Sequence
from typing import Final

from agent_graph.planner.names import Names
from agent_graph.planner.tables import LogicalTable
from guards.core.changes import Change
from guards.core.errors import InputError
from guards.core.urns import entity_type, platform_of
from guards.jobs.change.step import ChangeStep
from guards.sql.ddl import Script, read_script
from guards.sql.dialects import dialect_of
from guards.sql.scripts import statements_of

MAX_CHANGES: Final = 500
# The type parser passes over these, and a new constraint must not pass as a mere widening.
_MORE_THAN_A_TYPE: Final = re.compile(r";|--|/\*|\bnot\s+null\s*$", re.IGNORECASE)


def grounded_changes(step: ChangeStep, names: Names) -> ChangeStep:
    if step.script is None:
        changes = tuple(_parted(each, names) for each in step.change_set)
        columns = {each.dataset: each.column or "" for each in changes}
        tables = {n: names.one_of(n, names.tables(n), column) for n, column in columns.items()}
        return ChangeStep.stating(tuple(_spelt(changes, tables, names)))
    statements = list(statements_of(step.script))
    named = [name for each in statements if each.kind != "create" for name in each.tables]
    tables = _in_one_database(list(dict.fromkeys(named)), names)
    script = read_script(statements, step.path or "the script", lambda n: _dialect(tables.get(n)))
    changes = tuple(_known(script, tables))
    if step.path is None:
        changes = tuple(each.model_copy(update={"path": None, "line": None}) for each in changes)
    if not (changes or script.gaps):
        raise InputError(f"`{script.path}` changes no column and no table: give a script with DDL")
    placed = ChangeStep.stating(tuple(_spelt(changes, tables, names)))
    return placed.model_copy(update={"unread": tuple(script.gaps)})


def _parted(change: Change, names: Names) -> Change:
    """`orders.coupon`, where no table has that name, is a column of `orders`."""
    table, _, column = change.dataset.rpartition(".")
    if change.column or not table or entity_type(table) or names.fitting(change.dataset):
        return change
    is_a_column = bool(names.fitting(table))
    return change.model_copy(update={"dataset": table, "column": column}) if is_a_column else change


def _in_one_database(named: Sequence[str], names: Names) -> dict[str, LogicalTable]:
    """A script runs in one database, so the tables that are certain say which."""
    if len(named) > MAX_CHANGES:
        raise InputError(f"the script names over {MAX_CHANGES:,} tables: split it")
    fitting = {name: _in_a_database(name, names) for name in named}
    tables: dict[str, LogicalTable] = {}
    for name in sorted(filter(fitting.get, fitting), key=lambda name: len(fitting[name])):
        platforms = {platform_of(table.urn) for table in tables.values()}
        there = [table for table in fitting[name] if platform_of(table.urn) in platforms]
        tables[name] = names.one_of(name, there or fitting[name])
    return tables


def _in_a_database(name: str, names: Names) -> list[LogicalTable]:
    """A script may name the database where a catalog does not. No DDL alters a file or a chart."""
    tables = names.fitting(name)
    if not tables and name.count(".") == 2:
        shorter = name.partition(".")[2]
        tables = [table for table in names.fitting(shorter) if f",{shorter}," in table.urn.lower()]
    return [table for table in tables if _dialect(table)] or tables


def _dialect(table: LogicalTable | None) -> str:
    return dialect_of(*(member.platform for member in table.members)) if table else ""


def _known(script: Script, tables: dict[str, LogicalTable]) -> Iterator[Change]:
    """A change that cannot be placed is a gap, so that the rest is still judged."""
    for statement in (each for each in script.replaced if each.tables[0] in tables):
        script.add_gap(statement.line, f"`{statement.tables[0]}` is made anew: compare its columns")
    new = {(each.dataset, (each.to or "").lower()) for each in script.changes}
    new |= {(c.dataset, (c.column or "").lower()) for c in script.changes if c.operation == "add"}
    for change in script.changes:
        table, column = tables.get(change.dataset), change.column
        if table is None:
            script.add_gap(change.line, f"the catalog has no table `{change.dataset}`")
        elif (
            column
            and (change.dataset, column.lower()) not in new
            and not any(m.column(column) for m in table.members)
        ):
            script.add_gap(
                change.line, f"the catalog has no column `{column}` in `{change.dataset}`"
            )
        else:
            yield change


def _spelt(
    changes: Sequence[Change], tables: dict[str, LogicalTable], names: Names
) -> Iterator[Change]:
    """A column that the set itself adds or renames is not looked up."""
    if len(changes) > MAX_CHANGES:
        raise InputError(f"that is over {MAX_CHANGES:,} changes: judge fewer at a time")
    made: set[tuple[str, str]] = set()
    for change in changes:
        table, column = tables[change.dataset], change.column
        if change.operation == "retype" and _MORE_THAN_A_TYPE.search(change.to or ""):
            raise InputError(f"`{change.to}` is more than a type: give it alone, as `VARCHAR(80)`")
        if column and change.operation != "add" and (table.urn, column.lower()) not in made:
            column = names.column(table, column)
        if column and change.operation in ("add", "rename"):
            made.add(
                (table.urn, (column if change.operation == "add" else change.to or "").lower())
            )
        yield change.model_copy(update={"dataset": table.urn, "column": column})
