"""Filters, facets and sort keys, over the fields that DataHub's index would hold."""

import operator
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from agent_graph.local_catalog.aspects import Json, key_value
from agent_graph.local_catalog.catalog import LocalCatalog
from agent_graph.local_catalog.entity_types import (
    display_name,
    enum_name,
    environment,
    main_properties,
    platform_urn,
)
from agent_graph.local_catalog.quality import incidents_on, latest_results
from agent_graph.local_catalog.relationships import asserted_entities, pluck
from guards.core.errors import InputError
from guards.core.urns import entity_type

_Values = Callable[[LocalCatalog, str], list[Any]]
_MOST_TERM_BYTES = 32_766
_PROPERTY_PREFIX = "structuredProperties."


def _at(aspect: str, *path: str) -> _Values:
    return lambda catalog, urn: pluck(catalog.aspect(urn, aspect), *path)


def _custom_properties(catalog: LocalCatalog, urn: str) -> list[str]:
    properties = main_properties(catalog, urn).get("customProperties", {})
    return [f"{key}={value}" for key, value in properties.items()]


_tags = _at("globalTags", "tags", "tag")
_terms = _at("glossaryTerms", "terms", "urn")
_schema = ("schemaMetadata", "fields")
_edits = ("editableSchemaMetadata", "editableSchemaFieldInfo")

FIELDS: Mapping[str, _Values] = {
    "_entityType": lambda _, urn: [enum_name(entity_type(urn))],
    "browsePathV2": _at("browsePathsV2", "path", "id"),
    "columnCount": _at("datasetProfile", "columnCount"),
    "container": _at("container", "container"),
    "customProperties": _custom_properties,
    "deprecated": lambda c, urn: [bool(c.aspect(urn, "deprecation").get("deprecated"))],
    "domains": _at("domains", "domains"),
    "editedFieldGlossaryTerms": _at(*_edits, "glossaryTerms", "terms", "urn"),
    "editedFieldTags": _at(*_edits, "globalTags", "tags", "tag"),
    "entities": lambda c, urn: (
        pluck(c.aspect(urn, "querySubjects"), "subjects", "entity")
        + pluck(c.aspect(urn, "incidentInfo"), "entities")
    ),
    "entity": lambda c, urn: asserted_entities(c.aspect(urn, "assertionInfo")),
    "env": lambda c, urn: [environment(c, urn)],
    "fieldGlossaryTerms": _at(*_schema, "glossaryTerms", "terms", "urn"),
    "fieldPaths": _at(*_schema, "fieldPath"),
    "fieldTags": _at(*_schema, "globalTags", "tags", "tag"),
    "fineGrainedUpstreams": _at("upstreamLineage", "fineGrainedLineages", "upstreams"),
    "glossaryTerms": _terms,
    "hasActiveIncidents": lambda c, urn: [bool(incidents_on(c, urn, "ACTIVE"))],
    "hasFailingAssertions": lambda c, urn: ["FAILURE" in latest_results(c, urn).values()],
    "hasSiblings": lambda c, urn: [bool(c.aspect(urn, "siblings").get("siblings"))],
    "lastOperationTime": _at("operation", "lastUpdatedTimestamp"),
    "name": lambda c, urn: [display_name(c, urn)],
    "origin": lambda _, urn: [key_value(urn).get("origin")],
    "owners": _at("ownership", "owners", "owner"),
    "parentDocument": _at("documentInfo", "parentDocument", "document"),
    "platform": lambda c, urn: [platform_urn(c, urn)],
    "relatedAssets": _at("documentInfo", "relatedAssets", "asset"),
    "removed": lambda c, urn: [c.is_removed(urn)],
    "rowCount": _at("datasetProfile", "rowCount"),
    "source": _at("queryProperties", "source"),
    "state": _at("incidentInfo", "status", "state"),
    "tags": _tags,
    "typeNames": _at("subTypes", "typeNames"),
    "urn": lambda _, urn: [urn],
}
# As in GMS, a filter on a tag or a term also finds the datasets that have it on a column.
_ALSO = {
    "glossaryTerms": ("fieldGlossaryTerms", "editedFieldGlossaryTerms"),
    "tags": ("fieldTags", "editedFieldTags"),
}
_FACETS = {
    "_entityType": "Type",
    "container": "Container",
    "domains": "Domain",
    "glossaryTerms": "Glossary Term",
    "origin": "Environment",
    "owners": "Owned By",
    "platform": "Platform",
    "tags": "Tagged With",
    "typeNames": "Sub Type",
}


def _numeric(compare: Callable[[float, float], bool]) -> Callable[[str, str], bool]:
    def test(held: str, wanted: str) -> bool:
        try:
            return compare(float(held), float(wanted))
        except ValueError:
            return False

    return test


_CONDITIONS: Mapping[str, Callable[[str, str], bool]] = {
    "CONTAIN": lambda held, wanted: wanted.lower() in held.lower(),
    "END_WITH": str.endswith,
    "EQUAL": lambda held, wanted: held == wanted or _numeric(operator.eq)(held, wanted),
    "GREATER_THAN": _numeric(operator.gt),
    "GREATER_THAN_OR_EQUAL_TO": _numeric(operator.ge),
    "IEQUAL": lambda held, wanted: held.lower() == wanted.lower(),
    "IN": operator.eq,
    "LESS_THAN": _numeric(operator.lt),
    "LESS_THAN_OR_EQUAL_TO": _numeric(operator.le),
    "START_WITH": str.startswith,
}


