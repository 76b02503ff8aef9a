from guards.core.rules import Hits
from guards.jobs.change.change import ResolvedChange


def no_assertion(change: ResolvedChange) -> Hits:
    if not any(member.assertions for member in change.members):
        yield change.table.urn, "no assertion on the table would catch a bad change"
