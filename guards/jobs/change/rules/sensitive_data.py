from guards.core.labels import column_sensitivity
from guards.core.rules import Hits
from guards.core.words import listed
from guards.jobs.change.change import ResolvedChange


def sensitive_data(change: ResolvedChange) -> Hits:
    case, name = change.case, change.column.name
    patterns = case.policy.sensitive.labels
    labels, are_its_own = column_sensitivity(change.members, name, patterns)
    holder = name if are_its_own else "the table"
    if labels:
        names = sorted({label.name for label in labels})
        yield change.table.urn, f"{holder} is marked {listed(names)}"
