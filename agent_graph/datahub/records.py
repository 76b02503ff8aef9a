"""Reading Warrant's own records and marks back from a catalog."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, groupby
from typing import Final

from agent_graph.datahub.aspects import is_removed, items_of
from agent_graph.datahub.gms import Entity, Gms, aspect_of
from agent_graph.datahub.long_documents import whole_text
from agent_graph.datahub.paging import PAGE_SIZE
from guards.core.errors import UnavailableError
from guards.core.urns import entity_type
from guards.records.holds.hold import hold_id, recorded_failures
from guards.records.warrants.document import record_in
from guards.records.warrants.record import (
    DOCUMENT_PREFIX,
    ID_PATTERN,
    Issued,
    document_urn,
    withdrawal_urn,
)
from guards.records.writeback.marks import PASSPORT, PROTECTIONS, incident_urn

_SEARCH_WINDOW: Final = 10_000
"""DataHub pages no further, and its `total` stops there too."""


def read_document(gms: Gms, urn: str) -> str | None:
    """Return its text, or None if there is no such document."""
    entity = gms.get(urn, ["documentInfo", "status"])
    return None if is_removed(entity) else document_of(entity)


def document_of(entity: Entity) -> str | None:
    info = aspect_of(entity, "documentInfo")
    return whole_text(info) if info else None


def read_record(gms: Gms, record_id: str) -> Issued | None:
    return record_in(read_document(gms, document_urn(record_id)) or "", record_id)


def current_passport(gms: Gms, asset: str) -> Issued | None:
    values = properties_of(gms.get(asset, ["structuredProperties"])).get(PASSPORT, [])
    ids = [value for value in values if re.fullmatch(ID_PATTERN, str(value))]
    return read_record(gms, str(ids[0])) if ids else None


def records_on(gms: Gms, assets: Iterable[str]) -> list[tuple[Issued, str]]:
    """Return each intact record that is attached to one of the assets, with its document's text."""
    urns = {
        urn
        for page in _in_pages(assets)
        for urn in _documents_on(gms, page)
        if re.fullmatch(DOCUMENT_PREFIX + ID_PATTERN, urn)
    }
    return [
        (issued, text)
        for entity in entities(gms, urns, ["documentInfo", "status"])
        if not is_removed(entity) and (text := document_of(entity))
        if (issued := record_in(text, entity["urn"].removeprefix(DOCUMENT_PREFIX)))
    ]


def _documents_on(gms: Gms, assets: Sequence[str]) -> list[str]:
    try:
        return filtered_urns(gms, ["DOCUMENT"], "relatedAssets", assets)
    except UnavailableError as error:
        if "'DOCUMENT'" in str(error) and "'EntityType'" in str(error):
            return []  # Before 1.4 DataHub has no such type, so no record was ever written.
        raise


def protections(gms: Gms, urns: Iterable[str]) -> list[tuple[str, str]]:
    """Return each table's latest certificate of each past incident, unless it was withdrawn.

    An ingestion may overwrite the property, and the index of documents lags, so both are read.
    """
    tables = {urn for urn in urns if entity_type(urn) == "dataset"}
    found = {
        (entity["urn"], str(value))
        for entity in entities(gms, tables, ["structuredProperties"])
        for value in properties_of(entity).get(PROTECTIONS, ())
        if re.fullmatch(ID_PATTERN, str(value))
    }
    certificates = [
        each for each, _ in records_on(gms, tables) if each.record.kind == "certificate"
    ]
    found |= {(each.record.request["datasets"][0], each.record.id) for each in certificates}
    standing = [
        each for each in sorted(found) if read_document(gms, withdrawal_urn(each[1])) is None
    ]
    ids = {record_id for _, record_id in standing}
    replaced = _replaced([each for each in certificates if each.record.id in ids])
    return [(table, record_id) for table, record_id in standing if record_id not in replaced]


def _replaced(certificates: Sequence[Issued]) -> set[str]:
    """Return the ids of those that a later certificate of the same failures stands in for."""
    in_order = sorted(certificates, key=lambda each: (each.issued_at, each.record.id))
    latest = {hold_id(recorded_failures(each.record)): each.record.id for each in in_order}
    return {each.record.id for each in certificates} - set(latest.values())


def filtered_urns(
    gms: Gms, types: Sequence[str] | None, field: str, values: Sequence[str]
) -> list[str]:
    """Return all that the index has with one of the values, or raise if it gives only a part."""
    asked = {"types": types, "field": field, "values": values, "count": PAGE_SIZE}
    found: set[str] = set()
    for start in range(0, _SEARCH_WINDOW, PAGE_SIZE):
        page = gms.graphql("filtered_urns", start=start, **asked)["searchAcrossEntities"]
        if not page:
            break
        found.update(row["entity"]["urn"] for row in page["searchResults"])
        if start + PAGE_SIZE >= page["total"]:
            if page["total"] <= len(found) < _SEARCH_WINDOW:
                return sorted(found)
            break
    message = f"DataHub gave only part of a search by `{field}`: try again"
    raise UnavailableError(message, code="catalog_failed")


def entities(gms: Gms, urns: Iterable[str], aspects: Sequence[str]) -> Iterator[Entity]:
    for kind, members in groupby(sorted(set(urns)), entity_type):
        for page in _in_pages(members):
            yield from gms.batch_get(kind, page, aspects)


def _in_pages(urns: Iterable[str]) -> Iterator[list[str]]:
    ordered = sorted(urns)
    return (ordered[start : start + PAGE_SIZE] for start in range(0, len(ordered), PAGE_SIZE))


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
