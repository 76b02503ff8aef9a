"""Where a past incident's bad rows enter a dbt project, and what the base and the head do."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Final

from pydantic import BaseModel, ConfigDict

from guards.builders.fixtures import create_tables, specify
from guards.core.policy import ImpactPolicy
from guards.core.snapshot import Snapshot
from guards.dbt.project import Model
from guards.impact import trace_impact
from guards.jobs.incident.failure import column_types, table_dialect
from guards.jobs.prevention.build import Build, Injection, build, generated_table
from guards.probes import (
    Executor,
)

_ROWS: Final = 40


class ReplayScope(BaseModel):
    """The part of a pull request that one past incident can reach."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    certificate: str
    base: dict[str, Model]
    head: dict[str, Model]
    assets: dict[str, str]
    """The catalog's URN for each model that it knows."""
    settings_changed: bool = False
    """`dbt_project.yml` changed, and it configures tests."""


@dataclass(frozen=True, slots=True)
class Replay:
    base: Build
    head: Build


@dataclass(frozen=True, slots=True)
class Replays:
    runs: tuple[Replay, ...] = ()
    obstacles: tuple[str, ...] = ()


def replay(
    executor: Executor,
    snapshot: Snapshot,
    proposed: ReplayScope,
    failures: Sequence[Mapping[str, Any]],
) -> Replays:
    known = {model: urn for model, urn in proposed.assets.items() if column_types(snapshot, urn)}
    specification = specify(snapshot, sorted(set(known.values())), rows=_ROWS)
    if specification.refusals:
        return Replays(obstacles=(f"no rows can be made: {specification.refusals[0].message}",))
    for model, urn in known.items():
        create_tables(executor, specification, {urn: generated_table(model)})
    runs, obstacles = [], []
    for dataset, values in _cases(failures):
        injections = (
            [] if values is None else list(_injections(dataset, values, snapshot, proposed, known))
        )
        if not injections:
            obstacles.append("the incident's bad rows cannot be made for any table of the project")
        for injection in injections:
            dialect = table_dialect(snapshot, known[injection.model])
            base, head = (
                build(executor, p, injection, dialect) for p in (proposed.base, proposed.head)
            )
            parents = (
                proposed.head[injection.model].parents if injection.model in proposed.head else ()
            )
            # Rows made at a parent show whether any get this far, so they alone say where they end.
            if any(each.model in parents for each in injections):
                head = replace(head, ends=())
            runs.append(Replay(base, head))
    return Replays(tuple(runs), tuple(obstacles))


def _cases(
    failures: Sequence[Mapping[str, Any]],
) -> Iterator[tuple[str, Mapping[str, str | None] | None]]:
    """Yield each table with a bad row's values: empty for a copy, None if no row could be made."""
    for failure in failures:
        regression = failure.get("regression")
        for values in regression.get("rows", [{}]) if regression else [None]:
            yield failure["dataset"], values


def _injections(
    dataset: str,
    values: Mapping[str, str | None],
    snapshot: Snapshot,
    proposed: ReplayScope,
    known: Mapping[str, str],
) -> Iterator[Injection]:
    members = {member.urn for member in snapshot.with_siblings(dataset)}
    own = [model for model, urn in sorted(known.items()) if urn in members]
    for model in own:
        yield Injection(model, values)
        # The guard may be a filter in the table's own SQL, which rows made after it would miss.
        for parent in proposed.base[model].parents if model in proposed.base and values else ():
            if parent in known and all(snapshot.assets[known[parent]].column(c) for c in values):
                yield Injection(parent, values)
    if not own:
        yield from _at_the_sources(dataset, values, snapshot, proposed, known)


def _at_the_sources(
    dataset: str,
    values: Mapping[str, str | None],
    snapshot: Snapshot,
    proposed: ReplayScope,
    known: Mapping[str, str],
) -> Iterator[Injection]:
    """The failed table lies before the project, so lineage says which columns it lands in."""
    landing = {
        name: {
            e.urn: e.columns
            for e in trace_impact(snapshot, dataset, [name], ImpactPolicy()).assets
            if e.exposure == "exposed"
        }
        for name in values
    }
    downstream = {e.urn for e in trace_impact(snapshot, dataset, None, ImpactPolicy()).assets}
    for model, urn in sorted(known.items()):
        columns = {name: found.get(urn, ()) for name, found in landing.items()}
        is_source = model in proposed.base and not proposed.base[model].parents
        if is_source and urn in downstream and all(len(each) == 1 for each in columns.values()):
            yield Injection(model, {columns[name][0]: value for name, value in values.items()})
