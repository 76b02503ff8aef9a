"""Finding the tables that SQL names, and reading all that a lease holds of them."""

from collections.abc import Collection, Iterable, Sequence

from agent_graph.datahub.discovery import Discovery
from agent_graph.datahub.names import datasets_named
from agent_graph.datahub.reader import Reader
from agent_graph.planner.grounding.tables import label_of, logical_tables
from agent_graph.runtime.context import Context
from agent_graph.runtime.warrants.signing import sign
from guards.core.case import Case
from guards.core.errors import InputError
from guards.core.words import listed
from guards.impact.tables import Tables
from guards.jobs.lease.binding import bind
from guards.jobs.lease.usage import as_written
from guards.records.warrants.readable import readable
from guards.records.warrants.record import Record
from guards.sql.parsing import Name


def find_tables(
    names: Sequence[Name], given: Collection[str], discovery: Discovery
) -> dict[Name, str]:
    """Return the URN of each name that the catalog has. A name that fits several is an error."""
    found = datasets_named({last: [last] for last in sorted({n[-1] for n in names})}, discovery)
    urns = [*given, *(urn for each in found.values() for urn in each.urns)]
    cut_short = {last for last, each in found.items() if not each.complete}
    tables = (t.led_by(given) for t in logical_tables(list(dict.fromkeys(urns)), discovery))
    bound = bind(names, [table.members for table in tables], given)
    for name, fits in bound.items():
        if len(fits) > 1 or (name[-1] in cut_short and not set(fits) & set(given)):
            which = listed([label_of(urn) for urn in fits]) if len(fits) > 1 else "too many tables"
            message = f"`{as_written(name)}` fits {which}: say which with --dataset"
            raise InputError(message, code="ambiguous_dataset")
    return {name: fits[0] for name, fits in bound.items() if fits}


def read_leased(reader: Reader, urns: Iterable[str]) -> None:
    wanted, read = set(urns), set[str]()
    # A pairing may be stored on one side only, so a neighbour can turn out to be a sibling.
    while fresh := wanted - read:
        read |= reader.read(fresh)
        reader.read_neighbours(fresh)
        tables = Tables(reader.assets)
        wanted = {member for urn in read for member in tables.members(urn)}


def signed_lease(record: Record, case: Case, context: Context) -> str:
    # No run is named: it would change the lease each time, and means nothing on another machine.
    hours = case.policy.lease.valid_hours
    return readable(sign(context, record, run="", at=case.now, valid_hours=hours))
