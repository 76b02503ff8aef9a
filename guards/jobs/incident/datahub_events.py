"""DataHub's assertion and incident events, whose documentation and code disagree."""

from collections.abc import Mapping
from typing import Any, Final

import orjson

from guards.core.errors import InputError
from guards.jobs.incident.event import Event, Signal, State
from guards.records.writeback.marks import INCIDENT_PREFIX

_RESULTS: Final[Mapping[str, State]] = {"FAILURE": "failed", "SUCCESS": "ignored"}


def read_datahub_event(document: Mapping[str, Any]) -> Event:
    """Accepts the envelope of DataHub Actions, or the bare event."""
    event = document.get("event") or document
    kind, urn = str(event.get("entityType")).strip().lower(), event.get("entityUrn")
    if kind not in ("assertion", "incident") or not isinstance(urn, str):
        raise InputError("the event is about no assertion and no incident: send only those")
    return _assertion(urn, event) if kind == "assertion" else _incident(urn, event)


def _assertion(urn: str, event: Mapping[str, Any]) -> Event:
    parameters = event.get("parameters") or {}
    dataset = parameters.get("asserteeUrn") or parameters.get("aserteeUrn")
    if not dataset:
        raise InputError(
            "the assertion event has no `parameters` that name its dataset: "
            "in an action, send `event.as_json()`"
        )
    # The server puts the outcome in `assertionResult`; the documentation, in `runResult`.
    result = str(parameters.get("assertionResult") or parameters.get("runResult") or "no result")
    signal = Signal(
        dataset=dataset,
        assertion=urn,
        state=_RESULTS.get(result.upper(), "unknown"),
        description=f"the assertion reported {result}",
    )
    return Event(format=1, id=f"{urn} {dataset} {parameters.get('runId')}", failures=(signal,))


def _incident(urn: str, event: Mapping[str, Any]) -> Event:
    stored = (event.get("aspect") or {}).get("value")
    info = orjson.loads(stored) if isinstance(stored, str) else stored or {}
    state = event.get("operation") or (info.get("status") or {}).get("state")
    stamp = (event.get("auditStamp") or event.get("created") or {}).get("time")
    if urn.startswith(INCIDENT_PREFIX):
        signal = Signal(state="ignored", description="Warrant raised this incident itself")
    elif str(state).strip().upper() != "ACTIVE":
        signal = Signal(state="ignored", description="the event opens no incident")
    else:
        entities = (event.get("parameters") or {}).get("entities") or info.get("entities")
        source = (info.get("source") or {}).get("sourceUrn")
        signals = (
            Signal(
                dataset=each, incident=urn, assertion=source, description=info.get("title") or ""
            )
            for each in entities or [None]
        )
        return Event(format=1, id=f"{urn} {state} {stamp}", failures=tuple(signals))
    return Event(format=1, id=f"{urn} {state} {stamp}", failures=(signal,))
