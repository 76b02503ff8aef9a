"""The script that gives a PostgreSQL view its new query."""

from collections.abc import Sequence

from guards.builders.migration.postgres.script import name, script, stop_if, transaction
from guards.builders.migration.postgres.target import REBUILD
from guards.probes.sandbox import literal


def view_script(purpose: str, parts: Sequence[str], query: str, options: Sequence[str]) -> str:
    """Replacing a view keeps its grants and the views on it, but not its options."""
    view = ".".join(map(name, parts))
    stated = f"ARRAY[{', '.join(map(literal, options))}]::text[]"
    found = f"SELECT reloptions FROM pg_class WHERE oid = {literal(view)}::regclass"
    having = f" WITH ({', '.join(options)})" if options else ""
    return script(
        purpose,
        transaction(
            stop_if(f"NOT ({found}) <@ {stated}", f"{view} would lose its options. {REBUILD}"),
            f"CREATE OR REPLACE VIEW {view}{having} AS\n{query.strip().removesuffix(';')}\n;",
        ),
    )
