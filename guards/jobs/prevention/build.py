"""What `dbt build` would do with bad rows in one table, worked out on generated rows.

Each model is run three times: on good rows, with half of them made bad, and with that half left
out. It carries the bad rows only if its output then differs from both other runs.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Final

from guards.core.errors import InputError
from guards.dbt.project import Model, Project, descendants, key_of
from guards.jobs.prevention.dbt_tests import failing_rows
from guards.probes import (
    Executor,
    QueryError,
    count_rows,
    diff_rows,
)
from guards.probes.sandbox import identifier, literal
from guards.sql.parsing import UnresolvedSqlError
from guards.sql.relations import KnownTable
from guards.sql.statement import Source
from guards.sql.translation import translate_query

_RUNS: Final = ("good", "bad", "without")
_CHOSEN: Final = "rowid % 2 = 0"


@dataclass(frozen=True, slots=True)
class Injection:
    model: str
    values: Mapping[str, str | None]
    """What the bad rows hold, by this table's column. Empty when they are copies."""


@dataclass(frozen=True, slots=True)
class Build:
    caught: Mapping[str, tuple[str, ...]]
    """The tests that fail because of the bad rows, by the model that they stop."""
    carrying: tuple[str, ...]
    """The models that were built with the bad rows in them, and that no test stopped."""
    ends: tuple[str, ...]
    """Those of them that no model reads, so that nothing in the project can stop the rows."""
    unrun: Mapping[str, str]
    """The models that should have been built and could not be, each with the reason."""


def generated_table(model_id: str) -> str:
    return f"generated_{key_of(model_id)}"


def build(executor: Executor, project: Project, injection: Injection, dialect: str) -> Build:
    """Every table that the models read must be there under `generated_table`, if it can be."""
    builder = _Builder(executor, project, dialect)
    below = descendants([injection.model], project) & project.keys()
    caught: dict[str, tuple[str, ...]] = {}
    carrying: list[str] = []
    unrun: dict[str, str] = {}
    for model in _in_order(project, below):
        if model.id != injection.model and not any(p in carrying for p in model.parents):
            continue
        if model.id in descendants(caught, project):  # dbt skips all below a failed test.
            continue
        try:
            builder.create(model, injection)
            like = builder.runs_like_the_bad_one(model)
        except (UnresolvedSqlError, QueryError) as error:
            unrun[model.id] = str(error)
            continue
        # Leaving out copies gives the good run; leaving out bad values, the run without them.
        if "good" in like or (like and injection.values):
            continue
        if failing := tuple(builder.failing_tests(model)):
            caught[model.id] = failing
        else:
            carrying.append(model.id)
    read = {parent for model in project.values() for parent in model.parents}
    return Build(caught, tuple(carrying), tuple(m for m in carrying if m not in read), unrun)


def _in_order(project: Project, ids: set[str]) -> list[Model]:
    graph = {each: sorted(ids.intersection(project[each].parents) - {each}) for each in sorted(ids)}
    try:
        return [project[each] for each in TopologicalSorter(graph).static_order()]
    except CycleError:
        raise InputError("the dbt project's models refer to each other in a cycle") from None


class _Builder:
    def __init__(self, executor: Executor, project: Project, dialect: str) -> None:
        self._executor = executor
        self._project = project
        self._dialect = dialect
        self._by_relation = {model.relation: model.id for model in project.values()}
        self._built: set[str] = set()

    def create(self, model: Model, injection: Injection) -> None:
        queries = _injected(injection) if model.id == injection.model else self._queries(model)
        for run, sql in queries.items():
            self._executor.execute(f"create or replace table {run}_{key_of(model.id)} as {sql}")
        self._built.add(model.id)

    def runs_like_the_bad_one(self, model: Model) -> set[str]:
        key = key_of(model.id)
        columns = [column.name for column in self._executor.describe(f"bad_{key}")]
        return {
            run
            for run in ("good", "without")
            if not diff_rows(self._executor, f"bad_{key}", f"{run}_{key}", columns).differing
        }

    def failing_tests(self, model: Model) -> Iterator[str]:
        """Generated rows can fail a test by themselves, so only further failures count."""
        for test in model.tests:
            try:
                sql = failing_rows(test, model, self._project, self._dialect)
                queries = self._in_each_run(sql) if sql else {}
                if queries and self._count(queries["bad"]) > self._count(queries["good"]):
                    yield " on ".join(filter(None, (test.name, test.column)))
            except (UnresolvedSqlError, InputError, QueryError):
                continue  # A test that cannot be run proves no protection.

    def _queries(self, model: Model) -> dict[str, str]:
        if model.sql is None:
            raise UnresolvedSqlError("has Jinja that only dbt can render")
        return self._in_each_run(model.sql)

    def _in_each_run(self, sql: str) -> dict[str, str]:
        query = translate_query(Source(sql, self._dialect), self._resolve)
        for parent in sorted(query.reads - self._built):
            self._provide(self._project[parent])
        return {
            run: query.sql({read: f"{run}_{key_of(read)}" for read in query.reads}) for run in _RUNS
        }

    def _provide(self, model: Model) -> None:
        """A table that the bad rows do not reach is the same in every run."""
        self._built.add(model.id)
        try:
            self._executor.describe(generated_table(model.id))
            sql = f"from {generated_table(model.id)}"
        except QueryError:  # The catalog has no schema for it, so its own SQL must make it.
            sql = self._queries(model)["good"]
        for run in _RUNS:
            self._executor.execute(f"create or replace table {run}_{key_of(model.id)} as {sql}")

    def _resolve(self, parts: Sequence[str]) -> KnownTable | None:
        found = self._by_relation.get(".".join(parts))
        return KnownTable(found, ["*"]) if found else None

    def _count(self, sql: str) -> int:
        return count_rows(self._executor, f"({sql}) as failures")


def _injected(injection: Injection) -> dict[str, str]:
    source = generated_table(injection.model)
    without = f"from {source} where not ({_CHOSEN})"
    if not injection.values:
        return {
            "good": f"from {source}",
            "bad": f"from {source} union all {without}",
            "without": without,
        }
    changes = ", ".join(
        f"cast_to_type({_text(value)}, {identifier(name)}) as {identifier(name)}"
        for name, value in injection.values.items()
    )
    bad = f"select * replace ({changes}) from {source} where {_CHOSEN} union all {without}"
    return {"good": f"from {source}", "bad": bad, "without": without}


def _text(value: str | None) -> str:
    return "null" if value is None else literal(value)
