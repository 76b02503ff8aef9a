"""What a verdict on a change set says: how far it reaches, what to do next, what was not seen."""

from collections.abc import Sequence
from typing import Final

from guards.core.case import each_once
from guards.core.verdict import Verdict
from guards.core.words import counted, listed
from guards.impact import Impact
from guards.jobs.change.change import ResolvedChange
from guards.jobs.change.queries import is_safe_at_once

PACKAGE_TABLES: Final = "tables"
"""The fact that a run has only if it was given `--out`."""
_REMEDIES: Final = {
    "guard-failed": "Report the failed guard. Nothing is allowed until it runs.",
    "name-taken": "Choose a name that is not taken.",
    "open-incident": "Resolve the open incident, then ask again.",
    "rows-in-the-way": "Mend the rows that stand in the way, then ask again.",
    "breaking-lineage": "",
    "database-refuses": "Make the change in stages. {package} them.",
    "named-in-database": "Edit the triggers and functions first. {package} the stages.",
    "named-in-dbt": "Update each dbt setting and test that names it, in the same commit.",
    "retype-under-view": "In one transaction, drop the views, retype, and create them again.",
    "changed-logic": "Check the new values with the owners of what they reach.",
    "final-model": "Check with whoever reads the table.",
    "evidence-gap": "Close the gaps in the evidence, then ask again.",
    "unknown-consumer": (
        "Check the unknown assets with their owners, then add lineage or a waiver for each."
    ),
    "rows-not-counted": "Run the count yourself, or raise WARRANT_TIMEOUT and ask again.",
    "lost-with-column": "Replace each index or constraint that the other columns still need.",
    "foreign-key": "Drop each foreign key that refers to it, or change its column to match.",
    "required-column": "Fill the nulls, and check that every writer gives a value.",
}
"""In order of urgency. A change with readers has its own, from `_staged`."""
_STAGED: Final = {
    "rename": "Add {to} beside {subject}, move {readers} over, then drop {subject}.",
    "retype": "Add a new {to} column beside {subject}, move {readers} over, then drop the old one.",
    "drop": "Deprecate {subject}, take it out of {readers}, then drop it.",
    "add": "Name the columns in {readers} with their tables, and in place of `*`; then add it.",
}
_STAGED_TABLE_RENAME: Final = "Rename it, keep a view named {subject}, and move {readers} over."
_DATABASES: Final = ("postgres", "mysql", "tsql", "oracle", "sqlite")
"""The dialects of databases that applications write to."""


def summary(changes: Sequence[ResolvedChange], radius: Impact, verdict: Verdict) -> str:
    first, cut_short = changes[0], bool(changes[0].case.snapshot.gaps)
    reach = _reach(radius, cut_short)
    subjects = listed(list(dict.fromkeys(each.subject for each in changes)))
    operations = {each.operation for each in changes}
    if operations == {"recompute"}:
        what = "Its set of rows" if first.is_of_table else f"How it computes {subjects}"
        return f"{what} changed. {reach}"
    if operations <= {"add", "require"} and not radius.consumers("exposed"):
        return "No reader loses a column or a value."
    if operations == {"retype"} and not any(each.is_breaking for each in changes):
        types = listed(list(dict.fromkeys(each.to for each in changes)))
        if any(finding.rule == "database-refuses" for finding in verdict.findings):
            return f"{types} holds every value of {subjects}, but the database refuses. {reach}"
        if any(finding.rule == "retype-under-view" for finding in verdict.findings):
            return f"{types} holds every value of {subjects}, but views depend on it. {reach}"
        return f"{types} holds every value of {subjects}, so no reader breaks. {reach}"
    if all(each.views_follow for each in changes):
        return f"Views follow a rename, so they need no edit. {reach}"
    if cut_short or not radius.consumers("clear") or tally(radius, ("exposed", "unknown")):
        return reach
    return f"No downstream asset reads {subjects}. {reach}"


def tally(impact: Impact, exposures: Sequence[str] = ("exposed", "unknown", "clear")) -> str:
    counts = {each: len(impact.consumers(each)) for each in exposures}
    return listed([f"{count:,} {exposure}" for exposure, count in counts.items() if count])


def next_step(changes: Sequence[ResolvedChange], verdict: Verdict) -> str:
    snapshot = changes[0].case.snapshot
    owners = dict.fromkeys(o.name for each in changes for o in snapshot.owners(each.table.urn))
    ask = listed(list(owners), 2) or "whoever looks after the table"
    if verdict.outcome == "pass" and changes[0].is_made:
        return ""
    if verdict.outcome == "pass" and len(changes) == 1 and _only_views_read(changes[0]):
        both = f"{_package(changes)} both ways."
        return f"Rename it in one statement, unless an application uses it. {both}"
    if verdict.outcome == "pass":
        return f"Ask {ask} about what was not looked at, then go ahead."
    deciding = {finding.rule for finding in verdict.findings if finding.severity == verdict.outcome}
    if changes[0].is_made and "breaking-lineage" in deciding:
        return f"Update its readers in this pull request, or leave {changes[0].subject} as it was."
    for rule, remedy in _REMEDIES.items():
        if rule in deciding:
            return remedy.format(package=_package(changes)) or _staged(changes)
    return f"Have {ask} review the findings before you go ahead."


def _package(changes: Sequence[ResolvedChange]) -> str:
    return "The folder holds" if PACKAGE_TABLES in changes[0].case.facts else "--out DIR builds"


def _only_views_read(change: ResolvedChange) -> bool:
    return change.operation == "rename" and change.dialect == "postgres" and is_safe_at_once(change)


def blind_spots(changes: Sequence[ResolvedChange]) -> str:
    unseen = ["readers that leave no lineage"]
    if any(each.dialect in _DATABASES for each in changes):
        unseen = ["triggers, functions and application code, which the catalog does not record"]
    if all(each.live and each.dialect == "postgres" for each in changes):
        unseen = ["application code, and SQL that a function builds from names it is given"]
    if not all(any(member.queries for member in each.members) for each in changes):
        unseen.append("ad hoc queries, since none is recorded for the table")
    cleared = (entry for each in changes for entry in each.impact.consumers("clear"))
    if on_lineage := {entry.urn for entry in cleared if entry.basis == "lineage"}:
        unseen.append(f"the code of {counted(len(on_lineage), 'reader')} cleared by column lineage")
    return f"{'; '.join(unseen)}."


def _reach(radius: Impact, cut_short: bool) -> str:
    if not (consumers := each_once(radius.assets)):
        return f"No downstream asset {'could be found' if cut_short else 'is in the catalog'}."
    total = counted(len(consumers), "downstream asset")
    return f"{'At least ' if cut_short else ''}{total}: {tally(radius)}."


def _staged(changes: Sequence[ResolvedChange]) -> str:
    read = [each for each in changes if each.is_breaking and each.impact.consumers("exposed")]
    direct = {e.urn for each in read for e in each.impact.consumers("exposed") if e.via == "direct"}
    readers = f"the {len(direct):,} direct readers" if len(direct) != 1 else "the direct reader"
    if len(read) != 1:
        subjects = listed(list(dict.fromkeys(each.subject for each in read)))
        return f"Move {readers} off {subjects} first. {_package(changes)} the stages."
    [change] = read
    is_table_rename = change.is_of_table and change.operation == "rename"
    template = _STAGED_TABLE_RENAME if is_table_rename else _STAGED[change.operation]
    return template.format(subject=change.subject, to=change.to, readers=readers)
