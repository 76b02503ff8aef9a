"""The texts that define an asset: its SQL, and what is in another language or in a setting."""

import re
from collections.abc import Iterator, Mapping
from typing import Final

from agent_graph.datahub import aspects
from agent_graph.datahub.aspects import items_of, sql_of
from agent_graph.datahub.gms import Entity, aspect_of
from agent_graph.datahub.stored import Stored
from guards.core.field_paths import column_name
from guards.core.snapshot import Sql, StoredText
from guards.core.urns import entity_type
from guards.dbt.assets import texts_in

_LANGUAGES: Final = {"lookml": "LookML", "m_query": "M", "dax": "DAX"}
_KINDS_WITH_SETTINGS: Final = ("chart", "dashboard", "dataJob")
_LINK: Final = re.compile(r"\bhttps?://\S+")
_FORMULA: Final = "formula:"
"""Tableau's connector puts a calculated field's formula into its description, after this."""


def statements_of(urn: str, stored: Stored) -> Iterator[Sql]:
    entity = stored.entity(urn)
    view = aspect_of(entity, "viewProperties")
    logic, compiled = view.get("viewLogic") or "", view.get("formattedViewLogic") or ""
    if (view.get("viewLanguage") or "").lower() == "sql" and (logic or compiled).strip():
        yield Sql(compiled or logic, template=logic if compiled else "")
        if not view.get("materialized"):
            return  # What was logged for a view is an earlier definition of it.
    else:
        yield from (Sql(text) for text in map(sql_of, _linked_statements(entity, stored)) if text)
    for query in stored.writers.get(urn, ()):
        text = sql_of(stored.detail(query, "queryProperties").get("statement"))
        yield Sql(text, is_partial=_has_other_writer(urn, query, stored))


def texts_of(urn: str, stored: Stored) -> Iterator[StoredText]:
    entity, kind = stored.entity(urn), entity_type(urn)
    properties = aspect_of(entity, aspects.MAIN_ASPECT.get(kind, "")).get("customProperties") or {}
    yield from texts_in(properties)
    view = aspect_of(entity, "viewProperties")
    language = (view.get("viewLanguage") or "").lower()
    if language != "sql" and view.get("viewLogic"):
        yield StoredText(f"its {_LANGUAGES.get(language, 'definition')}", view["viewLogic"])
    for statement in _linked_statements(entity, stored):
        if statement.get("value") and not sql_of(statement):
            yield StoredText("its code", statement["value"])
    if query := aspect_of(entity, "chartQuery").get("rawQuery"):
        yield StoredText("its query", query)
    for name, value in properties.items() if kind in _KINDS_WITH_SETTINGS else ():
        if (text := _LINK.sub("", value)) and not name.startswith("dbt_"):
            yield StoredText(f"its property {name}", text)
    inputs = items_of(aspect_of(entity, "inputFields"), "fields")
    read = (each.get("schemaField") or {} for each in inputs)
    described = [(column.path, column.description) for column in stored.schema(urn).columns]
    described += ((field.get("fieldPath", ""), field.get("description") or "") for field in read)
    for path, description in described:
        if _FORMULA in description and (formula := description.partition(_FORMULA)[2]):
            yield StoredText(f"the formula of {column_name(path)}", formula)


def _linked_statements(entity: Entity, stored: Stored) -> Iterator[Mapping[str, str]]:
    for transform in items_of(aspect_of(entity, "dataTransformLogic"), "transforms"):
        yield transform.get("queryStatement") or {}
    for query in aspects.lineage_query_urns(entity):
        yield stored.detail(query, "queryProperties").get("statement") or {}


def _has_other_writer(table: str, query: str, stored: Stored) -> bool:
    """Lineage from a table that the statement reads, or from a job, stands for other code."""
    linked = {urn for each in stored.with_siblings(table) for urn in stored.inputs.get(each, ())}
    subjects = aspects.subject_urns(stored.details[query]) - stored.with_siblings(table)
    read = {member for subject in subjects for member in stored.with_siblings(subject)}
    return any(urn in read or entity_type(urn) != "dataset" for urn in linked)
