"""Stored aspects, turned into the facts of a snapshot."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from operator import attrgetter
from typing import Any, Final

from agent_graph.datahub import aspects
from agent_graph.datahub.aspects import items_of
from agent_graph.datahub.definitions import statements_of, texts_of
from agent_graph.datahub.gms import Entity, aspect_of
from agent_graph.datahub.paging import Row
from agent_graph.datahub.stored import Stored
from guards.core.field_paths import column_name, matching_names
from guards.core.snapshot import (
    Assertion,
    Asset,
    Column,
    ColumnEdge,
    ForeignKey,
    Incident,
    Label,
    Owner,
    Presence,
    Query,
)
from guards.core.urns import entity_type, field_urn, name_of, platform_of, split_field_urn

_EDGE_KEY: Final = attrgetter("source", "source_column", "column")
"""An edge's own order and hash, which are several times slower."""


def assemble(stored: Stored) -> dict[str, Asset]:
    inputs = defaultdict(set, {urn: set(found) for urn, found in stored.inputs.items()})
    edges: defaultdict[str, list[ColumnEdge]] = defaultdict(list)
    siblings: defaultdict[str, set[str]] = defaultdict(set)
    for urn, entity in stored.assets.items():
        inputs[urn].update(stored.unlinked_inputs.get(urn, ()))
        if not entity:
            continue
        inputs[urn].update(aspects.input_urns(entity))
        for output in aspects.output_urns(entity):
            inputs[output].add(urn)
        for landing, held in stored.edges[urn].items():
            edges[landing] += held
            if landing == urn:
                inputs[urn].update(edge.source for edge in held)
        for sibling in aspects.sibling_urns(entity):
            siblings[urn].add(sibling)
            siblings[sibling].add(urn)
    return {
        urn: _asset(urn, stored, inputs[urn], edges[urn], siblings[urn] - {urn})
        for urn in sorted(stored.assets)
    }


def ingestion_times(stored: Stored) -> dict[str, datetime]:
    times = {}
    for urn, entity in stored.assets.items():
        system = ((entity or {}).get("schemaMetadata") or {}).get("systemMetadata") or {}
        if system.get("lastObserved"):
            times[urn] = _moment(system["lastObserved"])
    return times


def field_spellings(urn: str, path: str) -> set[str]:
    """The URNs under which a column's own entity may be stored."""
    return {field_urn(urn, name) for name in (path, column_name(path), column_name(path).lower())}


def _asset(
    urn: str, stored: Stored, inputs: set[str], edges: list[ColumnEdge], siblings: set[str]
) -> Asset:
    kind = entity_type(urn)
    entity = stored.assets[urn] or {}
    main = aspect_of(entity, aspects.MAIN_ASPECT.get(kind, ""))
    edited = aspect_of(entity, "editableDatasetProperties")
    deprecation = aspect_of(entity, "deprecation")
    schema = aspect_of(entity, "schemaMetadata")
    return Asset(
        urn=urn,
        kind=kind,
        name=main.get("name") or main.get("title") or name_of(urn),
        platform=platform_of(urn),
        presence=_presence(stored.assets[urn]),
        description=edited.get("description") or main.get("description") or "",
        subtypes=tuple(items_of(aspect_of(entity, "subTypes"), "typeNames")),
        url=main.get("externalUrl") or main.get("chartUrl") or main.get("dashboardUrl") or "",
        properties=main.get("customProperties") or {},
        deprecation=(deprecation.get("note") or "") if deprecation.get("deprecated") else None,
        labels=_labels(aspects.label_urns(entity), stored),
        owners=tuple(sorted({_owner(owner, stored) for owner in aspects.owner_urns(entity)})),
        domains=_labels(items_of(aspect_of(entity, "domains"), "domains"), stored),
        siblings=tuple(sorted(siblings)),
        columns=_columns(urn, entity, stored),
        primary_key=tuple(map(column_name, items_of(schema, "primaryKeys"))),
        foreign_keys=tuple(map(_foreign_key, items_of(schema, "foreignKeys"))),
        inputs=tuple(sorted(inputs - {urn})),
        edges=tuple(edge for _, edge in sorted({_EDGE_KEY(e): e for e in edges}.items())),
        sql=tuple(sorted(set(statements_of(urn, stored)))),
        texts=tuple(sorted(set(texts_of(urn, stored)))),
        queries=tuple(sorted(set(_queries(stored.queries.get(urn, ()), stored)))),
        assertions=tuple(_assertions(stored.assertions.get(urn, ()), stored)),
        incidents=tuple(
            sorted(
                {Incident(r["urn"], r.get("title") or "") for r in stored.incidents.get(urn, ())}
            )
        ),
    )


