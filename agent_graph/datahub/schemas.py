"""The columns of a stored schema, before any edit, tag or term is added to them."""

from functools import lru_cache
from typing import Any, NamedTuple

from agent_graph.datahub.aspects import label_urns, schema_fields
from agent_graph.datahub.gms import Entity
from guards.core.field_paths import column_name
from guards.core.snapshot import Column


class Schema(NamedTuple):
    columns: tuple[Column, ...] = ()
    labels: dict[int, list[str]] = {}
    """The URNs of the tags and terms of each column that has some, by the column's place."""


def schema_of(entity: Entity) -> Schema:
    fields = schema_fields(entity)
    labels = {place: urns for place, each in enumerate(fields) if (urns := label_urns(each))}
    return Schema(tuple(map(_column_of, fields)), labels)


def _column_of(field: dict[str, Any]) -> Column:
    return _column(
        field["fieldPath"],
        field.get("nativeDataType") or "",
        next(iter((field.get("type") or {}).get("type") or {}), ""),
        bool(field.get("nullable")),
        bool(field.get("isPartOfKey")),
        field.get("description") or "",
    )


@lru_cache(maxsize=32_768)
def _column(
    path: str, native_type: str, type_class: str, nullable: bool, is_key: bool, description: str
) -> Column:
    """Most columns are passed on unchanged from table to table, and those share one object."""
    logical_type = type_class.rpartition(".")[2].removesuffix("Type").lower()
    return Column(column_name(path), path, native_type, logical_type, nullable, is_key, description)
