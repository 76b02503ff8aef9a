"""Finding the tables that SQL names, and reading all that a lease holds of them."""

from collections import Counter
from collections.abc import Collection, Iterable

from agent_graph.datahub.discovery import Discovery
from agent_graph.datahub.names import datasets_named
from agent_graph.datahub.reader import Reader
from agent_graph.planner.tables import label_of, logical_tables
from agent_graph.runtime.context import Context
from agent_graph.runtime.warrants.signing import sign
from guards.core.case import Case
from guards.core.errors import InputError
from guards.core.urns import platform_of
from guards.core.words import listed
from guards.impact.tables import Tables
from guards.jobs.lease.binding import bind
from guards.jobs.lease.usage import as_written, likely_tables, table_names
from guards.records.warrants.readable import readable
from guards.records.warrants.record import Record
from guards.sql.dialects import dialect_of
from guards.sql.parsing import Name


def find_tables(
    sql: str, given: Collection[str], discovery: Discovery
) -> tuple[list[Name], dict[Name, str]]:
    """Return the names in the SQL, and the URN of each that the catalog has.

    A name that fits several is an error. Raises UnresolvedSqlError for SQL that cannot be read.
    """
    found = datasets_named({last: [last] for last in likely_tables(sql)}, discovery)
    # The dialect is that of the tables that were given, or else of most that the text may name.
    held = Counter(p for each in found.values() for p in sorted(set(map(platform_of, each.urns))))
    dialect = dialect_of(*map(platform_of, sorted(given)), *(p for p, _ in held.most_common()))
    names = table_names(sql, dialect)
    lasts = sorted({name[-1] for name in names})
    found |= datasets_named({last: [last] for last in lasts if last not in found}, discovery)
    urns = [*given, *(urn for last in lasts for urn in found[last].urns)]
    tables = (t.led_by(given) for t in logical_tables(list(dict.fromkeys(urns)), discovery))
    bound = bind(names, [table.members for table in tables], given)
    for name, fits in bound.items():
        if len(fits) > 1 or (not found[name[-1]].complete and not set(fits) & set(given)):
            which = listed([label_of(urn) for urn in fits]) if len(fits) > 1 else "too many tables"
            message = f"`{as_written(name)}` fits {which}: say which with --dataset"
            raise InputError(message, code="ambiguous_dataset")
    return names, {name: fits[0] for name, fits in bound.items() if fits}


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