def field_values(catalog: LocalCatalog, urn: str, field: str) -> list[Any]:
    field = field.removesuffix(".keyword")
    if field.startswith(_PROPERTY_PREFIX):
        wanted = f"urn:li:structuredProperty:{field.removeprefix(_PROPERTY_PREFIX)}"
        held = pluck(catalog.aspect(urn, "structuredProperties"), "properties")
        values = [value for x in held if x["propertyUrn"] == wanted for value in x["values"]]
        return [each for value in values for each in value.values()]
    if field not in FIELDS:
        raise InputError(f"the embedded catalog has no search field `{field}`")
    return [value for value in FIELDS[field](catalog, urn) if value is not None]


def passes(catalog: LocalCatalog, urn: str, or_filters: list[Json] | None, degree: int = 0) -> bool:
    """Whether the entity meets every rule of any one of the alternatives."""
    return not or_filters or any(
        all(_holds(catalog, urn, rule, degree) for rule in alternative.get("and") or ())
        for alternative in or_filters
    )


def is_indexed(catalog: LocalCatalog, urn: str) -> bool:
    """The index refuses a document with a text or a property that is too long for one term."""
    if not urn.startswith("urn:li:document:") or not (info := catalog.aspect(urn, "documentInfo")):
        return True
    terms = (*pluck(info, "contents", "text"), *_custom_properties(catalog, urn))
    return all(len(term.encode()) <= _MOST_TERM_BYTES for term in terms)


def subjects(catalog: LocalCatalog, urn: str) -> dict[str, list[str]]:
    """Return what Warrant filters on with hundreds of values at once.

    Of a column's URN it keeps all up to the last comma, which is enough to find a table's readers.
    """
    edges = catalog.aspect(urn, "upstreamLineage").get("fineGrainedLineages", ())
    heads = {x[: x.rfind(",") + 1] for edge in edges for x in edge.get("upstreams", ())}
    found = {"fineGrainedUpstreams": sorted(heads), "entities": FIELDS["entities"](catalog, urn)}
    return {field: values for field, values in found.items() if values}


def holders(catalog: LocalCatalog, rule: Json) -> set[str] | None:
    """Return the entities that meet a rule, or None if no index can answer it."""
    field, condition = rule["field"], rule.get("condition") or "EQUAL"
    by_table = condition == "START_WITH" and all(v.endswith(",") for v in rule.get("values") or ())
    can_answer = {
        "entities": condition in ("EQUAL", "START_WITH"),
        "fineGrainedUpstreams": by_table,
    }
    if not can_answer.get(field) or rule.get("negated"):
        return None
    held = catalog.summary(subjects).items()
    index: list[tuple[str, str]] = catalog.derived(
        ("filter", field), lambda: sorted({(v, u) for u, x in held for v in x.get(field, ())})
    )
    found = set()
    for wanted in rule.get("values") or ():
        place = bisect_left(index, (wanted, ""))
        while place < len(index) and _CONDITIONS[condition](index[place][0], wanted):
            found.add(index[place][1])
            place += 1
    return found


def admits_removed(or_filters: list[Json] | None) -> bool:
    """Soft-deleted entities are left out unless a rule speaks of them."""
    return any(rule["field"] == "removed" for x in or_filters or () for rule in x.get("and", ()))


def facet_values(catalog: LocalCatalog, urn: str) -> dict[str, list[Any]]:
    found = ((field, field_values(catalog, urn, field)) for field in _FACETS)
    return {field: list(dict.fromkeys(values)) for field, values in found if values}


def facets(catalog: LocalCatalog, urns: Collection[str], most: int) -> list[Json]:
    found, held = [], list(map(catalog.summary(facet_values).__getitem__, urns))
    for field, title in _FACETS.items():
        counts = Counter(value for values in held for value in values.get(field, ()))
        top = sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:most]
        aggregations = [
            {"value": value, "count": count, "entity": value if entity_type(value) else None}
            for value, count in top
        ]
        if aggregations:
            found.append({"field": field, "displayName": title, "aggregations": aggregations})
    return found


def ordered(catalog: LocalCatalog, urns: Iterable[str], criterion: Json) -> list[str]:
    """Sort by a field, with the entities that lack it last."""
    values = {urn: field_values(catalog, urn, criterion["field"]) for urn in urns}
    having = [urn for urn, held in values.items() if held]
    having.sort(key=lambda urn: values[urn], reverse=criterion.get("sortOrder") == "DESCENDING")
    return having + [urn for urn, held in values.items() if not held]


def _holds(catalog: LocalCatalog, urn: str, rule: Json, degree: int) -> bool:
    field, condition = rule["field"], rule.get("condition") or "EQUAL"
    wanted = rule.get("values") or ()
    if field == "degree":
        return (str(degree) if degree < 3 else "3+") in wanted
    names = (field, *_ALSO.get(field, ()))
    held = [value for name in names for value in field_values(catalog, urn, name)]
    if condition == "EXISTS":
        return bool(held) != bool(rule.get("negated"))
    if condition not in _CONDITIONS:
        raise InputError(f"the embedded catalog has no filter condition `{condition}`")
    texts = [str(value).lower() if isinstance(value, bool) else str(value) for value in held]
    test = _CONDITIONS[condition]
    return any(test(text, each) for text in texts for each in wanted) != bool(rule.get("negated"))
