"""A change that a pull request makes is judged on the tables as that request leaves them."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from guards.core.case import Judgement, ReportTable
from guards.core.snapshot import Asset, Column, Snapshot, Sql
from guards.core.verdict import Finding
from guards.dbt.assets import DBT_ID, with_readers
from guards.jobs.change.step import ChangeStep, Head, HeadTable
from guards.sql.column_types import dialect_of


def with_pull_request(judgement: Judgement, step: ChangeStep, head: Head) -> Judgement:
    """Add what only the pull request can tell: the file, and the readers that it mends."""
    first = step.change_set[0]
    affected = {entry.urn for entry in judgement.impact if entry.exposure != "clear"}
    fixed = [each for each in head.edited_readers if each not in affected]
    lists = {
        "Fixed in this pull request": fixed,
        "It passes through * into these, which are judged apart": head.passes_into,
    }
    tables = (
        ReportTable(title, (), tuple((head.tables[each].name,) for each in urns))
        for title, urns in lists.items()
        if urns
    )
    kind: str = first.operation
    if head.reorder:
        kind = "reorder"
    elif kind == "recompute":
        kind = "logic"
    elif first.column is None:
        kind = "delete"
    details: dict[str, object] = {
        "path": first.path,
        "line": first.line,
        "model": head.model,
        "change": kind,
    }
    stays = "The model stays, but no longer builds this table. " if head.moved else ""
    reached = (model for urn, model in head.models.items() if urn in affected)
    is_about_values = kind in ("logic", "retype")
    details["full_refresh"] = [m.name for m in reached if m.is_incremental and is_about_values]
    findings = tuple(_placed(each, head) for each in judgement.verdict.findings)
    return replace(
        judgement,
        verdict=replace(judgement.verdict, findings=findings),
        message=stays + judgement.message,
        tables=(*tables, *judgement.tables),
        details={**judgement.details, **details, "fixed": fixed},
    )


def _placed(finding: Finding, head: Head) -> Finding:
    place = head.places.get(finding.subject)
    return replace(finding, message=f"{place}: {finding.message}") if place else finding


def at_head(snapshot: Snapshot, step: ChangeStep, head: Head) -> Snapshot:
    """The project speaks for its own models, whichever commit the catalog last saw."""
    assets, [target] = dict(snapshot.assets), step.datasets
    changed = [each.column for each in step.change_set if each.column]
    twins = snapshot.with_siblings(target) if target in assets else ()
    platform = next((twin.platform for twin in twins if dialect_of(twin.platform)), head.platform)
    for urn, table in head.tables.items():
        if urn not in assets or assets[urn].presence == "missing":
            assets[urn] = Asset(urn, name=table.name, platform=platform or "dbt")
    own = {each for urn in head.tables for each in (urn, *assets[urn].siblings)}
    if head.is_past:
        assets |= {each.urn: each for each in _as_they_were(assets, head, own)}
    for urn, table in head.tables.items():
        for member in (assets[each] for each in (urn, *assets[urn].siblings) if each in assets):
            columns = tuple(
                _columns(member, table, changed if urn == target else [], head.old_type)
            )
            assets[member.urn] = replace(_rebuilt(member, urn, table, own), columns=columns)
    return with_readers(replace(snapshot, assets=assets), head.models, changed)


def _as_they_were(assets: Mapping[str, Asset], head: Head, own: set[str]) -> Iterator[Asset]:
    """Take out of the catalog the columns and the models that the project gained later."""
    package = head.model.split(".")[1]
    for asset in assets.values():
        members = (assets[urn] for urn in (asset.urn, *asset.siblings) if urn in assets)
        if asset.urn in head.tables and (names := head.tables[asset.urn].columns):
            for member in members:
                kept = tuple(each for each in member.columns if each.name.lower() in names)
                yield replace(member, columns=kept)
        elif asset.urn not in own and asset.properties.get(DBT_ID, "").split(".")[1:2] == [package]:
            yield from (replace(member, inputs=(), edges=(), sql=()) for member in members)


def _rebuilt(member: Asset, urn: str, table: HeadTable, own: set[str]) -> Asset:
    if table.inputs is None:
        return member
    inputs = table.inputs if member.urn == urn else ()
    if table.sql is None:
        return replace(member, inputs=tuple(sorted({*member.inputs, *inputs})))
    return replace(
        member,
        inputs=tuple(sorted({*inputs, *(each for each in member.inputs if each not in own)})),
        edges=tuple(edge for edge in member.edges if edge.source not in own),
        sql=(Sql(table.sql),) if table.sql and member.urn == urn else (),
    )


def _columns(
    member: Asset, table: HeadTable, changed: list[str], old_type: str
) -> Iterator[Column]:
    names = dict.fromkeys((*table.columns, *changed))
    new = (Column(name) for name in names if not member.column(name))
    for column in (*member.columns, *new):
        is_retyped = old_type and column.name.lower() in changed
        yield replace(column, native_type=old_type) if is_retyped else column
