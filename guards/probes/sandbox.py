"""The one way to open DuckDB: in memory, cut off from the outside, and unable to undo that."""

from collections.abc import Sequence

import duckdb

Connection = duckdb.DuckDBPyConnection


def open_sandbox(
    *, memory_mib: int = 1024, folders: Sequence[str] = (), spill: str = ""
) -> Connection:
    """Only a runner passes `folders`, which SQL may read and write, or a folder to `spill` to."""
    connection = open_unlocked(memory_mib=memory_mib, spill=spill)
    lock(connection, folders)
    return connection


def open_unlocked(*, memory_mib: int, spill: str = "") -> Connection:
    """For a runner that loads files itself, and then calls `lock` before any other SQL runs."""
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,  # Or a table name could read a caller's variable.
            "memory_limit": f"{memory_mib}MiB",
            "temp_directory": spill,
            "threads": 1,  # Sums of floats and Parquet's row groups vary with threads.
        }
    )
    connection.execute(
        "SET GLOBAL TimeZone = 'UTC';"
        "SET GLOBAL Calendar = 'gregorian';"
        "SET enable_progress_bar = false"
    )
    return connection


def lock(connection: Connection, folders: Sequence[str] = ()) -> None:
    connection.execute(
        f"SET allowed_directories = [{', '.join(map(literal, folders))}];"
        "SET enable_external_access = false;"
        "SET lock_configuration = true"
    )


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    quoted = "'" + text.replace("'", "''") + "'"
    # DuckDB's parser takes a NUL for the end of the statement.
    return "(" + quoted.replace("\0", "' || chr(0) || '") + ")" if "\0" in text else quoted
