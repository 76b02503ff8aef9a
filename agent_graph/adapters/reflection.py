"""What SQLAlchemy reflects of a database other than PostgreSQL. No row is counted there."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Final

from sqlalchemy import URL, Inspector, NullPool, create_engine, inspect
from sqlalchemy.exc import NoSuchModuleError, SQLAlchemyError

from agent_graph.executors.warehouse import WAREHOUSE_SETTING
from guards.core.canonical import plain
from guards.core.dependents import Dependent, LiveColumn, LiveTable
from guards.core.errors import InputError, UnavailableError
from guards.core.field_paths import matching_names
from guards.core.urns import name_of, platform_of
from guards.sql.dialects import dialect_of
from guards.sql.mentions import mentions

_UNREADABLE: Final = f"cannot read the database in {WAREHOUSE_SETTING} (%s): check it, or unset it"


def reflect_dependents(url: URL, urns: Sequence[str]) -> dict[str, Any]:
    """Return each table of this database, in the shape of a `LiveTable`."""
    backend = url.get_backend_name()
    own = [urn for urn in urns if dialect_of(platform_of(urn)) == (dialect_of(backend) or None)]
    if not own:
        return {}
    if backend == "sqlite" and not Path(url.database or "").is_file():  # Or it would be created.
        raise UnavailableError(_UNREADABLE % "there is no such file")
    try:
        with create_engine(url, poolclass=NullPool).connect() as connection:
            inspector = inspect(connection)
            found = {urn: _table(inspector, url, name_of(urn).split(".")) for urn in own}
    except (ImportError, NoSuchModuleError):
        raise InputError(f"{WAREHOUSE_SETTING} needs a driver for {backend}: install one") from None
    except SQLAlchemyError as error:
        # A driver's own words may quote the address.
        raise UnavailableError(_UNREADABLE % type(error).__name__) from None
    return {urn: plain(table) for urn, table in found.items() if table}


def _table(inspector: Inspector, url: URL, parts: Sequence[str]) -> LiveTable | None:
    schema = None
    if url.get_backend_name() != "sqlite" and len(parts) > 1:
        database = (url.database or "").partition("/")[0].lower()
        schemas = matching_names(parts[-2], inspector.get_schema_names())
        if len(schemas) != 1 or [part.lower() for part in parts[-3:-2]] not in ([], [database]):
            return None
        [schema] = schemas
    names = matching_names(parts[-1], inspector.get_table_names(schema))
    if len(names) != 1:
        return None
    columns = tuple(
        LiveColumn(each["name"], str(each["type"]), is_required=not each["nullable"])
        for each in inspector.get_columns(names[0], schema)
    )
    dependents = _dependents(inspector, schema, names[0], [each.name for each in columns])
    return LiveTable(
        schema or "", names[0], columns, tuple(dependents), engine=url.get_backend_name()
    )


def _dependents(
    inspector: Inspector, schema: str | None, table: str, columns: Sequence[str]
) -> Iterator[Dependent]:
    def named_in(sql: str) -> tuple[str, ...]:
        return tuple(name for name in columns if mentions(sql, name))

    for (_, child), keys in sorted(inspector.get_multi_foreign_keys(schema).items()):
        for key in keys:
            name = key["name"] or f"of {child}"
            if key["referred_table"] == table and key["referred_schema"] in (None, schema):
                referred = tuple(key["referred_columns"])
                yield Dependent("foreign key", name, referred, held=referred, table=child)
            if child == table:
                yield Dependent("foreign key", name, tuple(key["constrained_columns"]))
    primary = inspector.get_pk_constraint(table, schema)
    yield Dependent("key", primary["name"] or "", tuple(primary["constrained_columns"]))
    for index in inspector.get_indexes(table, schema):
        yield Dependent("index", index["name"] or "", tuple(filter(None, index["column_names"])))
    for column in inspector.get_columns(table, schema):
        if computed := column.get("computed"):
            used = named_in(computed["sqltext"])
            yield Dependent("generated column", column["name"], used, held=used)
    try:
        for unique in inspector.get_unique_constraints(table, schema):
            yield Dependent("key", unique["name"] or "", tuple(unique["column_names"]))
        for check in inspector.get_check_constraints(table, schema):
            yield Dependent("check", check["name"] or "", named_in(check["sqltext"]))
    except NotImplementedError:  # Some dialects reflect neither.
        return
