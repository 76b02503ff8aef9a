"""The change job's questions to the user's own database."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from agent_graph.adapters.dependents import read_dependents
from agent_graph.adapters.warehouse import WAREHOUSE, in_postgres
from agent_graph.config.settings import Settings
from agent_graph.runtime.context import Context
from guards.core.canonical import plain
from guards.core.case import Case
from guards.core.policy import Policy
from guards.core.snapshot import Snapshot
from guards.core.urns import platform_of
from guards.jobs.change.change import resolve_changes
from guards.jobs.change.database.counts import take_counts
from guards.jobs.change.database.facts import DATABASE
from guards.jobs.change.step import ChangeStep
from guards.probes import Executor
from guards.sql.dialects import dialect_of


def ask_database(
    step: ChangeStep, snapshot: Snapshot, policy: Policy, context: Context
) -> dict[str, Any]:
    """Return the facts to add to the case: none, if no table belongs to a connected database."""
    urns = sorted(set(_stored(snapshot, step.datasets)))

    def read() -> Any:
        return _read(Case(step, snapshot, policy, datetime.now(UTC)), urns, context.settings)

    found = context.exchanges.optional_exchange(WAREHOUSE, {"dependents": urns}, read)
    return {DATABASE: found} if found else {}


def _stored(snapshot: Snapshot, urns: Sequence[str]) -> Iterator[str]:
    """dbt builds a model's table anew, so the database refuses no change to it."""
    for members in map(snapshot.with_siblings, urns):
        if not any(member.platform == "dbt" and member.sql for member in members):
            yield from (m.urn for m in members if dialect_of(m.platform) and m.presence == "live")


def _read(case: Case, urns: Sequence[str], settings: Settings) -> Any:
    if settings.warehouse_url is None or not urns:
        return None
    # Most runs have no connection, and should not wait for these imports.
    from agent_graph.adapters.reflection import reflect_dependents
    from agent_graph.executors.warehouse import other_engine

    if url := other_engine(settings.warehouse_url.get_secret_value()):
        tables = reflect_dependents(url, urns)
        return {"tables": tables} if tables else None
    own = [urn for urn in urns if platform_of(urn) == "postgres"]
    return in_postgres(settings, lambda executor: read_facts(executor, case, own)) if own else None


def read_facts(executor: Executor, case: Case, urns: Sequence[str]) -> dict[str, Any] | None:
    facts = {"tables": read_dependents(executor, urns)}
    if not facts["tables"]:
        return None
    changes = resolve_changes(replace(case, facts={DATABASE: facts}))
    return facts | {"counts": plain(take_counts(executor, changes))}
