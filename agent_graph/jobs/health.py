"""What `trust` and an investigation read: everything upstream, and what is recorded against it."""

from collections.abc import Iterable
from datetime import timedelta
from typing import Any, Final

from agent_graph.datahub.holds import read_holds
from agent_graph.datahub.reader import Reader
from agent_graph.datahub.records import records_on
from agent_graph.runtime.context import Context
from agent_graph.views.phrases import describe_plan
from guards.core.urns import entity_type
from guards.records.holds.hold import Holds

_RECENT: Final = timedelta(days=14)


def read_health(urns: Iterable[str], reader: Reader, context: Context) -> dict[str, Any]:
    upstream = reader.read_upstream(urns)
    reader.read_health(upstream)
    holds = holds_as_facts(read_holds(context.gms).on(upstream), reader)
    return holds | {"changes": recent_changes(upstream, context)}


def holds_as_facts(holds: Holds, reader: Reader | None = None) -> dict[str, Any]:
    """With a reader, a hold that may have been missed is a gap in its evidence."""
    if reader:
        for gap in holds.gaps:
            reader.add_gap(gap.subject, gap.message)
    return {"holds": [{"assets": list(h.assets), "sentence": h.sentence} for h in holds.holds]}


def recent_changes(urns: Iterable[str], context: Context) -> list[dict[str, str]]:
    """Those approved through Warrant, by their passports."""
    tables, since = {u for u in urns if entity_type(u) == "dataset"}, context.now() - _RECENT
    return [
        {"dataset": urn, "day": f"{issued.issued_at:%Y-%m-%d}", "what": describe_plan(request)}
        for issued, _ in records_on(context.gms, tables)
        if issued.record.kind == "passport" and issued.issued_at >= since
        for request in [issued.record.request]
        for urn in request.get("datasets", ())
    ]
