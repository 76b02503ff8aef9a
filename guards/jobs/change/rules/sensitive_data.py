from guards.core.labels import column_sensitivity
from guards.core.rules import Hits
from guards.core.words import listed
from guards.jobs.change.change import ResolvedChange


def sensitive_data(change: ResolvedChange) -> Hits:
    patterns = change.case.policy.sensitive.labels
    holders: dict[str, list[str]] = {}
    for column in change.columns:
        labels, are_its_own = column_sensitivity(change.members, column.name, patterns)
        if labels:
            marks = listed(sorted({label.name for label in labels}))
            holders.setdefault(marks, []).append(column.name if are_its_own else "the table")
    for marks, names in holders.items():
        distinct = list(dict.fromkeys(names))
        verb = "is" if len(distinct) == 1 else "are"
        yield change.table.urn, f"{listed(distinct)} {verb} marked {marks}"
