from guards.core.rules import Hits
from guards.jobs.change.change import ResolvedChange


def missing_owner(change: ResolvedChange) -> Hits:
    if not change.case.snapshot.owners(change.table.urn):
        yield change.table.urn, "the table has no owner to agree to the change"
