"""How many rows stand in the way of a change. Only the number leaves the database."""

from collections.abc import Iterator, Sequence
from typing import Final

from guards.core.verdict import Check
from guards.core.words import counted
from guards.jobs.change.change import ResolvedChange
from guards.jobs.change.widening import is_widening
from guards.probes import Executor, Probe, QueryError, count_where
from guards.probes.counts import Count, failed_count, take_count
from guards.probes.sandbox import identifier
from guards.sql.postgres_values import dollar_quoted, is_lost
from guards.sql.spelling import sql_type

# One value that cannot be converted ends a plain query. A block can try each in turn.
_ONE_BY_ONE: Final = """\
DECLARE found record; lost bigint := 0;
BEGIN
  FOR found IN SELECT t.{column} AS value FROM {table} t WHERE t.{column} IS NOT NULL LOOP
    BEGIN
      IF {is_lost} THEN lost := lost + 1; END IF;
    EXCEPTION WHEN data_exception THEN lost := lost + 1;
    END;
  END LOOP;
  PERFORM set_config('warrant.lost', lost::text, true);
END"""


def take_counts(executor: Executor, changes: Sequence[ResolvedChange]) -> dict[str, Count]:
    return {each.count_key: _count(executor, each) for each in changes if needs_count(each)}


def needs_count(change: ResolvedChange) -> bool:
    column = change.live_column
    if column is None:
        return False
    if change.operation == "retype":
        return not is_widening(column.type, change.to, change.dialect)
    return change.operation == "require" and not column.is_required


def count_checks(changes: Sequence[ResolvedChange]) -> Iterator[Check]:
    for change in filter(needs_count, changes):
        is_retype = change.operation == "retype"
        name = f"{change.subject} fits {change.to}" if is_retype else f"no null in {change.subject}"
        if count := change.count:
            rows = counted(count.found or 0, "value" if is_retype else "null")
            said = f"{rows} would be lost" if is_retype else rows
            yield count.check(name, said, holds=count.found == 0)
        else:
            yield Check(name, "not_run", "rows are counted only in PostgreSQL")


def _count(executor: Executor, change: ResolvedChange) -> Count:
    assert change.live
    assert change.live_column
    table = f"{identifier(change.live.schema)}.{identifier(change.live.name)}"
    column, old_type = identifier(change.live_column.name), change.live_column.type
    if change.operation == "require":
        return take_count(executor, Probe(table, count_where(f"{column} IS NULL")))
    new_type = sql_type(change.to, "postgres")
    if not new_type:
        return Count("", executor.engine, problem="the new type cannot be read as SQL")
    count = take_count(executor, Probe(table, count_where(is_lost(column, old_type, new_type))))
    if count.cause != "values":
        return count
    test = is_lost("found.value", old_type, new_type)
    block = f"DO {dollar_quoted(_ONE_BY_ONE.format(column=column, table=table, is_lost=test))}"
    try:
        executor.execute(block)
        [(lost,)] = executor.execute("SELECT current_setting('warrant.lost')")
    except QueryError as error:
        return failed_count(executor, block, error)
    return Count(block, executor.engine, int(lost))
