"""Both sides built in a scratch DuckDB, on the project's seeds and on made-up sources."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import Final

from sqlglot.errors import SqlglotError

from guards.builders.fixtures import rows_sql
from guards.builders.fixtures.project_sources import SourceFixtures, source_fixtures
from guards.dbt.project import Model, ancestors, key_of
from guards.dbt.shapes import SNAPSHOT_COLUMNS, why_unrendered
from guards.jobs.check.data.measure import NotBuiltError, Side, affected_by
from guards.jobs.check.diff import Comparison
from guards.probes import Executor, QueryError
from guards.probes.sandbox import identifier
from guards.sql.parsing import UnresolvedSqlError, parse_script
from guards.sql.translation import in_duckdb

ROWS: Final = 1000

SeedQuery = Callable[[Model, Side], str]
"""Gives the query that reads a seed's file. Raises NotBuiltError."""


class ScratchSides:
    """Each table is built when it is first needed. What the change cannot reach is built once."""

    row_hash = "hash({})"

    def __init__(
        self, executor: Executor, comparison: Comparison, platform: str, seed_query: SeedQuery
    ) -> None:
        self.executor, self._given = executor, comparison
        self._platform, self._seed_query = platform, seed_query
        self._affected = affected_by(comparison)
        self._built: dict[tuple[str, Side], str | NotBuiltError] = {}
        self.has_made_up_rows = False

    def rows(self, id: str, side: Side) -> str:
        base, head = self._given.base, self._given.head
        if id not in self._affected and id in base:
            side = "base"
        model = (head if side == "head" else base).get(id)
        if model is None:
            raise NotBuiltError(Model(id, id.rpartition(".")[2], id), "it is not in the project")
        if (id, side) not in self._built:
            try:
                self._built[id, side] = self._build(model, side)
            except NotBuiltError as error:
                self._built[id, side] = error
        if isinstance(built := self._built[id, side], NotBuiltError):
            raise built
        return built

    def is_exact(self, id: str) -> bool:
        guessed = self._fixtures.guessed & ancestors([id], self._given.head)
        return self._given.dialect == "duckdb" and not guessed

    def said(self, error: QueryError) -> str:
        return str(error)

    @cached_property
    def _fixtures(self) -> SourceFixtures:
        given = self._given
        return source_fixtures(
            given.head, given.base, self._affected, given.stored, self._platform, ROWS
        )

    def _build(self, model: Model, side: Side) -> str:
        query = self._query(model, side)
        schema = identifier(f"{key_of(model.id)}_{side}")
        table = f"{schema}.{identifier(key_of(model.table))}"
        # The second run of a model that no other reads is only summed up, and need not be stored.
        readers = (each for each in self._given.base.values() if model.id in each.parents)
        kind = "VIEW" if side == "again" and not any(readers) else "TABLE"
        try:
            self.executor.execute(f"CREATE SCHEMA {schema}; CREATE {kind} {table} AS {query}")
        except QueryError as error:
            where = "head" if side == "head" else "base"
            raise NotBuiltError(model, f"the {where} fails in DuckDB: {error}", error) from None
        return table

    def _query(self, model: Model, side: Side) -> str:
        if model.kind == "seed":
            return self._seed_query(model, side)
        if not model.is_query:
            return self._source_query(model, side)
        if model.sql is None:
            raise NotBuiltError(model, why_unrendered(model))
        sql, project = model.sql, self._given.head if side == "head" else self._given.base
        try:
            if self._given.dialect != "duckdb":
                sql = "; ".join(map(in_duckdb, parse_script(sql, self._given.dialect)))
        except (UnresolvedSqlError, SqlglotError) as error:
            raise NotBuiltError(model, f"its SQL {error}") from None
        for id in model.parents:
            table = self.rows(id, side)
            known = project.get(id) or self._given.base[id]
            sql = re.sub(rf"(?<!\w){known.relation}(?!\w)", table, sql)
        if model.kind == "snapshot":  # As after its first run.
            more = ", ".join(f"NULL::TIMESTAMP AS {name}" for name in SNAPSHOT_COLUMNS)
            return f"SELECT *, {more} FROM ({sql}\n)"
        return sql

    def _source_query(self, source: Model, side: Side) -> str:
        """A project may load a source from one of its own seeds."""
        for each in (self._given.head if side == "head" else self._given.base).values():
            if each.kind == "seed" and each.table.lower() == source.table.lower():
                return self._seed_query(each, side)
        self.has_made_up_rows = True
        fixtures = self._fixtures
        if source.id not in fixtures.tables:
            reasons = (each.message for each in fixtures.specification.refusals)
            raise NotBuiltError(source, f"no rows could be made up: {next(reasons, '')}")
        return rows_sql(fixtures.specification, fixtures.tables[source.id])
