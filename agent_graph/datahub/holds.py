"""Reading the holds in force from Warrant's incidents and documents."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from agent_graph.datahub.aspects import is_removed, label_urns
from agent_graph.datahub.gms import Gms, aspect_of
from agent_graph.datahub.records import entities, filtered_urns, incident_state, records_on
from guards.core.errors import UnavailableError
from guards.core.snapshot import Gap
from guards.records.holds.hold import Contained, Hold, Holds, hold_id, hold_of
from guards.records.writeback.marks import INCIDENT_PREFIX, TAG_PREFIX


def read_holds(gms: Gms) -> Holds:
    """Return every hold in force, the latest first. A failed read is a gap.

    `.on(urns)` narrows the result to an asset and its siblings.
    """
    try:
        return read_holds_or_raise(gms)
    except UnavailableError as error:
        return Holds(gaps=(Gap("", f"the holds could not be read: {error}"),))


def read_holds_or_raise(gms: Gms) -> Holds:
    tables_by_incident = _open_incidents(gms)
    tables = {urn for urns in tables_by_incident.values() for urn in urns}
    containments: defaultdict[str, list[Contained]] = defaultdict(list)
    unexplained = set(tables_by_incident)
    for issued, text in records_on(gms, tables):
        own = set(issued.record.own_incidents)
        if issued.record.kind != "certificate":  # It names the incidents that it resolves.
            unexplained -= own
        if issued.record.kind == "containment" and not own.isdisjoint(tables_by_incident):
            contained = Contained(issued, text)
            containments[hold_id(contained.failures)].append(contained)
    holds = [
        _with_marks(gms, hold_of(records, tables_by_incident, _tagged(gms, name, records)))
        for name, records in sorted(containments.items())
    ]
    gaps = (
        Gap(urn, f"{urn} is open, but its document cannot be found: restore it, or resolve it")
        for urn in sorted(unexplained)
    )
    return Holds(tuple(sorted(holds, key=lambda hold: hold.since, reverse=True)), tuple(gaps))


def _open_incidents(gms: Gms) -> dict[str, list[str]]:
    """The index lags, so it only says where to look."""
    listed = filtered_urns(gms, ["INCIDENT"], "state", ["ACTIVE"])
    ours = (urn for urn in listed if urn.startswith(INCIDENT_PREFIX))
    return {
        entity["urn"]: aspect_of(entity, "incidentInfo").get("entities") or []
        for entity in entities(gms, ours, ["incidentInfo"])
        if incident_state(entity) == "ACTIVE"
    }


def _tagged(gms: Gms, name: str, records: Sequence[Contained]) -> list[str]:
    if all(len(each.quarantined) == each.count for each in records):
        return []
    return filtered_urns(gms, None, "tags", [TAG_PREFIX + name])


def _with_marks(gms: Gms, hold: Hold) -> Hold:
    found = {
        each["urn"]: each for each in entities(gms, hold.quarantined, ["globalTags", "status"])
    }
    unmarked = {
        asset
        for asset, tag in hold.taggings
        for entity in [found.get(asset, {})]
        if tag not in label_urns(entity) and not is_removed(entity)
    }
    return replace(hold, unmarked=tuple(sorted(unmarked)))
