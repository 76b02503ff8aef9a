"""A check as data, and its runner."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from guards.core.verdict import Check
from guards.core.words import listed
from guards.probes.executor import Executor, QueryError

Name = TypeVar("Name")


@dataclass(frozen=True, slots=True)
class Probe:
    """`SELECT measure FROM rows` should give `expected`. By default: there are no such rows."""

    rows: str
    measure: str = "count(*)"
    expected: object = 0


def count_where(condition: str) -> str:
    return f"count(CASE WHEN {condition} THEN 1 END)"


def measured(executor: Executor, probes: Mapping[Name, Probe]) -> dict[Name, Any]:
    """Probes of the same rows share one scan."""
    scans: defaultdict[str, list[Name]] = defaultdict(list)
    for name, probe in probes.items():
        scans[probe.rows].append(name)
    found: dict[Name, Any] = {}
    for rows, names in scans.items():
        measures = ", ".join(probes[name].measure for name in names)
        [values] = executor.execute(f"SELECT {measures} FROM {rows}")
        found.update(zip(names, values, strict=True))
    return found


def failing(executor: Executor, probes: Mapping[Name, Probe]) -> dict[Name, Any]:
    """Return what each probe gave, if that is not what it should give."""
    found = measured(executor, probes)
    return {name: value for name, value in found.items() if value != probes[name].expected}


def count_rows(executor: Executor, rows: str) -> int:
    return int(measured(executor, {rows: Probe(rows)})[rows])


def check_of(executor: Executor, name: str, faults: Iterable[str], otherwise: str) -> Check:
    """`faults` may run its probes as it is read. `otherwise` says what a pass shows."""
    found: list[str] = []
    try:
        found.extend(faults)
    except QueryError as error:
        if not found:
            return Check(name, "not_run", f"it cannot be run in {executor.engine}: {error}")
    if found:
        return Check(name, "fail", listed(found), executor.engine)
    return Check(name, "pass", otherwise, executor.engine)
