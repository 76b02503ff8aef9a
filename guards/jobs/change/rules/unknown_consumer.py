from guards.core.rules import Hits
from guards.jobs.change.change import ResolvedChange


def unknown_consumer(change: ResolvedChange) -> Hits:
    for consumer in change.impact.consumers("unknown"):
        yield consumer.urn, f"{consumer.name}: {consumer.reason}"
