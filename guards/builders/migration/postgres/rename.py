"""A rename. The original column keeps all that depends on it, and gets the new name at the end."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Final

from guards.builders.migration.postgres.blocks import IS_VIEW, views_down, views_up
from guards.builders.migration.postgres.column_copy import IS_OWN, ColumnCopy
from guards.builders.migration.postgres.rebuilt import (
    INDEXED,
    create_trigger,
    drop_trigger,
    twin_of,
)
from guards.builders.migration.postgres.script import lock, name, script, transaction
from guards.builders.migration.postgres.target import REBUILD, Target, declaration
from guards.builders.migration.scripts import Stages
from guards.core.dependents import Dependent, LiveColumn
from guards.jobs.change.queries import is_safe_at_once
from guards.probes.sandbox import literal
from guards.sql.spelling import in_comment

_SET_ASIDE: Final = "warrant_column_set_aside"


def rename_stages(target: Target) -> Stages:
    old, new = target.column.name, target.migration.new
    said, said_new = target.said, in_comment(new)
    forward, backward = _copy(target, old, new), _copy(target, new, old)
    triggers = [each for each in target.routines if each.kind == "trigger"]
    contract = transaction(
        lock([target.table]),
        forward.require_whole(),
        target.require_no_routine(old, [*target.cleared_functions, *triggers]),
        target.require_no_other_dependent(
            new, ["its default"], f"Move them to {old}", apart_from=f"{IS_OWN} OR {IS_VIEW}"
        ),
        forward.stop_sync(),
        *map(drop_trigger, triggers),
        *(create_trigger(_with_argument(each, old, new)) for each in triggers),
        _rename(target, new, _SET_ASIDE),
        _rename(target, old, new),
        views_down(target, _SET_ASIDE, then_named=new),
        target.alter(f"DROP COLUMN {_SET_ASIDE}"),
        views_up(),
    )
    swap = transaction(
        lock([target.table]),
        backward.stop_sync(),
        _rename(target, old, _SET_ASIDE),
        _rename(target, new, old),
        _rename(target, _SET_ASIDE, new),
        forward.start_sync(),
        *map(drop_trigger, triggers),
        *map(create_trigger, triggers),
    )
    stages = Stages(
        expand=script(
            f"Expand: add {said_new} as a copy of {said}. From then on, either may be read and "
            "written.",
            *forward.expand(_require_source(forward)),
        ),
        contract=script(
            f"Contract: drop the copy, and give {said} itself the name {said_new}. Run this only "
            f"when nothing but views uses the name {said} any more.",
            contract,
        ),
        undo_contract=script(
            f"Undo the contract stage: the column is {said} again, and {said_new} its copy.",
            *backward.expand(_require_source(backward)),
            swap,
        ),
        undo_expand=script(
            f"Undo the expand stage: drop the copy {said_new}, once nothing uses it.",
            *forward.removal(target.require_no_routine(new, _naming(target, new))),
        ),
        blockers=tuple(each for each in target.routines if each.kind == "function"),
        cautions=tuple(_cautions(target)),
    )
    return _with_one_statement(stages, target)


def _copy(target: Target, source: str, copy: str) -> ColumnCopy:
    """The copy gets the indexes, so that its readers are as quick as the original's."""
    column = target.column
    indexes = (each for each in target.dependents(*INDEXED) if not each.obstacle)
    twins = [twin_of(each, target, column.name, copy) for each in indexes]
    return ColumnCopy(
        target, replace(column, name=source), LiveColumn(copy, column.type, column.collation), twins
    )


def _require_source(copy: ColumnCopy) -> str:
    source = copy.source
    message = f"There is no column {source.name} {source.type}. Out of order? If not: {REBUILD}"
    return copy.target.require_type(source.name, declaration(source), message)


def _rename(target: Target, old: str, new: str) -> str:
    return target.alter(f"RENAME COLUMN {name(old)} TO {name(new)}")


def _with_argument(trigger: Dependent, old: str, new: str) -> Dependent:
    start, execute, call = trigger.definition.rpartition(" EXECUTE FUNCTION ")
    return replace(trigger, definition=start + execute + call.replace(literal(old), literal(new)))


def _naming(target: Target, new: str) -> list[Dependent]:
    """A function that has the new name in it today means something else by it."""
    return [each for each in target.functions if new.lower() in each.definition.lower()]


def _cautions(target: Target) -> Iterator[str]:
    old, new = target.column.name, target.migration.new
    if target.dependents("default"):
        yield f"Until the contract, inserting an explicit NULL into {new} gives {old}'s default."
    for each in target.dependents("trigger"):
        yield (
            f"Until the contract, {each.title} may not fire for an update that names only {new}: "
            f"check whether it says UPDATE OF {old}."
        )


def _with_one_statement(stages: Stages, target: Target) -> Stages:
    migration, old = target.migration, target.column.name
    if not is_safe_at_once(migration.change) or target.routines:
        return stages
    said, said_new = target.said, in_comment(migration.new)
    renaming = transaction(
        lock([target.table]),
        target.require_no_routine(old, target.cleared_functions),
        _rename(target, old, migration.new),
    )
    back = transaction(lock([target.table]), _rename(target, migration.new, old))
    return replace(
        stages,
        at_once=script(f"Rename {said} to {said_new}. The views on it follow.", renaming),
        undo_at_once=script(f"Rename {said_new} back to {said}.", back),
    )
