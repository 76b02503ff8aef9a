"""The database's answers, as a case holds them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Final

from pydantic import TypeAdapter

from guards.core.case import Case
from guards.core.dependents import LiveTable
from guards.core.snapshot import Gap
from guards.core.words import listed
from guards.impact.tables import top_level_names
from guards.probes.counts import Count

DATABASE: Final = "database"


@dataclass(frozen=True, slots=True)
class DatabaseFacts:
    tables: dict[str, LiveTable | None] = field(default_factory=dict)
    """By URN. None is for a table that should be there and is not."""
    counts: dict[str, Count] = field(default_factory=dict)
    """By the change that each is about."""


_FACTS: Final = TypeAdapter(DatabaseFacts)


def database_of(case: Case) -> DatabaseFacts:
    return _FACTS.validate_python(case.facts.get(DATABASE, {}))


def disagreements(case: Case) -> Iterator[Gap]:
    for urn, live in database_of(case).tables.items():
        if live is None:
            yield Gap(urn, "the database has no such table: ingest it again")
            continue
        known = {name.lower() for name in top_level_names(case.snapshot.assets[urn])}
        real = {column.name.lower() for column in live.columns}
        for place, names in (("catalog", known - real), ("database", real - known)):
            if names:
                yield Gap(urn, f"only the {place} has {listed(sorted(names))}: ingest it again")
