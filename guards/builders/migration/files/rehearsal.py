"""What makes the package a dbt project that builds on DuckDB. None of it is for a warehouse."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, Final

from guards.builders.fixtures.outputs.dbt_project import seed_columns
from guards.builders.fixtures.specification import FixtureTable
from guards.builders.fixtures.value_types import NESTED
from guards.builders.migration.draft import PackageDraft
from guards.builders.migration.files.dbt_models import dumped
from guards.builders.migration.sample.scripts import translate_script
from guards.builders.migration.sample.stand_in import stand_in_expand
from guards.builders.migration.sample.tables import Sample, create_sample
from guards.builders.migration.sample.trials import ConsumerTrial, definition_query, trial_of
from guards.probes import (
    Executor,
    QueryError,
)
from guards.probes.sandbox import identifier
from guards.sql.parsing import UnresolvedSqlError
from guards.sql.spelling import in_jinja
from guards.sql.translation import ParsedQuery, translate_type

MOST_CONSUMERS: Final = 20
_THIS: Final = "this table"

PROJECT: Final = """\
name: migration
version: "1.0.0"
profile: migration
model-paths: [models, rehearsal/models]
test-paths: [tests, rehearsal/tests]
seed-paths: [rehearsal/seeds]
macro-paths: [rehearsal/macros]
flags:
  send_anonymous_usage_stats: false
"""
PROFILES: Final = """\
migration:
  target: rehearsal
  outputs:
    rehearsal:
      type: duckdb
      path: rehearsal.duckdb
