from guards.core.rules import Hits
from guards.jobs.change.change import ResolvedChange


def breaking_lineage(change: ResolvedChange) -> Hits:
    for consumer in change.broken:
        yield consumer.urn, f"{consumer.name}: {consumer.reason}"
