"""The script that gives a PostgreSQL view its new query."""

from collections.abc import Sequence

import sqlglot
from sqlglot.tokenizer_core import TokenType

from guards.builders.migration.postgres.script import name, script, stop_if, transaction
from guards.builders.migration.postgres.target import REBUILD
from guards.probes.sandbox import literal
from guards.sql.statement import Source


def view_script(purpose: str, parts: Sequence[str], source: Source, options: Sequence[str]) -> str:
    """Replacing a view keeps its grants and the views on it, but not its options."""
    query = _query(source).strip().removesuffix(";")
    view = ".".join(map(name, parts))
    stated = f"ARRAY[{', '.join(map(literal, options))}]::text[]"
    found = f"SELECT reloptions FROM pg_class WHERE oid = {literal(view)}::regclass"
    having = f" WITH ({', '.join(options)})" if options else ""
    return script(
        purpose,
        transaction(
            stop_if(f"NOT ({found}) <@ {stated}", f"{view} would lose its options. {REBUILD}"),
            f"CREATE OR REPLACE VIEW {view}{having} AS\n{query}\n;",
        ),
    )


def _query(source: Source) -> str:
    """A catalog holds the view's query, or the statement that created it."""
    tokens = sqlglot.tokenize(source.text, source.dialect)
    if tokens[0].token_type is not TokenType.CREATE:
        return source.text
    keyword = next(token for token in tokens if token.token_type is TokenType.ALIAS)
    return source.text[keyword.end + 1 :]