def _presence(entity: Entity | None) -> Presence:
    if entity is None:
        return "unread"
    if not entity.keys() - {"urn"}:
        return "missing"
    return "removed" if aspects.is_removed(entity) else "live"


def _labels(urns: Iterable[str], stored: Stored) -> tuple[Label, ...]:
    labels = set()
    for urn in urns:
        about = (
            stored.detail(urn, "tagProperties")
            or stored.detail(urn, "glossaryTermInfo")
            or stored.detail(urn, "domainProperties")
        )
        description = about.get("description") or about.get("definition") or ""
        parents = items_of(stored.detail(urn, "glossaryRelatedTerms"), "isRelatedTerms")
        inherits = tuple(
            stored.detail(parent, "glossaryTermInfo").get("name") or name_of(parent)
            for parent in sorted(parents)
        )
        labels.add(Label(urn, about.get("name") or name_of(urn), description, inherits))
    return tuple(sorted(labels))


def _owner(urn: str, stored: Stored) -> Owner:
    about = stored.detail(urn, "corpUserInfo") or stored.detail(urn, "corpGroupInfo")
    edited = stored.detail(urn, "corpUserEditableInfo")
    name = edited.get("displayName") or about.get("displayName") or about.get("fullName")
    return Owner(urn, name or name_of(urn))


def _columns(urn: str, entity: Entity, stored: Stored) -> tuple[Column, ...]:
    schema, edited = stored.schema(urn), aspects.edited_fields(entity)
    if not (schema.labels or edited or urn in stored.inspected):
        return schema.columns
    names = [column.name for column in schema.columns]
    edits: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
    for edit in edited:
        name = column_name(edit["fieldPath"])
        for match in [name] if name in names else matching_names(name, names):
            edits[match].append(edit)
    columns = []
    for place, column in enumerate(schema.columns):
        spellings = field_spellings(urn, column.path) if urn in stored.inspected else ()
        own = [stored.details.get(spelling, {}) for spelling in spellings]
        added = (
            label for each in (*edits[column.name], *own) for label in aspects.label_urns(each)
        )
        described = (edit.get("description") for edit in edits[column.name])
        columns.append(
            replace(
                column,
                description=next(filter(None, described), column.description),
                labels=_labels((*schema.labels.get(place, ()), *added), stored),
                deprecated=any(aspect_of(e, "deprecation").get("deprecated") for e in own),
            )
        )
    return tuple(columns)


def _foreign_key(key: Mapping[str, Any]) -> ForeignKey:
    return ForeignKey(
        _column_names(items_of(key, "sourceFields")),
        key["foreignDataset"],
        _column_names(items_of(key, "foreignFields")),
    )


def _column_names(urns: Iterable[str]) -> tuple[str, ...]:
    return tuple(column_name((split_field_urn(urn) or ("", urn))[1]) for urn in urns)


def _queries(rows: Iterable[Row], stored: Stored) -> Iterator[Query]:
    for urn in (row["urn"] for row in rows):
        about = stored.detail(urn, "queryProperties")
        if not aspects.is_removed(stored.details.get(urn, {})):
            yield Query(urn, about.get("name") or "", aspects.sql_of(about.get("statement")))


def _assertions(rows: Iterable[Row], stored: Stored) -> Iterator[Assertion]:
    for urn, row in sorted({row["urn"]: row for row in rows}.items()):
        if aspects.is_removed(stored.details.get(urn, {})):
            continue
        info = stored.detail(urn, "assertionInfo")
        kinds = ("datasetAssertion", "customAssertion", "fieldAssertion", "sqlAssertion")
        body: dict[str, Any] = next((info[kind] for kind in kinds if info.get(kind)), {})
        body = body | (body.get("fieldValuesAssertion") or body.get("fieldMetricAssertion") or {})
        single = body.get("field") or body.get("fieldPath")
        fields = items_of(body, "fields") or ([single] if single else [])
        standard = {k: v["value"] for k, v in (body.get("parameters") or {}).items() if v}
        run: Row = next(iter(items_of(row.get("runEvents"), "runEvents")), {})
        yield Assertion(
            urn=urn,
            name=body.get("nativeType") or info.get("description") or body.get("type") or "",
            columns=_column_names(f["path"] if isinstance(f, dict) else f for f in fields),
            operator=body.get("operator") or "",
            aggregation=body.get("aggregation") or body.get("metric") or "",
            parameters=(body.get("nativeParameters") or {}) | standard,
            logic=body.get("logic") or body.get("statement") or "",
            result=(run.get("result") or {}).get("type") or "",
            result_at=_moment(run["timestampMillis"]) if run else None,
        )


def _moment(milliseconds: int) -> datetime:
    return datetime.fromtimestamp(milliseconds // 1000, UTC)
