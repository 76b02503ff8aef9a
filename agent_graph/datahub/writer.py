"""Applies writes in order: check, write, read back. Only the read-back says what happened."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import Final

from agent_graph.datahub.gms import Entity
from agent_graph.datahub.paging import Pages
from agent_graph.datahub.privileges import RAISE_INCIDENT, lacking_privileges
from agent_graph.datahub.write_kinds import KINDS, TAG_TOOLS, Writing
from guards.core.errors import UnavailableError
from guards.core.urns import entity_type
from guards.records.writeback.plan import Result, Write

INDEX_WAITS: Final = (1.0, 2.0, 4.0)
"""Seconds between looks at a list that comes from the search index, which lags a write."""
_TAGS_A_CALL: Final = 200
_UNLISTED: Final = Result("unverified", "it is stored, but its dataset does not list it")


def apply_writes(
    writes: Sequence[Write], writing: Writing, wait: Callable[[float], None]
) -> list[Result]:
    """Stop at a write that does not hold, since later ones may point to it."""
    if refused := _refused_incident(writes, writing):
        return [refused if write.kind == "incident" else Result() for write in writes]
    results: list[Result] = []
    for batch in _batches(writes):
        outcomes = _apply(batch, writing)
        if batch[0].kind == "incident" and outcomes[0].holds:
            outcomes = [_as_listed(batch[0], outcomes[0], writing, wait)]
        results += outcomes
        if not all(outcome.holds for outcome in outcomes):
            break
    return results + [Result()] * (len(writes) - len(results))


def _refused_incident(writes: Sequence[Write], writing: Writing) -> Result | None:
    """DataHub's Editor role may tag and may not raise this, which would leave half a hold."""
    urn = next((write.urn for write in writes if write.kind == "incident"), None)
    if urn and lacking_privileges(writing.gms, {RAISE_INCIDENT: urn}):
        return Result("failed", f"nothing was written: give the token's user {RAISE_INCIDENT}")
    return None


def _batches(writes: Sequence[Write]) -> Iterator[Sequence[Write]]:
    """One tag goes on many assets in one call. Any other write is a batch of its own."""
    for _, alike in groupby(writes, lambda w: (w.kind, w.value.get("tag"), entity_type(w.urn))):
        members = list(alike)
        size = _TAGS_A_CALL if members[0].kind in TAG_TOOLS else 1
        yield from (members[start : start + size] for start in range(0, len(members), size))


def _apply(batch: Sequence[Write], writing: Writing) -> list[Result]:
    try:
        lacking = _lacking(batch, writing)
    except UnavailableError as error:
        return [Result("failed", f"it could not be checked first: {error}")] * len(batch)
    due = [write for write in batch if write.urn in lacking]
    results = _write_and_read_back(due, lacking[due[0].urn], writing) if due else {}
    return [results.get(write.urn, Result("skipped", "already there")) for write in batch]


def _lacking(batch: Sequence[Write], writing: Writing) -> dict[str, Entity]:
    """Return what is stored for each write that does not hold."""
    kind, urns = KINDS[batch[0].kind], [write.urn for write in batch]
    # Only a dataset has the note of an approved change, which keeps that change's tag on.
    has_notes = batch[0].kind == "tag_removal" and entity_type(urns[0]) == "dataset"
    aspects = (*kind.aspects, "editableDatasetProperties") if has_notes else kind.aspects
    found = writing.gms.batch_get(entity_type(urns[0]), urns, aspects)
    stored: dict[str, Entity] = {urn: {} for urn in urns} | {each["urn"]: each for each in found}
    return {w.urn: stored[w.urn] for w in batch if not kind.holds(writing, w, stored[w.urn])}


def _write_and_read_back(
    due: Sequence[Write], first: Entity, writing: Writing
) -> dict[str, Result]:
    held = Result("applied")
    absent = Result("unverified", "DataHub accepted it, but does not return it")
    try:
        KINDS[due[0].kind].perform(writing, due, first)
    except UnavailableError as error:
        absent = Result("failed", str(error))
        if error.code == "catalog_failed":  # A refused create that holds was won by another.
            held = Result("skipped", "another approval wrote it first")
    try:
        lacking = _lacking(due, writing)
    except UnavailableError as error:
        lacking = {write.urn: {} for write in due}
        absent = Result("unverified", f"it could not be read back: {error}")
    return {write.urn: absent if write.urn in lacking else held for write in due}


def _as_listed(
    write: Write, result: Result, writing: Writing, wait: Callable[[float], None]
) -> Result:
    """People find an incident through its dataset's list, so it holds only once it is there."""
    asset, identity = write.value["asset"], write.value["identity"]
    wanted = write.value["description"] if write.urn in writing.created else identity
    for seconds in (0, *INDEX_WAITS):
        if seconds:
            wait(seconds)
        rows = Pages(writing.gms).dataset_lists("incidents", [asset]).get(asset, ())
        texts = {row["urn"]: row.get("description") or "" for row in rows}
        if write.urn in texts and wanted in texts.pop(write.urn):
            break
    else:
        return _UNLISTED
    if not identity:
        return result
    twins = sorted(urn for urn, text in texts.items() if identity in text)
    remarks = [*(f"{urn} is a duplicate of it" for urn in twins), _through_mcp(write, writing)]
    return Result(result.state, "; ".join(remarks))


def _through_mcp(write: Write, writing: Writing) -> str:
    """On many stacks the MCP server gives an incident without its state."""
    try:
        entities = writing.tools.read("get_entities", urns=[write.urn])
    except UnavailableError as error:
        return f"reading it through MCP failed: {error}"
    readable = all(part in str(entities) for part in (write.value["identity"], "'ACTIVE'"))
    return (
        "MCP reads it too" if readable else "MCP gives no state for it: unsupported on this stack"
    )
