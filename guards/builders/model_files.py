"""An accepted draft as dbt files: the author's text with `ref` and `source`, and its schema."""

import re
from collections.abc import Iterator
from typing import Any

import sqlglot
import yaml
from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from guards.builders.fixtures.names import safe_name
from guards.core.urns import name_of
from guards.core.words import single_line
from guards.jobs.lease.binding import dbt_call
from guards.jobs.model.draft import ModelDraft
from guards.sql.parsing import Name, name_parts, stored_tables
from guards.sql.spelling import in_jinja, jinja_string
from guards.sql.statement import Edit, Statement


def model_name(wanted: str, draft: ModelDraft) -> str:
    """A model that took the name of one that it reads would refer to itself."""
    name = safe_name(wanted, "model")
    is_read = any(_call(draft, urn) == ("ref", name) for urn in draft.bound.values())
    return f"{name}_model" if is_read else name


def model_sql(draft: ModelDraft, statement: Statement) -> str:
    return draft.source.edited(_edits(draft, statement)).strip() + "\n"


def schema_yml(draft: ModelDraft, name: str, description: str) -> str:
    trial, outputs = draft.attempt.trial, draft.reads.outputs if draft.reads else {}
    columns = []
    for output, refs in outputs.items():
        column: dict[str, Any] = {"name": output}
        # dbt renders this file as Jinja, and selects by tag on its command line.
        tags = {re.sub(r"[^\w.-]+", "_", label) for ref in refs for label in draft.sensitive(ref)}
        if tags:
            column["config"] = {"tags": sorted(tags)}
        if trial and (tests := trial.tests.get(output)):
            column["data_tests"] = list(tests)
        columns.append(column)
    model = {"name": name, "description": in_jinja(single_line(description)), "columns": columns}
    sources = _new_sources(draft)
    schema = {"version": 2, **({"sources": sources} if sources else {}), "models": [model]}
    return yaml.safe_dump(schema, sort_keys=False, allow_unicode=True)


def _edits(draft: ModelDraft, statement: Statement) -> Iterator[Edit]:
    qualifiers = {column.table.lower() for column in statement.tree.find_all(exp.Column)}
    for table in stored_tables(statement.tree):
        function, *names = _call(draft, draft.bound[name_parts(table)])
        quoted = (f"'{n}'" if re.fullmatch(r"\w+", n) else jinja_string(n) for n in names)
        text = f"{{{{ {function}({', '.join(quoted)}) }}}}"
        if not table.alias and table.name.lower() in qualifiers:
            text += f" {draft.source.keyword('as')} {table.this.sql(draft.source.dialect)}"
        yield Edit(*statement.span(table.parts[0], table.parts[-1]), text)
    bare = {name_parts(t)[-2:] for t in stored_tables(statement.tree) if not t.alias}
    # Once the table has an alias, `schema.table.column` no longer names it.
    for column in statement.tree.find_all(exp.Column):
        if (column.db.lower(), column.table.lower()) in bare:
            table_name = column.args["table"]
            yield Edit(*statement.span(column.parts[0], table_name), statement.written(table_name))
    # dbt wraps the query in a statement of its own.
    for token in sqlglot.tokenize(statement.mask.sql, draft.source.dialect):
        if token.token_type is TokenType.SEMICOLON:
            yield Edit(token.start, token.end + 1, "")


def _call(draft: ModelDraft, urn: str) -> Name:
    return dbt_call(draft.catalog.members(urn)) or ("source", *_relation(urn)[-2:])


def _relation(urn: str) -> list[str]:
    parts = name_of(urn).split(".")[-3:]
    return parts if len(parts) > 1 else ["main", *parts]


def _new_sources(draft: ModelDraft) -> list[dict[str, Any]]:
    """Declare the tables that dbt does not know yet."""
    sources: dict[str, dict[str, Any]] = {}
    for urn in sorted(set(draft.bound.values())):
        if dbt_call(draft.catalog.members(urn)) is None:
            *database, schema, table = map(in_jinja, _relation(urn))
            place = {"name": schema} | ({"database": database[0]} if database else {})
            sources.setdefault(schema, place | {"tables": []})["tables"].append({"name": table})
    return list(sources.values())
