"""An event file, read into Warrant's own event, and its tables found in the catalog."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Final

import orjson

from agent_graph.adapters.inputs import read_text, respelt, validated
from agent_graph.datahub.discovery import Discovery
from agent_graph.datahub.gms import Gms, aspect_of
from agent_graph.datahub.names import datasets_named
from agent_graph.planner.draft import UnclearError
from agent_graph.planner.names import Names
from guards.core.errors import InputError
from guards.core.urns import entity_type, split_field_urn
from guards.impact.tables import name_fits
from guards.jobs.incident.datahub_events import read_datahub_event
from guards.jobs.incident.dbt_results import read_dbt_results
from guards.jobs.incident.event import Event, Signal

_MAX_BYTES: Final = 256 * 2**20


def read_event(path: Path, manifest: Path | None = None) -> Event:
    """dbt's results need their `manifest`, which by default lies beside them."""
    document = json_object(read_text(path, _MAX_BYTES), path)
    if "results" in document:
        beside = manifest or path.with_name("manifest.json")
        document["manifest"] = json_object(read_text(beside, _MAX_BYTES), beside)
    return event_in(document, path)


def event_in(document: dict[str, Any], source: object) -> Event:
    try:
        if "results" in document:
            return read_dbt_results(document, document["manifest"])
        if document.keys() & {"event", "entityType"}:
            return read_datahub_event(document)
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        problem = (
            f"it lacks {error}" if isinstance(error, KeyError) else "a value has the wrong form"
        )
        raise InputError(
            f"`{source}` is not an event as DataHub or dbt writes it: {problem}"
        ) from None
    # A lone failure stands beside `format` and `id`.
    event = validated(Event, respelt(respelt(document, Event), Signal), source)
    if not event.failures or not all(each.dataset or each.incident for each in event.failures):
        raise InputError(f"`{source}` names no `dataset`: say which table failed")
    return event


def json_object(text: str | bytes, source: object) -> dict[str, Any]:
    try:
        document = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise InputError(
            f"`{source}` is not valid JSON (line {error.lineno}): {error.msg}"
        ) from None
    if not isinstance(document, dict):
        raise InputError(f"`{source}` must hold one event, as a JSON object")
    return document


def locate(event: Event, discovery: Discovery, gms: Gms) -> Iterator[Signal]:
    """Yield the event's signals with a dataset's URN in each that names a table."""
    urns: dict[tuple[str, str | None], str] = {}
    for signal in (each for reported in event.failures for each in _completed(reported, gms)):
        if signal.dataset is None or signal.state == "ignored":
            yield signal.model_copy(update={"dataset": None})
        elif field := split_field_urn(signal.dataset):
            yield signal.model_copy(update={"dataset": field[0], "column": field[1]})
        elif entity_type(signal.dataset) not in ("", "dataset"):
            words = f"the incident is on {signal.dataset}, which is not a table"
            yield Signal(state="unknown", description=words)
        else:
            if (key := (signal.dataset, signal.dbt_node)) not in urns:
                urns[key] = _dbt_table(signal, discovery) or named_table(signal.dataset, discovery)
            yield signal.model_copy(update={"dataset": urns[key]})


def _completed(signal: Signal, gms: Gms) -> list[Signal]:
    """An incident's event may name neither its tables nor its assertion."""
    if not signal.incident:
        return [signal]
    info = aspect_of(gms.get(signal.incident, ["incidentInfo"]), "incidentInfo")
    datasets = [signal.dataset] if signal.dataset else info.get("entities")
    if not datasets:
        raise InputError(
            f"neither the event nor the catalog says what `{signal.incident}` is about"
        )
    update = {
        "assertion": signal.assertion or (info.get("source") or {}).get("sourceUrn"),
        "description": signal.description or info.get("title") or "",
    }
    return [signal.model_copy(update=update | {"dataset": dataset}) for dataset in datasets]


def _dbt_table(signal: Signal, discovery: Discovery) -> str | None:
    """By dbt's id, and else by the relation, since an alias makes the two names differ."""
    if not (signal.dbt_node and signal.dataset):
        return None
    parts = signal.dataset.lower().split(".")
    [found] = datasets_named({"": (signal.dataset, signal.dbt_node)}, discovery).values()
    assets = discovery.assets(found.urns)
    nodes = [
        urn
        for urn in found.urns
        if assets[urn].presence == "live"
        and assets[urn].properties.get("dbt_unique_id") == signal.dbt_node
    ]
    # One id in several environments: the relation tells them apart.
    nodes = nodes if len(nodes) == 1 else [urn for urn in nodes if name_fits(urn, parts)]
    return nodes[0] if len(nodes) == 1 else None


def named_table(name: str, discovery: Discovery) -> str:
    names = Names(discovery)
    try:
        return names.one_of(name, names.tables(name)).urn
    except UnclearError as error:
        candidates = ", ".join(error.question.candidates[:5])
        remedy = f"name one of {candidates}" if candidates else "check the name, or ingest it"
        raise InputError(f"`{name}` is not one table of the catalog: {remedy}") from None
