"""Reads what depends on tables from the user's database."""

from collections.abc import Sequence
from importlib.resources import files
from typing import Any, Final

from agent_graph.adapters.warehouse import is_in, sql_texts
from guards.core.field_paths import matching_names
from guards.core.urns import name_of
from guards.probes import Executor
from guards.sql.postgres_catalog import DEPENDENCIES, OWN_FUNCTIONS

_RELATIONS: Final = """
SELECT n.nspname || '.' || c.relname, c.oid, c.relkind IN ('r', 'p')
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE lower(n.nspname || '.' || c.relname) IN ({names})
"""


def read_dependents(executor: Executor, urns: Sequence[str]) -> dict[str, Any]:
    """Return each stored table of this PostgreSQL database, in the shape of a `LiveTable`.

    One that the catalog places in the database, and that is not there, is None.
    """
    [(database,)] = executor.execute("SELECT current_database()")
    names = {u: ".".join(name_of(u).split(".")[-2:]) for u in urns if is_in(database, u)}
    listing = ", ".join(sql_texts(names.values())) or "NULL"
    relations = {name: rest for name, *rest in executor.execute(_RELATIONS.format(names=listing))}
    query = files(__package__).joinpath("postgres_dependents.sql").read_text(encoding="utf-8")
    # With this path, a definition spells every name in full, the same on any server.
    executor.execute("SET LOCAL search_path = pg_catalog; SET LOCAL jit = off")
    tables: dict[str, Any] = {}
    for urn, name in names.items():
        found = matching_names(name, relations)
        if len(found) == 1:
            oid, is_stored = relations[found[0]]
            parts = {"dependencies": DEPENDENCIES.format(table=oid), "functions": OWN_FUNCTIONS}
            if is_stored:
                [(tables[urn],)] = executor.execute(query.format(table=f"{oid}::oid", **parts))
        elif name != name_of(urn):
            tables[urn] = None
    executor.execute("SET LOCAL search_path = DEFAULT")
    return tables
