from guards.core.rules import Hits
from guards.jobs.change.change import ResolvedChange


def open_incident(change: ResolvedChange) -> Hits:
    for incident in {incident for member in change.members for incident in member.incidents}:
        yield incident.urn, f"the table has an open incident: {incident.title or incident.urn}"
