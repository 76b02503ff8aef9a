"""DataHub's assertion and incident events, whose documentation and code disagree."""

from collections.abc import Mapping
from typing import Any, Final

import orjson

from guards.core.errors import InputError
from guards.jobs.incident.event import Event, Signal, State
from guards.records.writeback.marks import INCIDENT_PREFIX

_RESULTS: Final[Mapping[str, State]] = {"FAILURE": "failed", "SUCCESS": "ignored"}
_NO_NEWS: Final = ("RESTATE", "DELETE")
"""Rebuilding the search index restates every stored aspect."""


def read_datahub_event(document: Mapping[str, Any]) -> Event:
    """Accepts the envelope of DataHub Actions, or the bare event."""
    event = document.get("event") or document
    kind, urn = str(event.get("entityType")).strip().lower(), event.get("entityUrn")
    if kind not in ("assertion", "incident") or not isinstance(urn, str):
        raise InputError("the event is about no assertion and no incident: send only those")
    return _assertion(urn, event) if kind == "assertion" else _incident(urn, event)


def new_failure(event: Mapping[str, Any]) -> Event | None:
    """Of all that DataHub emits, return a failed assertion or a newly opened incident."""
    is_run = event.get("aspectName") == "assertionRunEvent" or event.get("category") == "RUN"
    kind = event.get("entityType")
    if not (event.get("entityUrn") and (kind == "incident" or (kind == "assertion" and is_run))):
        return None
    if event.get("changeType") in _NO_NEWS:
        return None
    read = read_datahub_event(event)
    return read if any(signal.state == "failed" for signal in read.failures) else None


def _aspect(event: Mapping[str, Any], name: str) -> Mapping[str, Any]:
    """A change log entry holds an aspect as JSON inside a string."""
    stored = (event.get(name) or {}).get("value")
    aspect: Mapping[str, Any] = orjson.loads(stored) if isinstance(stored, str) else stored or {}
    return aspect


def _assertion(urn: str, event: Mapping[str, Any]) -> Event:
    parameters = event.get("parameters") or _aspect(event, "aspect")
    dataset = parameters.get("asserteeUrn") or parameters.get("aserteeUrn")
    if not dataset:
        raise InputError(
            "the assertion event has no `parameters` that name its dataset: "
            "in an action, send `event.as_json()`"
        )
    # The server puts the outcome in `assertionResult`; the documentation, in `runResult`.
    stated = parameters.get("assertionResult") or parameters.get("runResult")
    result = str(stated or (parameters.get("result") or {}).get("type") or "no result")
    signal = Signal(
        dataset=dataset,
        assertion=urn,
        state=_RESULTS.get(result.upper(), "unknown"),
        description=f"the assertion reported {result}",
    )
    return Event(format=1, id=f"{urn} {dataset} {parameters.get('runId')}", failures=(signal,))


def _incident(urn: str, event: Mapping[str, Any]) -> Event:
    info, before = _aspect(event, "aspect"), _aspect(event, "previousAspectValue")
    state = event.get("operation") or (info.get("status") or {}).get("state")
    stamp = (event.get("auditStamp") or event.get("created") or {}).get("time")
    if urn.startswith(INCIDENT_PREFIX):
        signal = Signal(state="ignored", description="Warrant raised this incident itself")
    elif str(state).strip().upper() != "ACTIVE":
        signal = Signal(state="ignored", description="the event opens no incident")
    elif (before.get("status") or {}).get("state") == "ACTIVE":
        signal = Signal(state="ignored", description="the event only edits an open incident")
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
