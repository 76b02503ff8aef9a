"""GMS's HTTP routes: Rest.li for the SDK, OpenAPI v3 for stored aspects, and GraphQL."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

import orjson

from agent_graph.local_catalog.api.entity_fields import ENTITY_FIELDS
from agent_graph.local_catalog.api.mutations import MUTATIONS
from agent_graph.local_catalog.api.queries import QUERIES
from agent_graph.local_catalog.api.walker import Walker, parse_operation
from agent_graph.local_catalog.aspects import Json, class_name, key_name
from agent_graph.local_catalog.catalog import LocalCatalog
from agent_graph.local_catalog.index import StoredAspect
from agent_graph.local_catalog.proposals import parse_record, parse_snapshot, propose
from agent_graph.local_catalog.store import Store, now_millis
from agent_graph.local_catalog.write_rules import require_known
from guards.core.errors import InputError
from guards.core.urns import entity_type

_HOUR_MILLIS = 3_600_000
# No `baseUrl`: DataHub Core has none, and with one the MCP server would ask for Cloud's fields.
_CONFIG = {
    "noCode": "true",
    "versions": {"acryldata/datahub": {"version": "v1.5.0"}},
    "datahub": {"serverEnv": "core", "serverType": "embedded"},
    "patchCapable": True,
    "statefulIngestionCapable": False,
    "supportsImpactAnalysis": True,
    "telemetry": {"enabledCli": False, "enabledIngestion": False},
}


class GmsRequest(NamedTuple):
    store: Store
    catalog: LocalCatalog
    options: dict[str, str]
    body: Any

    def flag(self, name: str, default: bool = False) -> bool:
        return self.options.get(name, str(default)).lower() == "true"


def respond(store: Store, method: str, target: str, body: object) -> object:
    """Return the reply's JSON, or raise InputError."""
    url = urlsplit(target)
    for pattern, handler in _ROUTES:
        if found := pattern.fullmatch(f"{method} {url.path}"):
            with store.reading() as catalog:
                request = GmsRequest(store, catalog, dict(parse_qsl(url.query)), body)
                return _guarded(partial(handler, request, *map(unquote, found.groups())))
    raise _not_served(f"{method} {url.path}")


def _guarded(call: Callable[[], object]) -> object:
    """With no schema to check a request against, its faults show when a handler reads it."""
    try:
        return call()
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise InputError(f"cannot answer a request of this shape ({error!r})") from error


def _not_served(what: str) -> InputError:
    return InputError(f"the embedded catalog does not serve `{what}`", code="not_found")


def _graphql(request: GmsRequest) -> Json:
    store, catalog, _, body = request
    operation_name, variables = body.get("operationName"), body.get("variables") or {}
    try:
        operation = parse_operation(body["query"], operation_name)
        if operation.is_mutation:
            roots = {name: partial(each, store, catalog) for name, each in MUTATIONS.items()}
        else:
            roots = {name: partial(each, catalog) for name, each in QUERIES.items()}
        walker = Walker(catalog, ENTITY_FIELDS, operation.defaults | variables)
        return {"data": _guarded(partial(walker.run, operation, roots))}
    except InputError as error:
        return {"data": None, "errors": [{"message": str(error)}]}


def _system_metadata(stored: StoredAspect) -> Json:
    """What a file does not date counts as ingested this hour, so that runs share replies."""
    observed = stored.observed or now_millis() // _HOUR_MILLIS * _HOUR_MILLIS
    return {"version": str(stored.version), "lastObserved": observed}


def _all_aspects(catalog: LocalCatalog, urn: str) -> list[str]:
    return [key_name(urn), *catalog.entities.get(urn, ())]


def _entity(request: GmsRequest, urn: str, names: Iterable[str]) -> Json:
    catalog, with_metadata = request.catalog, request.flag("systemMetadata")
    entity: Json = {"urn": urn}
    for name in names:
        if stored := catalog.stored(urn, name):
            entity[name] = {"value": orjson.Fragment(stored.encoded)}
            if with_metadata:
                entity[name]["systemMetadata"] = _system_metadata(stored)
    return entity


def _of_type(kind: str, urn: str) -> str:
    if entity_type(urn).lower() != kind.lower():
        raise InputError(f"`{urn}` is not the URN of a {kind}")
    return urn


