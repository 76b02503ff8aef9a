"""Reading Warrant's own records and marks back from a catalog."""

import re
from collections.abc import Iterable
from itertools import count

from agent_graph.datahub.aspects import is_removed, items_of
from agent_graph.datahub.gms import Entity, Gms, aspect_of
from agent_graph.datahub.paging import PAGE_SIZE
from guards.core.urns import entity_type
from guards.records.warrants.document import record_in
from guards.records.warrants.record import ID_PATTERN, Issued, document_urn, withdrawal_urn
from guards.records.writeback.marks import PASSPORT, PROTECTIONS, incident_urn


def read_document(gms: Gms, urn: str) -> str | None:
    """Return its text, or None if there is no such document."""
    entity = gms.get(urn, ["documentInfo", "status"])
    return None if is_removed(entity) else document_of(entity)


def document_of(entity: Entity) -> str | None:
    info = aspect_of(entity, "documentInfo")
    return (info.get("contents") or {}).get("text") or "" if info else None


def read_record(gms: Gms, record_id: str) -> Issued | None:
    return record_in(read_document(gms, document_urn(record_id)) or "", record_id)


def current_passport(gms: Gms, asset: str) -> Issued | None:
    values = properties_of(gms.get(asset, ["structuredProperties"])).get(PASSPORT, [])
    ids = [value for value in values if re.fullmatch(ID_PATTERN, str(value))]
    return read_record(gms, str(ids[0])) if ids else None


def protections(gms: Gms, urns: Iterable[str]) -> list[tuple[str, str]]:
    """Return each table's certificates of past incidents, without those that were withdrawn."""
    tables = sorted(urn for urn in set(urns) if entity_type(urn) == "dataset")
    found = [
        (entity["urn"], str(value))
        for start in range(0, len(tables), PAGE_SIZE)
        for entity in gms.batch_get(
            "dataset", tables[start : start + PAGE_SIZE], ["structuredProperties"]
        )
        for value in properties_of(entity).get(PROTECTIONS, ())
        if re.fullmatch(ID_PATTERN, str(value))
    ]
    return sorted(each for each in found if read_document(gms, withdrawal_urn(each[1])) is None)


def properties_of(entity: Entity) -> dict[str, list[object]]:
    return {
        each["propertyUrn"]: list(map(_bare, items_of(each, "values")))
        for each in items_of(aspect_of(entity, "structuredProperties"), "properties")
    }


def existing(gms: Gms, urns: Iterable[str]) -> set[str]:
    """Return the tags and structured properties, of these, that are defined."""
    return {
        urn
        for urn in urns
        if aspect_of(gms.get(urn, [definition_aspect(urn)]), definition_aspect(urn))
    }


def definition_aspect(urn: str) -> str:
    return "tagProperties" if urn.startswith("urn:li:tag:") else "propertyDefinition"


def open_incident_urn(gms: Gms, asset: str, key: str) -> str:
    """The same failure keeps its URN while it is open, and gets the next once it was resolved."""
    urns = (incident_urn(asset, key, occurrence) for occurrence in count())
    return next(urn for urn in urns if incident_state(gms.get(urn, ["incidentInfo"])) != "RESOLVED")


def incident_state(entity: Entity) -> str | None:
    state: str | None = (aspect_of(entity, "incidentInfo").get("status") or {}).get("state")
    return state


def _bare(value: object) -> object:
    """A stored value is a union: `{"string": "a"}` or `{"double": 1.0}`."""
    return next(iter(value.values())) if isinstance(value, dict) else value
