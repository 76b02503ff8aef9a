"""Each side as one query on the user's PostgreSQL, above the tables that stay the same."""

from collections.abc import Callable, Mapping

from sqlglot import exp

from guards.dbt.project import Model, key_of
from guards.dbt.shapes import why_unrendered
from guards.jobs.check.data.measure import NotBuiltError, Side, affected_by
from guards.jobs.check.diff import Comparison
from guards.probes import Executor, QueryError
from guards.sql.parsing import UnresolvedSqlError
from guards.sql.shape import one_query


class WarehouseSides:
    row_hash = "hashtextextended(CAST({} AS text), 0)"

    def __init__(
        self,
        executor: Executor,
        comparison: Comparison,
        tables: Mapping[str, str],
        seed_values: Callable[[Model, Side], str],
    ) -> None:
        """`tables` has the quoted name of each model and source that the database holds."""
        self.executor, self._given = executor, comparison
        self._seed_values = seed_values
        affected = affected_by(comparison)
        is_source = {id for id in tables if id.startswith("source.")}
        self._tables = {id: t for id, t in tables.items() if id not in affected - is_source}

    def rows(self, id: str, side: Side) -> str:
        ctes: dict[str, str] = {}
        last = self._relation(id, side, ctes)
        definitions = ", ".join(f"{_cte_name(n)} AS ({sql})" for n, sql in enumerate(ctes.values()))
        rows = f"(WITH {definitions} SELECT * FROM {last})"
        try:
            self.executor.execute(f"SELECT FROM {rows} AS side LIMIT 0")
        except QueryError as error:
            for parent in self._model(id, side).parents:  # The fault may be further up.
                if parent not in self._tables:
                    self.rows(parent, side)
            reason = f"the {'head' if side == 'head' else 'base'} fails: {self.said(error)}"
            raise NotBuiltError(self._model(id, side), reason, error) from None
        return rows

    def is_exact(self, id: str) -> bool:
        """A macro was rendered for DuckDB, unless the base shows that it suits this engine too."""
        return id in self._given.base

    def said(self, error: QueryError) -> str:
        """The server's message may quote a value, unless it is about the statement."""
        if error.cause == "time":
            return "it ran out of time: raise WARRANT_TIMEOUT"
        return str(error) if error.cause == "statement" else f"the database raised {error.kind}"

    def _model(self, id: str, side: Side) -> Model:
        project = self._given.head if side == "head" else self._given.base
        return project.get(id) or Model(id, id.rpartition(".")[2], id)

    def _relation(self, id: str, side: Side, ctes: dict[str, str]) -> str:
        """Return the name by which SQL reads the model, after adding it to `ctes` if need be."""
        if id in self._tables:
            return self._tables[id]
        if id not in ctes:
            ctes[id] = self._query(self._model(id, side), side, ctes)
        return _cte_name(list(ctes).index(id))

    def _query(self, model: Model, side: Side, ctes: dict[str, str]) -> str:
        if model.kind == "seed":
            return self._seed_values(model, side)
        if not model.is_query:
            raise NotBuiltError(model, "the database has no such table")
        if model.kind == "snapshot":
            raise NotBuiltError(model, "a snapshot's history cannot be worked out by a query")
        if model.sql is None:
            raise NotBuiltError(model, why_unrendered(model))
        try:
            # Only one parsed query is ever sent, so no text of the pull request can end it.
            query = one_query(model.sql, "postgres").copy()
        except UnresolvedSqlError as error:
            raise NotBuiltError(model, f"its SQL {error}") from None
        parents = {key_of(id): id for id in model.parents}
        for table in [each for each in query.find_all(exp.Table) if each.db in parents]:
            stored = exp.to_table(self._relation(parents[table.db], side, ctes), dialect="postgres")
            if not table.alias:
                table.set("alias", exp.TableAlias(this=table.this))
            table.set("this", stored.this)
            table.set("db", stored.args.get("db"))
        return query.sql("postgres", comments=False)


def _cte_name(number: int) -> str:
    return f"warrant_model_{number}"