def _batch_get(request: GmsRequest, kind: str) -> list[Json]:
    catalog, found = request.catalog, []
    for item in request.body:
        urn = _of_type(kind, item["urn"])
        if urn in catalog.entities:
            held = catalog.entities[urn]
            names = [
                name
                for name, asked in item.items()
                if (name in held or name.endswith("Key"))
                and (not asked or _wants_current(asked, catalog.stored(urn, name)))
            ]
            found.append(
                _entity(request, urn, names if len(item) > 1 else _all_aspects(catalog, urn))
            )
    return found


def _wants_current(asked: Json, stored: StoredAspect | None) -> bool:
    """Earlier versions are not kept, so asking for one gives nothing."""
    version = str(asked.get("headers", {}).get("If-Version-Match", 0))
    return stored is not None and version in ("0", str(stored.version))


def _write_batch(change: str, request: GmsRequest, kind: str) -> list[Json]:
    proposals = [
        propose(_of_type(kind, item["urn"]), name, change, aspect["value"], aspect)
        for item in request.body
        for name, aspect in item.items()
        if name != "urn"
    ]
    request.store.write(proposals)
    return [_entity(request, item["urn"], item) for item in request.body]


def _write_aspect(request: GmsRequest, kind: str, urn: str, name: str) -> Json:
    require_known(name)
    change = "CREATE" if request.flag("createIfNotExists", True) else "UPSERT"
    change = "CREATE_ENTITY" if request.flag("createIfEntityNotExists") else change
    body = request.body
    request.store.write([propose(_of_type(kind, urn), name, change, body["value"], body)])
    return _entity(request, urn, [name])


def _delete_entity(request: GmsRequest, kind: str, urn: str) -> Json:
    request.store.write([propose(_of_type(kind, urn), None, "DELETE", None, {})])
    return {}


def _get_aspect(request: GmsRequest, urn: str) -> Json:
    name = request.options["aspect"]
    stored = request.catalog.stored(urn, name)
    if stored is None or request.options.get("version", "0") not in ("0", str(stored.version)):
        raise InputError(f"`{urn}` has no `{name}`", code="not_found")
    return {"version": 0, "aspect": {class_name(name): stored.value}}


def _get_entity(request: GmsRequest, urn: str) -> Json:
    catalog = request.catalog
    listed = request.options.get("aspects", "").removeprefix("List(").removesuffix(")")
    aspects = {
        name: {"name": name, "value": x.value, "systemMetadata": _system_metadata(x)}
        for name in (listed.split(",") if listed else _all_aspects(catalog, urn))
        if (x := catalog.stored(urn, name))
    }
    return {"urn": urn, "entityName": entity_type(urn), "aspects": aspects}


def _rest_li_action(request: GmsRequest, resource: str) -> Json:
    body = request.body
    match action := f"/{resource}?action={request.options.get('action')}":
        case "/aspects?action=ingestProposal":
            proposals = parse_record(body["proposal"])
        case "/aspects?action=ingestProposalBatch":
            proposals = [each for record in body["proposals"] for each in parse_record(record)]
        case "/entities?action=ingest":
            proposals = parse_snapshot(body["entity"]["value"], body)
        case "/entities?action=delete":
            proposals = [propose(body["urn"], None, "DELETE", None, {})]
        case _:
            raise _not_served(action)
    request.store.write(proposals)
    return {"value": "success"}


_HANDLERS: dict[str, Callable[..., object]] = {
    r"GET /config": lambda _: _CONFIG,
    r"POST /api/graphql": _graphql,
    r"POST /openapi/v3/entity/(\w+)/batchGet": _batch_get,
    r"POST /openapi/v3/entity/(\w+)": partial(_write_batch, "UPSERT"),
    r"PATCH /openapi/v3/entity/(\w+)": partial(_write_batch, "PATCH"),
    r"POST /openapi/v3/entity/(\w+)/(.+)/(\w+)": _write_aspect,
    r"DELETE /openapi/v3/entity/(\w+)/([^/]+)": _delete_entity,
    r"GET /aspects/(.+)": _get_aspect,
    r"GET /entitiesV2/(.+)": _get_entity,
    r"POST /(aspects|entities)": _rest_li_action,
}
_ROUTES = [(re.compile(pattern), handler) for pattern, handler in _HANDLERS.items()]
