"""Asks the user's database how many rows break an incident's rules."""

from collections.abc import Sequence
from typing import Any

from agent_graph.adapters.warehouse import WAREHOUSE, in_postgres, stored_names
from agent_graph.runtime.context import Context
from guards.core.canonical import plain
from guards.core.failure import Failure
from guards.core.snapshot import Snapshot
from guards.core.urns import name_of
from guards.jobs.incident.counts import BAD_ROWS, count_bad_rows
from guards.jobs.incident.failure import row_rule
from guards.probes import Executor


def ask_bad_rows(
    failures: Sequence[Failure], snapshot: Snapshot, context: Context
) -> dict[str, Any]:
    """Return the facts to add to the case: none, if no table belongs to a connected database."""
    stored = [
        (member.urn, failure)
        for failure in failures
        for member in snapshot.with_siblings(failure.dataset)
        if failure.rule and member.platform == "postgres"
    ]
    if not stored:
        return {}

    def read(executor: Executor) -> Any:
        names = stored_names(executor, [urn for urn, _ in stored])
        counts = {
            f"{failure.rule} in {name_of(urn)}": count_bad_rows(executor, rule, names[urn])
            for urn, failure in stored
            if urn in names and (rule := row_rule(failure, snapshot))
        }
        return plain(counts) or None

    asked = {"rules": [[urn, failure.rule] for urn, failure in stored]}
    found = context.exchanges.optional_exchange(
        WAREHOUSE, asked, lambda: in_postgres(context.settings, read)
    )
    return {BAD_ROWS: found} if found else {}
