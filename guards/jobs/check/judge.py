"""Judges a change that a diff showed, against the catalog as the pull request would leave it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Final

from guards.core.case import Case, Judgement, ReportTable
from guards.core.rules import Hits, Rule
from guards.core.snapshot import Asset, Column, Snapshot, Sql
from guards.core.words import listed
from guards.impact import trace_impact
from guards.jobs.change.change import ResolvedChange
from guards.jobs.change.judge import judge_columns
from guards.jobs.change.rules import RULES
from guards.jobs.check.proposed import DIFF, HeadTable, Proposed
from guards.sql.column_types import dialect_of


def changed_logic(change: ResolvedChange) -> Hits:
    for consumer in (*change.impact.consumers("exposed"), *change.impact.consumers("unknown")):
        yield consumer.urn, f"{consumer.name}: {consumer.reason}"


CHANGED_LOGIC: Final = Rule("changed-logic", changed_logic, "review")
# The new name is taken by the rename itself; a true clash would not have parsed as one.
_STRUCTURE_RULES: Final = tuple(rule for rule in RULES if rule.id != "name-taken")
_LOGIC_RULES: Final = (CHANGED_LOGIC, *(rule for rule in RULES if rule.id == "evidence-gap"))


def judge_proposed(case: Case) -> Judgement:
    proposed = Proposed.model_validate(case.facts[DIFF])
    found, (urn,) = proposed.found, case.plan.datasets
    case = replace(case, snapshot=_at_head(case.snapshot, urn, proposed))
    members = case.snapshot.with_siblings(urn)
    table, name = members[0], proposed.tables[urn].name
    impact = trace_impact(case.snapshot, urn, found.columns or None, case.policy.impact)

    def change_to(column: str) -> ResolvedChange:
        known = next(filter(None, (member.column(column) for member in members)), Column(column))
        return ResolvedChange(case, table, known, case.plan.operation or "drop", found.to, impact)

    subject = change_to(listed(found.columns) or name)
    if found.kind == "logic":
        judgement = judge_columns(subject, [subject], _LOGIC_RULES)
        what = "How it computes " + listed(found.columns) if found.columns else "Its set of rows"
        reached = judgement.verdict.outcome != "pass"
        judgement = replace(
            judgement,
            message=f"{what} changed. {judgement.message}",
            next_step="Check the new values with the owners of what they reach." * reached,
        )
    else:
        every = [change_to(column.name) for column in table.columns if not found.columns]
        judgement = judge_columns(subject, every or [subject], _STRUCTURE_RULES)
    if proposed.moved:
        message = f"The model stays, but no longer builds this table. {judgement.message}"
        judgement = replace(judgement, message=message)
    affected = {entry.urn for entry in impact.assets if entry.exposure != "clear"}
    fixed = [each for each in proposed.edited_readers if each not in affected]
    lists = {
        "Fixed in this pull request": fixed,
        "It passes through * into these, which are judged apart": proposed.passes_into,
    }
    tables = (
        ReportTable(title, (), tuple((proposed.tables[each].name,) for each in urns))
        for title, urns in lists.items()
        if urns
    )
    details = {"path": found.path, "model": found.model, "change": found.kind, "fixed": fixed}
    return replace(
        judgement, tables=(*tables, *judgement.tables), details={**judgement.details, **details}
    )


def _at_head(snapshot: Snapshot, target: str, proposed: Proposed) -> Snapshot:
    """The project speaks for its own models, whichever commit the catalog last saw."""
    assets = dict(snapshot.assets)
    twins = snapshot.with_siblings(target) if target in assets else ()
    platform = next((twin.platform for twin in twins if dialect_of(twin.platform)), "dbt")
    for urn, table in proposed.tables.items():
        if urn not in assets or assets[urn].presence == "missing":
            assets[urn] = Asset(urn, name=table.name, platform=platform)
    own = {each for urn in proposed.tables for each in (urn, *assets[urn].siblings)}
    for urn, table in proposed.tables.items():
        for member in (assets[each] for each in (urn, *assets[urn].siblings) if each in assets):
            columns = tuple(_columns(member, table, proposed if urn == target else None))
            assets[member.urn] = replace(_rebuilt(member, urn, table, own), columns=columns)
    return replace(snapshot, assets=assets, gaps=tuple(sorted({*snapshot.gaps, *proposed.gaps})))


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


def _columns(member: Asset, table: HeadTable, proposed: Proposed | None) -> Iterator[Column]:
    changed = proposed.found.columns if proposed else ()
    names = dict.fromkeys((*table.columns, *changed))
    new = (Column(name) for name in names if not member.column(name))
    for column in (*member.columns, *new):
        is_retyped = proposed and proposed.found.old_type and column.name.lower() in changed
        yield (
            replace(column, native_type=proposed.found.old_type)
            if proposed and is_retyped
            else column
        )
