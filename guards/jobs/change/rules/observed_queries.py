from guards.core.rules import Hits
from guards.core.words import counted, listed
from guards.jobs.change.change import ResolvedChange
from guards.jobs.change.queries import broken_queries


def observed_queries(change: ResolvedChange) -> Hits:
    if using := broken_queries(change):
        names = [query.name for query in using if query.name]
        examples = f" ({listed(names, 2)})" if names else ""
        count = counted(len(using), "observed query", "observed queries")
        yield change.table.urn, f"{change.subject} is used in {count}{examples}"
