from guards.core.rules import Hits
from guards.jobs.change.change import ResolvedChange


def breaking_lineage(change: ResolvedChange) -> Hits:
    if change.is_breaking:
        for consumer in change.impact.consumers("exposed"):
            yield consumer.urn, f"{consumer.name}: {consumer.reason}"
