"""A signal, made exact against the catalog: which table, which columns, which rule."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

from pydantic import TypeAdapter

from guards.builders.fixtures import duckdb_type
from guards.core.case import Case
from guards.core.errors import InputError
from guards.core.failure import Failure, describe_failure
from guards.core.field_paths import matching_names
from guards.core.policy import IncidentPolicy
from guards.core.snapshot import Snapshot
from guards.core.urns import name_of
from guards.impact.tables import top_level_names
from guards.jobs.incident.event import Signal, State
from guards.jobs.incident.rule import RowRule, parse_rule, rule_of, tested_columns
from guards.records.writeback.marks import INCIDENT_PREFIX
from guards.sql.column_types import dialect_of


def row_rule(failure: Failure, snapshot: Snapshot) -> RowRule | None:
    urn = failure.dataset
    dialect, names = table_dialect(snapshot, urn), column_names(snapshot, urn)
    return parse_rule(failure.rule, dialect, names) if failure.rule else None


def table_dialect(snapshot: Snapshot, urn: str) -> str:
    return dialect_of(*(member.platform for member in snapshot.with_siblings(urn)))


def column_names(snapshot: Snapshot, urn: str) -> list[str]:
    members = (member for member in snapshot.with_siblings(urn) if member.columns)
    return [column.name for column in next(members, snapshot.assets[urn]).columns]


def column_types(snapshot: Snapshot, urn: str) -> dict[str, str]:
    """Return the DuckDB type of each top-level column. The warehouse's own schema comes first."""
    members = sorted(snapshot.with_siblings(urn), key=lambda m: not dialect_of(m.platform))
    described = next((member for member in members if member.columns), members[0])
    # dbt spells a type as its warehouse does.
    platform = described.platform if dialect_of(described.platform) else members[0].platform
    names = top_level_names(described)
    columns = (column for column in described.columns if column.name in names)
    return {column.name: duckdb_type(column.native_type, platform) for column in columns}


def signals_of(case: Case) -> list[Signal]:
    return TypeAdapter(list[Signal]).validate_python(case.facts["signals"])


def state_of(signal: Signal, policy: IncidentPolicy) -> State:
    if signal.state != "warned":
        return signal.state
    return "ignored" if policy.dbt_warnings == "ignore" else "failed"


def failures_of(case: Case) -> list[Failure]:
    return failures_in(signals_of(case), case.snapshot, case.policy.incident)


def failures_in(
    signals: Iterable[Signal], snapshot: Snapshot, policy: IncidentPolicy
) -> list[Failure]:
    """Raises InputError for a rule that a person wrote and that does not fit the table."""
    found: dict[tuple[str, str], Failure] = {}
    for signal in signals:
        if signal.dataset and state_of(signal, policy) == "failed":
            failure = _as_held(_failure(signal, signal.dataset, snapshot, policy), snapshot)
            members = snapshot.with_siblings(failure.dataset)
            found.setdefault((min(member.urn for member in members), failure.key), failure)
    return list(found.values())


def _as_held(failure: Failure, snapshot: Snapshot) -> Failure:
    """Siblings are one table, so a failure that is held on one of them joins that hold."""
    for member in snapshot.with_siblings(failure.dataset):
        there = replace(failure, dataset=member.urn)
        own = (each for each in member.incidents if each.urn.startswith(INCIDENT_PREFIX))
        if incident_title(there).lower() in (each.title.lower() for each in own):
            return there
    return failure


def incident_title(failure: Failure) -> str:
    return describe_failure(failure)[:200]


def unknown_columns(case: Case) -> Iterator[str]:
    """Yield a sentence for each reported column that the catalog lacks."""
    failed = (each for each in signals_of(case) if state_of(each, case.policy.incident) == "failed")
    for urn, column in dict.fromkeys((each.dataset, each.column) for each in failed):
        if urn and column and not matching_names(column, column_names(case.snapshot, urn)):
            names = {name.lower(): name for name in column_names(case.snapshot, urn)}
            near = " or ".join(f"`{names[n]}`" for n in get_close_matches(column.lower(), names))
            hint = f" Was {near} meant?" if near else ""
            yield f"{name_of(urn)} has no column `{column}`, so every column is suspect.{hint}"


def _failure(signal: Signal, urn: str, snapshot: Snapshot, policy: IncidentPolicy) -> Failure:
    dialect, names = table_dialect(snapshot, urn), column_names(snapshot, urn)
    known = (each for member in snapshot.with_siblings(urn) for each in member.assertions)
    test = signal.dbt_test or next((each for each in known if each.urn == signal.assertion), None)
    tested = tested_columns(test) if test else []
    reported = [signal.column] if signal.column else tested
    matches = [matching_names(name, names) for name in reported]
    # A column that the catalog lacks may be any of those that it has.
    columns = [found[0] for found in matches] if all(len(m) == 1 for m in matches) else []
    rule = parse_rule(signal.rule, dialect, names) if signal.rule else None
    if test and not rule and (text := rule_of(test, columns, dialect)):
        rule = _if_it_fits(text, dialect, names)
    is_low = signal.severity == "low" or (signal.state, policy.dbt_warnings) == ("warned", "low")
    return Failure(
        dataset=urn,
        columns=tuple(sorted({*columns, *(rule.columns if rule and columns else ())})),
        rule=rule.sql(dialect) if rule else None,
        severity="low" if is_low else "high",
        description=signal.description,
        source=test.urn if test else signal.assertion or signal.incident,
    )


def _if_it_fits(text: str, dialect: str, names: list[str]) -> RowRule | None:
    """A test that cannot be restated still failed, so it is contained without a rule."""
    try:
        return parse_rule(text, dialect, names)
    except InputError:
        return None


def failure_fields(failure: Failure) -> dict[str, Any]:
    """For a record, which must stay the same when only the words or the count change."""
    return {
        "dataset": failure.dataset,
        "columns": list(failure.columns),
        "rule": failure.rule,
        "severity": failure.severity,
        "source": failure.source,
    }
