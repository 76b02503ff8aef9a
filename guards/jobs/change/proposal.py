"""What an approved change leaves in the catalog for the next person."""

from guards.core.case import Case, Judgement
from guards.core.words import counted, listed
from guards.dbt.assets import FROM_MANIFEST
from guards.jobs.change.change import resolve_changes
from guards.jobs.change.radius import label_of
from guards.jobs.change.step import ChangeStep
from guards.records.writeback.plan import NewIncident, Note, Proposal, Tag

_SETTLED_IN_STAGES = {"breaking-lineage", "database-refuses", "named-in-database"}
_STAGED = Tag("", "Migration-Approved", "A staged column migration of this table was approved.")
_DIRECT = Tag("", "Change-Approved", "A change to a column of this table was approved.")


def propose_change(case: Case, judgement: Judgement, *, has_package: bool) -> Proposal | None:
    """A blocked request stays blocked. Only its package, which breaks no reader, can pass."""
    verdict, step = judgement.verdict, ChangeStep.of(case.plan)
    if step.head or step.unread:  # A pull request is approved by merging it.
        return None
    blockers = {finding.rule for finding in verdict.findings if finding.severity == "block"}
    if verdict.outcome == "block" and not (has_package and blockers <= _SETTLED_IN_STAGES):
        return None
    if case.snapshot.gaps and not has_package:
        return None
    changes = resolve_changes(case)
    if all(FROM_MANIFEST in each.table.properties for each in changes):
        return None  # There is no DataHub in which anyone would find a passport.
    tables = list({each.table.urn: each.table for each in changes}.values())
    actions = listed([label_of(each, changes) for each in changes], 10)
    kind = "A staged migration to" if has_package else "The change to"
    direct = [entry.name for entry in judgement.impact if entry.via == "direct"]
    summary = [
        f"{kind} {actions} in {listed([table.title for table in tables])} was approved.",
        f"Done in one step it is {verdict.label}, with risk {verdict.score}. {judgement.message}",
    ]
    if direct:
        summary.append(f"Nearest readers: {listed(direct, 10)}.")
    subjects = listed([each.subject for each in changes])
    incident = NewIncident(
        asset=tables[0].urn,
        key=actions,
        type="DATA_SCHEMA",
        title=f"Migration under way: {actions}",
        description=f"{counted(len(direct), 'asset')} must move before {subjects} is removed.",
    )
    said: dict[tuple[str, str], list[str]] = {}
    for change in changes:
        said.setdefault((change.table.urn, change.subject), []).append(change.stated.action)
    tag = _STAGED if has_package else _DIRECT
    return Proposal(
        kind="passport",
        title=f"{actions[0].upper()}{actions[1:]} in {listed([table.name for table in tables])}",
        summary=tuple(summary),
        assets=tuple(table.urn for table in tables),
        valid_hours=case.policy.change.passport_hours,
        status="migration_approved" if has_package else "change_approved",
        marks_every_asset=True,
        notes=tuple(
            Note(urn, subject, f"{kind} {listed(own)} was approved.")
            for (urn, subject), own in said.items()
        ),
        tags=tuple(Tag(table.urn, tag.name, tag.meaning) for table in tables),
        incidents=(incident,) if has_package and case.policy.change.raise_incident else (),
    )
