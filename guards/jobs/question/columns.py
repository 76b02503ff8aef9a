"""A table's columns: which they are, how one is computed, and which nothing reads."""

from collections.abc import Iterator

from sqlglot import exp

from guards.core.case import Case
from guards.core.snapshot import Asset
from guards.core.words import counted, listed
from guards.impact import trace_impact
from guards.jobs.question import lineage
from guards.jobs.question.answer import Answer, nothing, table_of, urns_of
from guards.jobs.question.step import QuestionStep
from guards.sql.dialects import dialect_of
from guards.sql.parsing import UnresolvedSqlError, shared_parse


def columns(case: Case) -> Answer:
    members = case.snapshot.with_siblings(case.plan.datasets[0])
    rows = list(column_rows(members))
    if not rows:
        return Answer(nothing(case, f"schema of {members[0].title}"), urns_of(members))
    names = listed([row[0] for row in rows], 6)
    message = f"{members[0].title} has {counted(len(rows), 'column')}: {names}."
    return Answer(message, urns_of(members), table_of("Columns", ("", "", ""), rows))


def column_rows(members: tuple[Asset, ...]) -> Iterator[tuple[str, str, str]]:
    for column in next((member.columns for member in members if member.columns), ()):
        twins = filter(None, (member.column(column.name) for member in members))
        text = next((twin.description for twin in twins if twin.description), "")
        yield column.name, column.native_type, text


def computed(case: Case) -> Answer:
    members = case.snapshot.with_siblings(case.plan.datasets[0])
    column, origins = QuestionStep.of(case.plan).column, lineage.upstream(case)
    expressions = list(dict.fromkeys(_expressions(members, column or "")))
    if not expressions:
        return origins
    message = f"{column} in {members[0].title} is `{'`, then `'.join(expressions)}`."
    return Answer(message, origins.sources, origins.tables)


def _expressions(members: tuple[Asset, ...], column: str) -> Iterator[str]:
    dialect = dialect_of(*(member.platform for member in members))
    for sql in (sql for member in members for sql in member.sql):
        try:
            statements = shared_parse(sql.text, dialect)
        except UnresolvedSqlError:
            continue
        aliases = [alias for each in statements for alias in each.find_all(exp.Alias)]
        named = [alias for alias in reversed(aliases) if alias.alias.lower() == column.lower()]
        if named:
            yield from (alias.this.sql(dialect, comments=False) for alias in named)
            return


def unused(case: Case) -> Answer:
    snapshot, target = case.snapshot, case.plan.datasets[0]
    members = snapshot.with_siblings(target)
    rows = []
    for name, _, _ in column_rows(members):
        impact = trace_impact(snapshot, target, [name], case.policy.impact)
        if not impact.consumers("exposed"):
            doubts = len(impact.consumers("unknown"))
            rows.append((name, f"cannot tell for {counted(doubts, 'asset')}" if doubts else ""))
    sure = [name for name, doubt in rows if not doubt]
    if snapshot.gaps:
        message = nothing(case, f"unread column of {members[0].title}")
    elif sure:
        names = listed(sure, 8)
        message = f"No downstream asset in the catalog reads {names} of {members[0].title}."
    else:
        message = f"No column of {members[0].title} is known to be unread."
    message += " Queries and applications that leave no lineage were not looked at."
    return Answer(message, urns_of(members), table_of("No known reader", ("", ""), rows))
