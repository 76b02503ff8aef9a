"""Tries written fixtures on the real thing: a copy of the user's schema."""

from contextlib import suppress
from pathlib import Path
from typing import Final

from agent_graph.adapters.warehouse import STORED_TABLES, read_structure
from agent_graph.config.settings import Settings
from guards.builders.fixtures import Specification
from guards.builders.fixtures.outputs.load_script import target_name, warehouse_urn
from guards.builders.fixtures.specification import FixtureTable
from guards.core.structure import StoredTable
from guards.core.verdict import Check
from guards.core.words import listed
from guards.jobs.fixtures.proof.engines import LOADED, check_loaded, refused_load
from guards.probes import Executor, QueryError
from guards.probes.sandbox import literal

# The views that read only these tables, their partitions, or other views.
_VIEWS: Final = """
SELECT v.oid::regclass::text, v.relkind = 'm'
FROM pg_class v JOIN pg_rewrite r ON r.ev_class = v.oid
JOIN pg_depend d ON (d.classid, d.objid) = ('pg_rewrite'::regclass, r.oid)
JOIN pg_class t ON (d.refclassid, d.refobjid) = ('pg_class'::regclass, t.oid)
WHERE v.relkind IN ('v', 'm') AND t.relkind IN ('r', 'p')
GROUP BY v.oid HAVING bool_and(t.oid = ANY (ARRAY[{tables}]::regclass[])) ORDER BY 1
"""


def load_in_postgres(specification: Specification, folder: Path, settings: Settings) -> list[Check]:
    # Most runs have no connection, and should not wait for this import.
    from agent_graph.executors.scratch_postgres import open_scratch

    assert settings.warehouse_url is not None
    server = settings.scratch_url.get_secret_value() if settings.scratch_url else None
    tables = [table for table in specification.tables.values() if table.stored]
    rows = {target_name(table, "postgres"): table.rows for table in tables}
    try:
        with open_scratch(settings.warehouse_url.get_secret_value(), server) as scratch:
            if differing := _differing(scratch, tables):
                detail = (
                    f"{listed(differing)} could not be copied whole: install the same extensions, "
                    "or name a server that has them in WARRANT_SCRATCH_URL"
                )
                return [Check(LOADED, "not_run", detail)]
            try:
                scratch.run_script(Path("load/postgres.sql"), folder)
            except QueryError as error:
                if not error.is_of_sql:
                    raise
                return [refused_load(scratch.engine, error)]
            return [check_loaded(scratch, rows, _refreshed_views(scratch, list(rows)))]
    except QueryError as error:
        return [Check(LOADED, "not_run", settings.redact(str(error)))]


def _differing(executor: Executor, tables: list[FixtureTable]) -> list[str]:
    """Versions of PostgreSQL spell one condition differently, so its name stands for it."""

    def outline(table: StoredTable | None) -> object:
        if table is None:
            return None
        names = sorted(each.name for each in table.keys) + sorted(
            each.name for each in table.checks
        )
        return table.columns, table.references, names

    executor.execute("BEGIN")
    copies = STORED_TABLES.validate_python(read_structure(executor, [*map(warehouse_urn, tables)]))
    executor.execute("ROLLBACK")
    return [t.name for t in tables if outline(copies.get(warehouse_urn(t))) != outline(t.stored)]


def _refreshed_views(executor: Executor, tables: list[str]) -> list[str]:
    views = executor.execute(_VIEWS.format(tables=", ".join(map(literal, tables))))
    for name in (name for name, is_materialized in views if is_materialized):
        # One that cannot be refreshed is then reported as failing.
        with suppress(QueryError):
            executor.execute(f"REFRESH MATERIALIZED VIEW {name}")
    return [name for name, _ in views]
