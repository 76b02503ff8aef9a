"""Questions that an asset's own metadata answers: owners, meaning, sensitive data, incidents."""

from collections.abc import Sequence

from guards.core.case import Case
from guards.core.field_paths import overlaps
from guards.core.labels import matching_labels
from guards.core.snapshot import Asset, Label
from guards.core.words import counted, listed
from guards.jobs.question.answer import (
    Answer,
    logical_tables,
    nothing,
    owner_names,
    table_of,
    urns_of,
)
from guards.jobs.question.columns import column_rows
from guards.jobs.question.step import QuestionStep


def owner(case: Case) -> Answer:
    members = case.snapshot.with_siblings(case.plan.datasets[0])
    owners = case.snapshot.owners(members[0].urn)
    if not owners:
        return Answer(nothing(case, f"owner of {members[0].title}"), urns_of(members))
    rows = (
        (each.name, each.urn, ", ".join(m.title for m in members if each in m.owners))
        for each in owners
    )
    names = listed(list(dict.fromkeys(each.name for each in owners)), 8)
    table = table_of("Owners", ("Owner", "URN", "Recorded on"), rows)
    return Answer(f"{members[0].title} is owned by {names}.", urns_of(members), table)


def meaning(case: Case) -> Answer:
    members, name = (
        case.snapshot.with_siblings(case.plan.datasets[0]),
        QuestionStep.of(case.plan).column,
    )
    if name is None:
        return _table_meaning(case, members)
    columns = [column for member in members if (column := member.column(name))]
    subject = f"{name} in {members[0].title}"
    if columns and columns[0].native_type:
        subject += f" ({columns[0].native_type})"
    texts = dict.fromkeys(column.description.strip() for column in columns if column.description)
    message = (
        f"{subject}: {' / '.join(texts)}" if texts else nothing(case, f"description of {subject}")
    )
    if any(column.deprecated for column in columns):
        message += " It is deprecated."
    labels = case.snapshot.column_labels(members[0].urn, name)
    rows = dict.fromkeys((label.name, label.description) for label in labels)
    sources = (*urns_of(members), *dict.fromkeys(label.urn for label in labels))
    return Answer(message, sources, table_of("Tags and terms", ("", ""), rows))


def pii(case: Case) -> Answer:
    patterns, wanted = case.policy.sensitive.labels, QuestionStep.of(case.plan).column
    tables = _scope(case)
    rows: list[tuple[str, ...]] = []
    marked: list[Asset] = []
    for members in tables:
        by_column: dict[str, tuple[str, list[Label]]] = {}
        for column in (column for member in members for column in member.columns):
            if wanted is None or overlaps(column.name.lower(), wanted.lower()):
                by_column.setdefault(column.name.lower(), (column.name, []))[1].extend(
                    column.labels
                )
        whole = ("(the table)", [label for member in members for label in member.labels])
        for name, labels in (whole, *by_column.values()):
            if found := matching_labels(labels, patterns):
                rows.append((members[0].title, name, ", ".join(sorted({x.name for x in found}))))
                marked += members
    where = f"{wanted} of {_where(case, tables)}" if wanted else _where(case, tables)
    if not rows:
        message = nothing(case, f"tag or term that marks sensitive data in {where}")
        return Answer(f"{message} Unmarked data may still be sensitive.", _all_urns(tables))
    columns = [name for _, name, _ in rows if name != "(the table)"]
    if len(tables) > 1:
        count = counted(len(logical_tables(case.snapshot, urns_of(marked))), "table")
        what = f"{counted(len(columns), 'column')} in {count}" if columns else count
    else:
        what = listed(columns, 8) or "the table as a whole"
    message = f"Marked as sensitive in {where}: {_at_least(case)}{what}."
    table = table_of("Sensitive data", ("Table", "Column", "Marked"), rows)
    return Answer(message, urns_of(marked), table)


def held(case: Case) -> list[str]:
    """A sentence for each hold on an asset that the question names."""
    return [
        f"{members[0].title} is {hold['sentence']}."
        for members in logical_tables(case.snapshot, case.plan.datasets)
        for hold in case.facts.get("holds", ())
        if not set(hold["assets"]).isdisjoint(urns_of(members))
    ]


def incidents(case: Case) -> Answer:
    tables, holds = _scope(case), held(case)
    found = {
        incident: members[0]
        for members in tables
        for member in members
        for incident in member.incidents
    }
    if holds and not found:  # The incident is on the table that failed, further upstream.
        return Answer(" ".join(holds), _all_urns(tables))
    if not found:
        return Answer(nothing(case, f"open incident in {_where(case, tables)}"), _all_urns(tables))
    rows = (
        (asset.title, incident.title, owner_names(case.snapshot, asset.urn))
        for incident, asset in found.items()
    )
    count = f"{_at_least(case)}{counted(len(found), 'open incident')}"
    titles = listed([f'"{incident.title}"' for incident in found])
    sources = (*urns_of(found.values()), *(incident.urn for incident in found))
    table = table_of("Open incidents", ("Table", "Incident", "Owners"), rows)
    message = f"Found {count} in {_where(case, tables)}: {titles}."
    return Answer(" ".join([message, *holds]), sources, table)


def _table_meaning(case: Case, members: Sequence[Asset]) -> Answer:
    texts = dict.fromkeys(member.description.strip() for member in members if member.description)
    title = members[0].title
    message = f"{title}: {' / '.join(texts)}" if texts else nothing(case, f"description of {title}")
    if any(member.deprecation is not None for member in members):
        message += " It is deprecated."
    rows = column_rows(tuple(members))
    return Answer(message, urns_of(members), table_of("Columns", ("", "", ""), rows))


def _scope(case: Case) -> list[tuple[Asset, ...]]:
    """The plan's tables, or with none, every dataset that was read."""
    if len(case.plan.datasets) == 1:
        return [case.snapshot.with_siblings(case.plan.datasets[0])]
    every = (urn for urn, asset in case.snapshot.assets.items() if asset.kind == "dataset")
    return logical_tables(case.snapshot, case.plan.datasets or every)


def _where(case: Case, tables: Sequence[Sequence[Asset]]) -> str:
    if len(case.plan.datasets) == 1:
        return tables[0][0].title
    return f"the {counted(len(tables), 'table')} {'named' if case.plan.datasets else 'searched'}"


def _all_urns(tables: Sequence[Sequence[Asset]]) -> tuple[str, ...]:
    return urns_of(member for members in tables for member in members)


def _at_least(case: Case) -> str:
    return "at least " if case.snapshot.gaps else ""
