"""Is this held? And the request that puts a hold's lost tags back."""

from agent_graph.datahub.discovery import Discovery
from agent_graph.datahub.holds import read_holds
from agent_graph.datahub.reader import Reader
from agent_graph.jobs.incident_events import named_table
from agent_graph.runtime.context import Context
from agent_graph.runtime.request import Request
from guards.core.errors import InputError
from guards.core.plan import Plan
from guards.core.urns import entity_type
from guards.jobs.incident.event import Event, Signal
from guards.records.holds.hold import Hold, Holds


def holds_on(name: str | None, context: Context) -> Holds:
    """Raises for a name that is not one asset, since a misspelt table must not pass as free."""
    if name is None:
        return read_holds(context.gms)
    urn = name if entity_type(name) else named_table(name, Discovery(context.tools, context.gms))
    reader = Reader(context.gms)
    members = reader.read([urn])
    if reader.assets[urn].presence == "missing":
        raise InputError(f"`{urn}` is not in the catalog: check the name", code="unknown_dataset")
    found = read_holds(context.gms).on(members)
    return Holds(found.holds, (*found.gaps, *reader.snapshot().gaps))


def restoring(hold: Hold) -> Request:
    """Containing the same failures again proposes the same hold, with all its tags."""
    signals = tuple(
        Signal(
            dataset=failure.dataset,
            # Several columns with no rule came from the assertion, which names them again.
            column=next(iter(failure.columns), None)
            if failure.rule or len(failure.columns) == 1
            else None,
            rule=failure.rule,
            severity=failure.severity,
            assertion=failure.source,
        )
        for failure in hold.failures
    )
    event = Event(format=1, failures=signals).model_dump(mode="json", exclude_defaults=True)
    return Request(plan=Plan(job="incident"), inputs={"event": event})