"""
_DUCKDB_ONLY: Final = "{{ config(enabled=target.type == 'duckdb'%s) }}\n\n"
_SOURCE_MACRO: Final = """\
{# On DuckDB the source is a model made from a seed, so that dbt builds it before its readers. #}
{%% macro source(source_name, table_name) %%}
  {%% if target.type == "duckdb" %%}
    {{ return(ref("%s")) }}
  {%% endif %%}
  {{ return(builtins.source(source_name, table_name)) }}
{%% endmacro %%}
"""
_SAME_ROWS: Final = """\
with old_rows as (select %s from {{ ref('before_%s') }}),
new_rows as (select %s from {{ ref('after_%s') }})
(select * from old_rows except all select * from new_rows)
union all
(select * from new_rows except all select * from old_rows)
"""


def rehearsal_files(
    executor: Executor, draft: PackageDraft
) -> dict[str, tuple[str, Iterable[str]]]:
    """Return each file with the URNs behind it. Raises NoSampleError or QueryError."""
    migration, route = draft.migration, draft.route
    if migration.operation == "retype":  # Raises for a type that DuckDB does not have.
        for kind in map(migration.cast_type, (migration.old_type, migration.new_type)):
            executor.execute(f"SELECT CAST(NULL AS {translate_type(kind, migration.dialect)})")
    trials: list[ConsumerTrial] = []
    for consumer in draft.rewritten[:MOST_CONSUMERS]:
        with suppress(UnresolvedSqlError):
            if consumer.rewrite:
                trials.append(trial_of(consumer, consumer.rewrite.text, migration))
    own: list[ParsedQuery] = []
    if route.stages and route.kind != "table":
        with suppress(UnresolvedSqlError):
            texts = (route.stages.undo_expand, route.stages.expand)
            own = [definition_query(text, migration, route) for text in texts]
    sample = create_sample(executor, migration, [*(t.before for t in trials), *own[:1]])
    staged = migration.dbt_call[1] if migration.dbt_call[0] == "ref" else f"staged_{migration.name}"
    groups = [*_seeds(executor, sample), (_staged_table(draft, sample, staged), [migration.urn])]
    before, after = sample.names, sample.names | {migration.urn: staged}
    for trial in trials:
        if _runs(executor, trial.before, before):
            kept = _blanking(trial.emptied)
            pair = (kept, _model(trial.before, before)), (kept, _model(trial.after, after))
            urns = [trial.consumer.table.urn] if trial.consumer.table else []
            groups.append((_comparison(trial.consumer.name, *pair), urns))
    if own and _runs(executor, own[0], before):
        added = in_jinja(f"* exclude ({identifier(migration.new)})") if migration.new else "*"
        pair = ("*", _model(own[0], before)), (added, _model(own[1], before))
        groups.append((_comparison(f"own_sql_of_{migration.name}", *pair), [migration.urn]))
    return {f"rehearsal/{p}": (text, urns) for files, urns in groups for p, text in files.items()}


def _runs(executor: Executor, query: ParsedQuery, names: Mapping[str, str]) -> bool:
    """dbt's DuckDB is not locked down, so it gets only SQL that has run in the sandbox."""
    try:
        executor.execute(f"CREATE OR REPLACE TABLE tried AS {query.sql(names)}")
    except (QueryError, UnresolvedSqlError):
        return False
    return True


def _staged_table(draft: PackageDraft, sample: Sample, name: str) -> dict[str, str]:
    migration, stages = draft.migration, draft.route.stages
    statements = stand_in_expand(migration, _THIS)
    if stages and draft.route.kind == "table" and not migration.is_postgres_table:
        with suppress(UnresolvedSqlError):
            statements = list(translate_script(stages.expand, migration, _THIS))
    script = _templated(";\n".join(statements), {_THIS: "{{ this }}"})
    settings = _DUCKDB_ONLY % ", materialized='table', post_hook='{{ first_stage() }}'"
    files = {
        f"models/{name}.sql": f"{settings}select * from {_ref(sample.names[migration.urn])}\n",
        "macros/first_stage.sql": f"{{% macro first_stage() %}}\n{script}\n{{% endmacro %}}\n",
    }
    if migration.dbt_call[0] == "source":
        files["macros/source.sql"] = _SOURCE_MACRO % name
    return files


def _comparison(name: str, before: tuple[str, str], after: tuple[str, str]) -> dict[str, str]:
    """Each side is the columns to compare, and the model."""
    test = _SAME_ROWS % (before[0], name, after[0], name)
    return {
        f"models/before_{name}.sql": before[1],
        f"models/after_{name}.sql": after[1],
        f"tests/same_rows_{name}.sql": _DUCKDB_ONLY % "" + test,
    }


def _model(query: ParsedQuery, names: Mapping[str, str]) -> str:
    marked = {urn: f"ref {name}" for urn, name in names.items()}
    refs = {f"ref {name}": _ref(name) for name in names.values()}
    return f"{_DUCKDB_ONLY % ''}{_templated(query.sql(marked), refs)}\n"


def _templated(sql: str, tables: Mapping[str, str]) -> str:
    """Line by line, so that SQL with no brace in it stays readable."""
    for name in tables:
        sql = sql.replace(identifier(name), f"\0{name}\0")
    pieces = sql.split("\0")
    return "".join(
        tables.get(piece) or "\n".join(map(in_jinja, piece.split("\n"))) for piece in pieces
    )


def _seeds(executor: Executor, sample: Sample) -> Iterator[tuple[dict[str, str], list[str]]]:
    entries = []
    for urn, name in sample.names.items():
        files = {}
        table = sample.tables[urn]
        columns, types = seed_columns(table), _seed_types(table)
        restored = [
            f"cast({identifier(columns[n])} as {field.type.sql}) as {identifier(n)}"
            for n, field in table.fields.items()
        ]
        # A seed has only plain names and flat types, so a model restores any others.
        is_exact = all(columns[n] == n and types[n] == f.type.sql for n, f in table.fields.items())
        seed = name if is_exact else f"rows_{table.name}"
        if not is_exact:
            listing = ",\n    ".join(map(in_jinja, restored))
            select = f"select\n    {listing}\nfrom {_ref(seed)}\n"
            files[f"models/{name}.sql"] = _DUCKDB_ONLY % "" + select
        files[f"seeds/{seed}.csv"] = _csv(executor, name, list(columns.values()))
        settings: dict[str, Any] = {
            "enabled": "{{ (target.type == 'duckdb') | as_bool }}",
            "quote_columns": True,
            "column_types": {columns[n]: kind.lower() for n, kind in types.items()},
        }
        entries.append({"name": seed, "config": settings})
        yield files, [urn]
    yield {"seeds/seeds.yml": dumped({"version": 2, "seeds": entries})}, list(sample.names)


def _seed_types(table: FixtureTable) -> dict[str, str]:
    return {
        name: "VARCHAR" if field.type.family in (*NESTED, "json") else field.type.sql
        for name, field in table.fields.items()
    }


def _csv(executor: Executor, table: str, header: Sequence[str]) -> str:
    text = io.StringIO()
    rows = executor.execute(f"SELECT CAST(COLUMNS(*) AS VARCHAR) FROM {table}")
    csv.writer(text, lineterminator="\n").writerows([header, *rows])
    return text.getvalue()


def _blanking(columns: Sequence[str]) -> str:
    """Excluding a model's only column would leave nothing to select, so it is blanked instead."""
    blanked = ", ".join(f"null as {identifier(name)}" for name in columns)
    return in_jinja(f"* replace ({blanked})") if columns else "*"


def _ref(name: str) -> str:
    return f"{{{{ ref('{name}') }}}}"
