from guards.core.rules import Hits
from guards.jobs.change.change import ResolvedChange


def changed_logic(change: ResolvedChange) -> Hits:
    reached = []
    if change.operation == "recompute":
        reached = [*change.impact.consumers("exposed"), *change.impact.consumers("unknown")]
    elif change.operation == "retype" and change.is_breaking and not change.broken:
        reached = change.impact.consumers("exposed")
    # Only dbt reads a private model, and whatever is built on it is listed by itself.
    private = change.head.private if change.head else frozenset()
    for consumer in reached:
        if private.isdisjoint((consumer.urn, *consumer.siblings)):
            yield consumer.urn, f"{consumer.name}: {consumer.reason}"
