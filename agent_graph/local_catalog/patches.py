"""DataHub's JSON Patch, in which a list entry is addressed by its key fields, not its position."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from agent_graph.local_catalog.aspects import Json, conform
from guards.core.errors import InputError

_Keys = Mapping[str, Sequence[str]]

_ITSELF = ("",)
_KEYS: _Keys = {
    "editableSchemaFieldInfo": ("fieldPath",),
    "elements": ("url",),
    "fields": ("fieldPath",),
    "inputs": ("string",),
    "owners": ("owner", "type"),
    "properties": ("propertyUrn",),
    "tags": ("tag",),
    "terms": ("urn",),
    "upstreams": ("dataset",),
    **dict.fromkeys(("charts", "datasets", "domains", "entityTypes", "siblings"), _ITSELF),
    **dict.fromkeys(("inputDatasetFields", "outputDatasetFields"), _ITSELF),
    **dict.fromkeys(("assets", "chartEdges", "dashboards", "datasetEdges"), ("destinationUrn",)),
    **dict.fromkeys(("inputDatajobEdges", "inputDatasetEdges"), ("destinationUrn",)),
    **dict.fromkeys(("inputEdges", "outputDatasetEdges"), ("destinationUrn",)),
}
_NO_STAMP = {"time": 0, "actor": "urn:li:corpuser:unknown"}
_EMPTY: Mapping[str, Json] = {
    "dataJobInputOutput": {"inputDatasets": [], "outputDatasets": []},
    "editableSchemaMetadata": {"editableSchemaFieldInfo": []},
    "globalTags": {"tags": []},
    "glossaryTerms": {"terms": [], "auditStamp": _NO_STAMP},
    "ownership": {"owners": []},
    "siblings": {"siblings": [], "primary": False},
    "structuredProperties": {"properties": []},
    "upstreamLineage": {"upstreams": []},
}


def operation(op: str, path: Sequence[str], value: object = None) -> Json:
    steps = (step.replace("~", "~0").replace("/", "~1") for step in path)
    return {"op": op, "path": f"/{'/'.join(steps)}", "value": value}


def apply_patch(aspect: str, before: Json | None, patch: Any) -> Json:
    """Return the patched aspect, leaving `before` as it was, or raise InputError."""
    value = _EMPTY.get(aspect, {}) if before is None else before
    try:
        operations = patch if isinstance(patch, list) else patch["patch"]
        keys = _KEYS if isinstance(patch, list) else {**_KEYS, **patch.get("arrayPrimaryKeys", {})}
        for each in operations:
            root, *path = (s.replace("~1", "/").replace("~0", "~") for s in each["path"].split("/"))
            if root or each["op"] not in ("add", "replace", "remove"):
                raise ValueError(each)
            value = _edit(value, path, None if each["op"] == "remove" else each["value"], keys)
    except (AttributeError, LookupError, TypeError, ValueError):
        raise InputError(
            f"the patch of `{aspect}` must list add, replace or remove operations that fit it"
        ) from None
    return conform(aspect, value)


def as_patch(aspect: str, before: Json | None, after: Json) -> list[Json] | None:
    """Return the operations that give exactly `after`, or None if keys cannot express them."""
    patch = list(_differences(_EMPTY.get(aspect, {}) if before is None else before, after, ()))
    try:
        return patch if apply_patch(aspect, before, patch) == after else None
    except InputError:
        return None


def _edit(node: Json, path: list[str], value: Any, keys: _Keys) -> Json:
    """Return a copy with `value` at `path`. None removes, and removing nothing adds nothing."""
    name, *rest = path
    if not rest:
        return {**node, name: value}
    child = node.get(name)
    if name == "domainAssociations":
        return _edit_domains(node, rest, value, keys)
    if child is None and value is None:
        return node
    if name == "fineGrainedLineages":
        child = _edit_column_edges(child or [], rest, value)
    elif name in keys and not isinstance(child, dict) and rest != ["-"]:
        child = _edit_entries(child or [], keys[name], rest, value, keys)
    elif isinstance(child, list) or rest == ["-"]:
        child = _edit_position(child or [], rest, value)
    else:
        child = _edit(child or _EMPTY.get(name, {}), rest, value, keys)
    return {**node, name: child}


def _edit_entries(
    entries: list[Any], fields: Sequence[str], path: list[str], value: Any, keys: _Keys
) -> list[Any]:
    # A path with fewer steps than there are key fields matches on those that it gives.
    wanted = dict(zip(fields, path, strict=False))
    rest = path[len(fields) :]
    hits: Sequence[int] = range(len(entries))
    for field, key in wanted.items():
        hits = [index for index in hits if _key(entries[index], field) == key]
    if value is not None and not hits:
        return [*entries, _edit(wanted, rest, value, keys) if rest else value]
    edited = list(entries)
    for index in hits:
        edited[index] = _edit(entries[index], rest, value, keys) if rest else value
    return [entry for entry in edited if entry is not None]


def _edit_position(entries: list[Any], path: list[str], value: Any) -> list[Any]:
    # Stored patches are replayed over files that may have changed, where a position means nothing.
    if path != ["-"] or value is None:
        raise ValueError(path)
    return entries if value in entries else [*entries, value]


def _edit_domains(node: Json, path: list[str], value: Any, keys: _Keys) -> Json:
    """Newer emitters patch `domainAssociations`, which GMS keeps in step with `domains`."""
    known = {each["domain"]: each for each in node.get("domainAssociations") or []}
    entries = [known.get(urn, {"domain": urn}) for urn in node.get("domains", [])]
    entries = _edit_entries(entries, keys["domainAssociations"], path, value, keys)
    return {**node, "domainAssociations": entries, "domains": [each["domain"] for each in entries]}


def _edit_column_edges(edges: list[Json], path: list[str], value: Any) -> list[Json]:
    transform, downstream, query, upstream = path

    def matches(edge: Json) -> bool:
        named = (edge.get("transformOperation", "NONE"), edge.get("query", "NONE"))
        return named == (transform, query) and edge.get("downstreams") == [downstream]

    others = [edge for edge in edges if not matches(edge)]
    held = [edge for edge in edges if matches(edge)]
    sources = dict.fromkeys(urn for edge in held for urn in edge.get("upstreams", []))
    if value is None:
        sources.pop(upstream, None)
    else:
        sources[upstream] = None
    edge = {
        "upstreamType": "FIELD_SET",
        "downstreamType": "FIELD",
        "downstreams": [downstream],
        "transformOperation": transform,
        **({} if query == "NONE" else {"query": query}),
        **(held[0] if held else value or {}),
        "upstreams": list(sources),
    }
    return [*others, edge] if sources else others


def _key(entry: Any, field: str) -> str:
    for step in field.split("␟") if field else ():
        entry = entry.get(step, "") if isinstance(entry, dict) else entry
    return str(entry)


def _differences(before: Json, after: Json, path: tuple[str, ...]) -> Iterator[Json]:
    for name in before | after:
        old, new, here = before.get(name), after.get(name), (*path, name)
        if old == new:
            continue
        if name in _KEYS and isinstance(new, list):
            yield from _entry_differences(old or [], new, here)
        elif name in _EMPTY and isinstance(new, dict):
            yield from _differences(old or {}, new, here)
        else:
            yield operation("remove" if new is None else "add", here, new)


def _entry_differences(
    before: list[Any], after: list[Any], path: tuple[str, ...]
) -> Iterator[Json]:
    old, new = (
        {tuple(_key(entry, field) for field in _KEYS[path[-1]]): entry for entry in entries}
        for entries in (before, after)
    )
    yield from (operation("remove", (*path, *key)) for key in old if key not in new)
    for key, entry in new.items():
        if path[-1] == "editableSchemaFieldInfo":
            yield from _differences(old.get(key, {}), entry, (*path, *key))
        elif entry != old.get(key):
            yield operation("add", (*path, *key), entry)
