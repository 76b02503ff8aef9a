"""Queries: those seen on a table, the tables with the most, and whether a pasted one is valid."""

from collections.abc import Sequence

from guards.core.case import Case
from guards.core.labels import matching_labels
from guards.core.snapshot import Asset
from guards.core.words import counted, listed, single_line
from guards.impact.tables import name_fits
from guards.jobs.question.answer import Answer, logical_tables, nothing, table_of, urns_of
from guards.jobs.question.step import QuestionStep
from guards.sql.dialects import dialect_of
from guards.sql.parsing import UnresolvedSqlError, name_parts, shared_parse, stored_tables
from guards.sql.reads import read_with_faults
from guards.sql.relations import KnownTable


def observed(case: Case) -> Answer:
    members = case.snapshot.with_siblings(case.plan.datasets[0])
    queries = sorted({query for member in members for query in member.queries})
    if not queries:
        return Answer(nothing(case, f"query on {members[0].title}"), urns_of(members))
    rows = ((query.name, single_line(query.sql)) for query in queries)
    message = f"The catalog records {counted(len(queries), 'query', 'queries')} on"
    sources = (*urns_of(members), *(query.urn for query in queries))
    return Answer(f"{message} {members[0].title}.", sources, table_of("Queries", ("", ""), rows))


def popular(case: Case) -> Answer:
    counts = [
        (len({query for member in members for query in member.queries}), members[0])
        for members in logical_tables(case.snapshot, case.facts["scope"])
    ]
    ranked = sorted((pair for pair in counts if pair[0]), key=lambda pair: -pair[0])
    if not ranked:
        return Answer(nothing(case, f"query on the {counted(len(counts), 'table')} searched"), ())
    rows = ((asset.title, str(count)) for count, asset in ranked)
    message = f"Most recorded queries read {listed([asset.title for _, asset in ranked[:3]])}."
    table = table_of("Tables", ("Table", "Distinct queries"), rows)
    return Answer(message, urns_of(asset for _, asset in ranked), table)


def tables_in(sql: str) -> list[str]:
    """Read as generic SQL, since the tables are what will tell the dialect."""
    try:
        tables = [table for each in shared_parse(sql, "") for table in stored_tables(each)]
    except UnresolvedSqlError:
        return []
    return list(dict.fromkeys(".".join(name_parts(table)) for table in tables))


def validity(case: Case) -> Answer:
    """Where the names fit copies on several platforms, the query is read in one that has SQL."""
    assets = [case.snapshot.assets[urn] for urn in case.plan.datasets]
    assets.sort(key=lambda asset: (not dialect_of(asset.platform), asset.platform))
    missing: list[str] = []

    def resolve(parts: Sequence[str]) -> KnownTable:
        asset = next((each for each in assets if name_fits(each.urn, parts)), None)
        if asset is None:
            missing.append(f"the catalog has no table `{'.'.join(parts)}`")
            return KnownTable(".".join(parts), ())
        return KnownTable(asset.urn, _column_names(case, asset))

    dialect = dialect_of(*(asset.platform for asset in assets))
    try:
        reads = read_with_faults(QuestionStep.of(case.plan).text or "", dialect, resolve)
    except UnresolvedSqlError as error:
        return Answer(f"The query {error}, so its names could not be checked.", ())
    used = [asset for asset in assets if asset.urn in reads.tables]
    problems = list(dict.fromkeys([*missing, *(f"it {fault}" for fault in reads.faults)]))
    where = listed([asset.title for asset in used]) or "the catalog"
    message = (
        f"The query does not fit {where}: {'; '.join(problems)}."
        if problems
        else f"Every name in the query is in {where}. It was not run, and types were not checked."
    )
    sensitive = [
        name
        for urn, name in sorted(reads.columns)
        if urn in case.snapshot.assets
        and matching_labels(case.snapshot.column_labels(urn, name), case.policy.sensitive.labels)
    ]
    if sensitive:
        message += f" It reads data that is marked as sensitive: {listed(sorted(set(sensitive)))}."
    return Answer(message, urns_of(used))


def _column_names(case: Case, asset: Asset) -> tuple[str, ...]:
    schemas = (member.columns for member in case.snapshot.with_siblings(asset.urn))
    return tuple(column.name for column in next(filter(None, schemas), ()))
