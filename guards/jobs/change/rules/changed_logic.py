from guards.core.rules import Hits
from guards.jobs.change.change import ResolvedChange


def changed_logic(change: ResolvedChange) -> Hits:
    if change.operation == "recompute":
        for consumer in (*change.impact.consumers("exposed"), *change.impact.consumers("unknown")):
            yield consumer.urn, f"{consumer.name}: {consumer.reason}"
