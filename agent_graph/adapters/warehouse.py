"""Reads the structure of tables from the user's database, as a recorded exchange."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib.resources import files
from typing import Any, Final

from pydantic import TypeAdapter

from agent_graph.audit.recorder import Exchanges
from agent_graph.config.settings import Settings
from guards.core.errors import UnavailableError
from guards.core.field_paths import matching_names
from guards.core.structure import StoredTable
from guards.core.urns import name_of, platform_of
from guards.probes import Executor, QueryError
from guards.sql.dialects import dialect_of

WAREHOUSE: Final = "warehouse"
"""The kind of its exchanges."""
STORED_TABLES: Final = TypeAdapter(dict[str, StoredTable])


def ask_warehouse(exchanges: Exchanges, settings: Settings, urns: Iterable[str]) -> Any:
    """Return, as plain JSON by URN, those that belong to the database; None with no connection."""
    asked = sorted(urn for urn in urns if dialect_of(platform_of(urn)) == "postgres")

    def read(own: Executor) -> Any:
        [(database,)] = own.execute("SELECT current_database()")
        return read_structure(own, [urn for urn in asked if is_in(database, urn)])

    if not asked:
        return None
    return exchanges.exchange(WAREHOUSE, {"structure": asked}, lambda: in_postgres(settings, read))


def in_postgres(settings: Settings, read: Callable[[Executor], Any]) -> Any:
    """Return what `read` finds in the user's database, or None if that is no PostgreSQL."""
    if settings.warehouse_url is None:
        return None
    # Most runs have no connection, and should not wait for these imports.
    from agent_graph.executors.warehouse import WAREHOUSE_SETTING, open_warehouse, other_engine

    address = settings.warehouse_url.get_secret_value()
    if other_engine(address):
        return None
    try:
        with open_warehouse(address, settings.timeout) as own:
            return read(own)
    except QueryError as error:
        raise UnavailableError(
            f"cannot read the database in {WAREHOUSE_SETTING} ({error}): try again"
        ) from None


def read_structure(executor: Executor, urns: Sequence[str]) -> dict[str, Any]:
    names = {urn: ".".join(name_of(urn).split(".")[-2:]) for urn in urns}
    query = files(__package__).joinpath("postgres_structure.sql").read_text(encoding="utf-8")
    listing = ", ".join(sql_texts(names.values())) or "NULL"
    # With this path, a definition spells every name in full, the same on any server.
    executor.execute("SET LOCAL search_path = pg_catalog")
    rows = executor.execute(query.format(names=listing))
    tables = {f"{table['schema']}.{table['name']}": table for (table,) in rows}
    matches = {urn: matching_names(name, tables) for urn, name in names.items()}
    return {urn: tables[found[0]] for urn, found in matches.items() if len(found) == 1}


def stored_names(executor: Executor, urns: Sequence[str]) -> dict[str, str]:
    """Return by URN the quoted name of each table or view that the database has."""
    [(database,)] = executor.execute("SELECT current_database()")
    listing = ", ".join(sql_texts(name_of(urn).rpartition(".")[2] for urn in urns)) or "NULL"
    rows = executor.execute(
        "SELECT nspname || '.' || relname, format('%I.%I', nspname, relname) "
        "FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace "
        f"WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND lower(relname) IN ({listing})"
    )
    tables: dict[str, str] = dict(rows)
    own = (urn for urn in urns if is_in(database, urn))
    matches = {u: matching_names(".".join(name_of(u).split(".")[-2:]), tables) for u in own}
    return {urn: tables[found[0]] for urn, found in matches.items() if len(found) == 1}


def is_in(database: str, urn: str) -> bool:
    """A name with no database in it may be of any."""
    return name_of(urn).lower().split(".")[-3:-2] in ([], [database.lower()])


def sql_texts(names: Iterable[str]) -> Iterator[str]:
    """In hexadecimal, a name stays text whatever the server makes of quotes and backslashes."""
    for name in names:
        yield f"lower(convert_from(decode('{name.encode().hex()}', 'hex'), 'UTF8'))"
