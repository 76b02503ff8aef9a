"""One change to one aspect, and the ways in which files and emitters spell it."""

from typing import Any, NamedTuple

import orjson

from agent_graph.local_catalog.aspects import Json, aspect_named_by, conform, is_urn, key_name
from guards.core.errors import InputError

_CHANGES = ("UPSERT", "UPDATE", "RESTATE", "CREATE", "CREATE_ENTITY", "PATCH", "DELETE")


class AspectProposal(NamedTuple):
    urn: str
    aspect: str
    """Empty when the whole entity is deleted."""
    change: str
    value: Any = None
    """The aspect, or for a PATCH its operations. Never changed in place: catalogs share it."""
    observed: int = 0
    """`lastObserved` in milliseconds, or 0 if the sender gave none."""
    headers: Json | None = None
    origin: str = ""
    """The file and record, for error messages."""


def propose(
    urn: object, aspect: object, change: object, value: object, envelope: Json
) -> AspectProposal:
    """Check the parts of a proposal. The envelope may hold `systemMetadata` and `headers`."""
    if not isinstance(urn, str) or not is_urn(urn):
        raise InputError(f"`{str(urn)[:200]}` is not a URN")
    if not isinstance(change, str) or change not in _CHANGES:
        raise InputError(f"`changeType` must be one of {', '.join(_CHANGES)}")
    if change == "DELETE" and aspect in (None, "", key_name(urn)):
        return AspectProposal(urn, "", change)
    if not isinstance(aspect, str) or not aspect:
        raise InputError("`aspectName` is missing")
    if change not in ("PATCH", "DELETE"):
        value = conform(aspect, value)
    observed = _object(envelope, "systemMetadata").get("lastObserved") or 0
    if isinstance(observed, dict):
        observed = observed.get("long")
    if not isinstance(observed, int) or not 0 <= observed < 2**63:
        raise InputError("`lastObserved` must be a time in milliseconds")
    return AspectProposal(urn, aspect, change, value, observed, _object(envelope, "headers"))


def parse_record(record: object) -> list[AspectProposal]:
    """Read a change proposal, or a change event with its snapshot of several aspects."""
    if isinstance(record, dict):
        if "proposedSnapshot" in record:
            return parse_snapshot(record["proposedSnapshot"], record)
        if "entityUrn" in record:
            urn, name = record["entityUrn"], record.get("aspectName")
            change = record.get("changeType", "UPSERT")
            return [propose(urn, name, change, _payload(_object(record, "aspect")), record)]
        if "bucket" in record and "resource" in record:
            # The old usage format, which holds nothing that is served.
            return []
    raise InputError("it has neither `entityUrn` nor `proposedSnapshot`")


def parse_snapshot(wrapped: object, envelope: Json) -> list[AspectProposal]:
    _, snapshot = _unwrap(wrapped, "proposedSnapshot")
    urn, entries = snapshot.get("urn"), snapshot.get("aspects")
    if not isinstance(entries, list):
        raise InputError("`aspects` must be a list")
    named = [_unwrap(entry, "aspects") for entry in entries]
    aspects = [(aspect_named_by(name), value) for name, value in named]
    aspects = aspects or [(key_name(str(urn)), {})]
    return [propose(urn, name, "UPSERT", value, envelope) for name, value in aspects]


def _unwrap(wrapped: object, field: str) -> tuple[str, Json]:
    if isinstance(wrapped, dict) and len(wrapped) == 1:
        ((name, value),) = wrapped.items()
        if isinstance(value, dict):
            return name, value
    raise InputError(f"`{field}` must hold an object under its class name")


def _object(parent: Json, field: str) -> Json:
    value = parent.get(field) or {}
    if not isinstance(value, dict):
        raise InputError(f"`{field}` must be an object")
    return value


def _payload(aspect: Json) -> object:
    payload = aspect.get("json", aspect.get("value"))
    try:
        return orjson.loads(payload) if isinstance(payload, str) else payload
    except orjson.JSONDecodeError:
        raise InputError("`aspect.value` is not JSON") from None
