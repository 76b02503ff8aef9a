"""What an approved change leaves in the catalog for the next person."""

from guards.core.case import Case, Judgement
from guards.core.words import counted, listed
from guards.jobs.change.change import change_of
from guards.records.writeback.plan import NewIncident, Proposal, Tag

_STAGED = Tag("", "Migration-Approved", "A staged column migration of this table was approved.")
_DIRECT = Tag("", "Change-Approved", "A change to a column of this table was approved.")


def propose_change(case: Case, judgement: Judgement, *, has_package: bool) -> Proposal | None:
    """A blocked request stays blocked. Only its package, which breaks no reader, can pass."""
    verdict = judgement.verdict
    blockers = {finding.rule for finding in verdict.findings if finding.severity == "block"}
    if verdict.outcome == "block" and not (has_package and blockers <= {"breaking-lineage"}):
        return None
    if case.snapshot.gaps and not has_package:
        return None
    change = change_of(case)
    table, column = change.table, change.column.name
    action = f"{change.operation} {column}" + (f" to {change.to}" if change.to else "")
    decision = f"A staged migration to {action}" if has_package else f"The change to {action}"
    direct = [entry.name for entry in judgement.impact if entry.via == "direct"]
    tag = _STAGED if has_package else _DIRECT
    summary = [
        f"{decision} in {table.title} was approved.",
        f"Done in one step it is {verdict.label}, with risk {verdict.score}. {judgement.message}",
        *([f"Nearest readers: {listed(direct, 10)}."] if direct else []),
    ]
    incident = NewIncident(
        asset=table.urn,
        key=action,
        type="DATA_SCHEMA",
        title=f"Migration under way: {action}",
        description=f"{counted(len(direct), 'asset')} must move before {column} is removed.",
    )
    return Proposal(
        kind="passport",
        title=f"{action[0].upper()}{action[1:]} in {table.name}",
        summary=tuple(summary),
        assets=(table.urn,),
        valid_hours=case.policy.change.passport_hours,
        status="migration_approved" if has_package else "change_approved",
        note=(column, f"{decision} was approved."),
        tags=(Tag(table.urn, tag.name, tag.meaning),),
        incidents=(incident,) if has_package and case.policy.change.raise_incident else (),
    )
