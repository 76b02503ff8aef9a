from datetime import timedelta

from guards.core.rules import Hits
from guards.core.words import counted
from guards.jobs.change.change import ResolvedChange


def stale_evidence(change: ResolvedChange) -> Hits:
    case = change.case
    times = [case.snapshot.ingested_at.get(member.urn) for member in change.members]
    # Lineage hangs off each sibling, so a fresh one does not make up for a stale one.
    age = case.now - min(filter(None, times), default=case.now)
    if age > timedelta(hours=case.policy.change.max_evidence_age_hours):
        hours = age // timedelta(hours=1)
        ago = counted(age.days, "day") if age.days > 1 else counted(hours, "hour")
        yield change.table.urn, f"the table was last ingested {ago} ago"
