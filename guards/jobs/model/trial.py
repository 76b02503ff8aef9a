"""Running a draft on generated rows, and finding the schema tests that follow from it."""

from collections.abc import Iterator, Mapping
from typing import Final

from sqlglot import exp

from guards.builders.fixtures import create_tables, specify
from guards.builders.fixtures.specification import FixtureTable
from guards.core.errors import InputError
from guards.core.field_paths import matching_names
from guards.jobs.model.draft import DraftTrial, ModelDraft
from guards.probes import Executor, Probe, QueryError, count_rows, measured
from guards.sql.parsing import UnresolvedSqlError
from guards.sql.relations import Ref
from guards.sql.spelling import sql_name
from guards.sql.translation import translate_query

_FAILURES: Final = {
    "not_null": "count(*) - count({0})",
    "unique": "count({0}) - count(DISTINCT {0})",
}


def run_trial(executor: Executor, draft: ModelDraft) -> DraftTrial:
    """For a draft whose columns all resolve."""
    urns = sorted(set(draft.bound.values()))
    names = {urn: f"fixture_{number}" for number, urn in enumerate(urns)}
    try:
        specification = specify(draft.catalog.snapshot, urns)
        if specification.refusals:
            return DraftTrial(f"no rows can be generated ({specification.refusals[0].message})")
        create_tables(executor, specification, names)
        query = translate_query(draft.source, draft.resolve)
        executor.execute(f"CREATE TABLE result AS {query.sql(names)}")
        tables = {urn: t for t in specification.tables.values() for urn in (t.urn, *t.siblings)}
        outputs = draft.reads.outputs if draft.reads else {}
        probes = {
            (name, test): Probe("result", _FAILURES[test].format(sql_name(name, "duckdb")))
            for name, refs in outputs.items()
            for test in _implied(query.tree, name, refs, tables)
        }
        held = [key for key, failures in measured(executor, probes).items() if not failures]
        tests = {name: tuple(test for column, test in held if column == name) for name in outputs}
        rows, columns = count_rows(executor, "result"), len(executor.describe("result"))
    except (QueryError, UnresolvedSqlError, InputError) as error:
        is_slow = isinstance(error, QueryError) and error.cause == "time"
        return DraftTrial("it takes too long" if is_slow else str(error).splitlines()[0][:300])
    return DraftTrial("", rows, columns, tests)


def _implied(
    query: exp.Query, name: str, refs: frozenset[Ref], tables: Mapping[str, FixtureTable]
) -> Iterator[str]:
    """A few rows can refute a test and cannot justify one, so the query's shape must."""
    if query.find(exp.SetOperation, exp.Rollup, exp.Cube, exp.GroupingSets):
        return
    if any(each.quoted and each.name.lower() == name for each in query.find_all(exp.Identifier)):
        return  # dbt would spell it without the quotes.
    if not any(name == each.output_name.lower() or each.is_star for each in query.selects):
        return  # The query gives it no name.
    is_required = is_key = False
    if len(refs) == 1 and _is_copied(query, name, set()):
        ((urn, column),) = refs
        table = tables[urn]
        for stored in matching_names(column, table.fields):
            is_required = not table.fields[stored].nullable
            is_key = any(key.columns == (stored,) for key in table.having("unique"))
    place, output = next(
        ((n, e) for n, e in enumerate(query.selects, 1) if e.alias_or_name.lower() == name),
        (0, exp.Null()),
    )
    group = query.args.get("group")
    keys = [key.sql().lower() for key in group.expressions] if group else []
    is_grain = len(keys) == 1 and keys[0] in (str(place), output.unalias().sql().lower())
    if is_grain or (is_key and not query.find(exp.Join, exp.Lateral, exp.Explode)):
        yield "unique"
    is_outer = any(join.side for join in query.find_all(exp.Join))
    if isinstance(output.unalias(), exp.Count) or (is_required and not is_outer):
        yield "not_null"


def _is_copied(query: exp.Query, name: str, seen: set[str]) -> bool:
    """Whether the column is only ever renamed on its way."""
    sources = [alias.this for alias in query.find_all(exp.Alias) if alias.alias.lower() == name]
    return name in seen or all(
        isinstance(source, exp.Column) and _is_copied(query, source.name.lower(), seen | {name})
        for source in sources
    )
