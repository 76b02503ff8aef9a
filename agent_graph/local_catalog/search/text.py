"""The words by which each entity can be found, and how much each place counts."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from agent_graph.local_catalog.catalog import LocalCatalog
from agent_graph.local_catalog.entity_types import (
    description,
    display_name,
    edited_properties,
    main_properties,
    platform_urn,
)
from agent_graph.local_catalog.relationships import pluck
from agent_graph.local_catalog.search.filters import field_values
from guards.core.field_paths import column_name
from guards.core.urns import entity_type, name_of

Text = Mapping[str, str]
"""For each field, its values as ` word word | word `, so that matching is a substring test."""

WEIGHTS = {
    "name": 10.0,
    "id": 4.0,
    "fieldPaths": 2.0,
    "description": 1.0,
    "tags": 0.5,
    "glossaryTerms": 0.5,
    "fieldTags": 0.5,
    "fieldGlossaryTerms": 0.5,
    "text": 0.5,
    "platform": 0.2,
    "fieldDescriptions": 0.1,
    "customProperties": 0.1,
}

_LABEL_FIELDS = {
    "tags": ("tags",),
    "glossaryTerms": ("glossaryTerms",),
    "fieldTags": ("fieldTags", "editedFieldTags"),
    "fieldGlossaryTerms": ("fieldGlossaryTerms", "editedFieldGlossaryTerms"),
}
_WORD = re.compile(r"(?:[^\W_]|[*?])+")


def words(text: str, *, wildcards: bool = False) -> list[str]:
    plain = text if wildcards else text.replace("*", " ").replace("?", " ")
    return [_singular(word) for word in _WORD.findall(plain.lower())]


def texts(catalog: LocalCatalog) -> Mapping[str, Text]:
    """A tag's name is on the tag, so it is added here and is not part of what the index keeps."""

    def names(urns: list[str]) -> str:
        return _joined(name for x in urns for name in (name_of(x), display_name(catalog, x)))

    def with_labels() -> dict[str, Text]:
        found = dict(catalog.summary(own_text))
        for urn, fields in catalog.summary(labels).items():
            found[urn] = found.get(urn, {}) | {field: names(x) for field, x in fields.items()}
        return found

    return catalog.derived("search text", with_labels)


def own_text(catalog: LocalCatalog, urn: str) -> Text:
    found = ((field, _joined(values)) for field, values in _sources(catalog, urn).items())
    return {field: text for field, text in found if text}


def labels(catalog: LocalCatalog, urn: str) -> dict[str, list[str]]:
    """Return the entity's tags and terms, under the fields that they are searched in."""
    held = catalog.entities[urn].values()
    if not any(b'"tags"' in x.encoded or b'"terms"' in x.encoded for x in held):
        return {}  # Far quicker than looking at each column.
    found = {
        field: sorted({each for name in names for each in field_values(catalog, urn, name)})
        for field, names in _LABEL_FIELDS.items()
        if entity_type(urn) != "schemaField"
    }
    return {field: urns for field, urns in found.items() if urns}


def _singular(word: str) -> str:
    if len(word) < 4 or not word.endswith("s") or word.endswith(("ss", "us", "is")):
        return word
    if word.endswith("ies"):
        return f"{word[:-3]}y"
    return word[:-2] if word.endswith(("sses", "xes", "ches", "shes")) else word[:-1]


def _joined(values: Iterable[str | None]) -> str:
    return "|".join(map(_spaced, filter(None, values)))


@lru_cache(maxsize=32_768)
def _spaced(value: str) -> str:
    return f" {' '.join(words(value))} "


def _sources(catalog: LocalCatalog, urn: str) -> dict[str, list[str | None]]:
    about, edited = main_properties(catalog, urn), edited_properties(catalog, urn)
    if entity_type(urn) == "schemaField":
        return {"fieldPaths": [column_name(name_of(urn))]}
    columns = catalog.aspect(urn, "schemaMetadata").get("fields", [])
    edits = catalog.aspect(urn, "editableSchemaMetadata").get("editableSchemaFieldInfo", [])
    return {
        "name": [display_name(catalog, urn).rpartition(".")[2], edited.get("name")],
        "id": [name_of(urn), display_name(catalog, urn), about.get("qualifiedName")],
        "fieldPaths": [column_name(column["fieldPath"]) for column in columns],
        "description": [description(catalog, urn), edited.get("description")],
        "text": pluck(about, "contents", "text"),
        "platform": [name_of(platform_urn(catalog, urn) or "")],
        "fieldDescriptions": [column.get("description") for column in (*columns, *edits)],
        "customProperties": field_values(catalog, urn, "customProperties"),
    }
