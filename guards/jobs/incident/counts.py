"""How many of a table's real rows break a rule. Only the number leaves the database."""

from typing import Final

from pydantic import TypeAdapter
from sqlglot import exp

from guards.core.case import Case
from guards.jobs.incident.rule import RowRule
from guards.probes import Executor, Probe
from guards.probes.counts import Count, take_count

BAD_ROWS: Final = "bad_rows"
_COUNTS: Final = TypeAdapter(dict[str, Count])


def count_bad_rows(executor: Executor, rule: RowRule, table: str) -> Count:
    """A rule may come from an event, and a function of the database's own may do anything."""
    if function := rule.predicate.find(exp.Anonymous):
        problem = f"the rule calls {function.name}, which Warrant does not run in your database"
        return Count("", executor.engine, problem=problem)
    return take_count(executor, Probe(f"({rule.bad_rows(table, 'postgres')}) bad"))


def bad_row_counts(case: Case) -> dict[str, Count]:
    """By the rule and its table, in words. There are none without a connection."""
    return _COUNTS.validate_python(case.facts.get(BAD_ROWS, {}))
