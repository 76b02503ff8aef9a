"""Recorded requests to GMS: stored aspects through OpenAPI, and the graph through GraphQL."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, Final, Protocol
from urllib.parse import quote

from agent_graph.audit.recorder import Exchanges
from agent_graph.datahub.lookahead import Begin, Lookahead
from agent_graph.datahub.transport import REFUSALS
from guards.core.errors import InputError, UnavailableError
from guards.core.urns import entity_type

Entity = dict[str, Any]
"""An OpenAPI v3 entity: its `urn`, and `{"value", "systemMetadata"}` under each aspect's name."""

GHOSTS_OPTION: Final = "includeGhostEntities"
_NEWER_OPTIONS: Final = (GHOSTS_OPTION, "filterNonLatestVersions")
"""Since DataHub 0.15 and 1.0. An older server is asked again without the one it names."""
_INDEX_AT_ONCE: Final = {"X-DataHub-Sync-Index-Update": "true"}
"""Without it, search learns of a create only through Kafka, however long that queue is."""
_TRY_AGAIN: Final = "run again, and see the log of GMS if it goes on"


class Send(Protocol):
    def __call__(self, path: str, body: object = None, *, retry: bool = True) -> Any: ...


@dataclass(frozen=True)
class Gms:
    exchanges: Exchanges
    send: Send
    begin: Begin | None = None

    def lookahead(self) -> "Lookahead[Gms]":
        return Lookahead(Gms, self.exchanges, self.send, self.begin)

    def config(self) -> Any:
        """Raises if the server is down or refuses, before anything slower is tried."""
        return self.exchanges.exchange("gms", {"get": "/config"}, lambda: self.send("/config"))

    def graphql(self, operation: str, /, **variables: Any) -> Any:
        """Run `queries/<operation>.graphql`. Partial data beside errors is a failure."""

        def perform() -> Any:
            query = _query(operation)
            reply = self.send("/api/graphql", {"query": query, "variables": variables})
            if (option := unknown_option(reply)) and option in query:
                query = re.sub(rf", {option}: \w+", "", query)
                reply = self.send("/api/graphql", {"query": query, "variables": variables})
            has_data = isinstance(reply, dict) and reply.get("data")
            if problem := graphql_error(reply) or (not has_data and f"no data: {_TRY_AGAIN}"):
                raise UnavailableError(
                    f"DataHub could not answer `{operation}`: {problem}", code="catalog_failed"
                )
            return reply["data"]

        return self.exchanges.exchange("gms", {"graphql": operation, **variables}, perform)

    def batch_get(self, kind: str, urns: Sequence[str], aspects: Sequence[str]) -> list[Entity]:
        """Read from primary storage, uncut. Entities with none of the aspects are left out."""

        def perform() -> list[Entity]:
            wanted: dict[str, Any] = {aspect: {} for aspect in aspects}
            reply = self.send(
                f"{_path_of(kind)}/batchGet?systemMetadata=true",
                [{"urn": urn, **wanted} for urn in urns],
            )
            if not isinstance(reply, list):
                message = f"DataHub's batchGet gave no list: {_TRY_AGAIN}"
                raise UnavailableError(message, code="catalog_failed")
            return reply

        request = {"batchGet": kind, "urns": urns, "aspects": aspects}
        return self.exchanges.exchange("gms", request, perform)

    def get(self, urn: str, aspects: Sequence[str]) -> Entity:
        return next(iter(self.batch_get(entity_type(urn), [urn], aspects)), {})

    def create(self, urn: str, aspect: str, value: dict[str, Any]) -> None:
        """Fails if the aspect exists. It is sent once: the caller reads back to learn the rest."""

        def perform() -> None:
            path = f"{_path_of(entity_type(urn))}/{quote(urn, safe='')}/{aspect}"
            body = {"value": value, "headers": _INDEX_AT_ONCE}
            self.send(f"{path}?async=false&createIfNotExists=true", body, retry=False)

        self.exchanges.exchange("gms", {"create": urn, aspect: value}, perform)


def graphql_error(reply: object) -> str | None:
    """Return the first error, with its remedy. GraphQL sends its errors with status 200."""
    if not (errors := _errors(reply)):
        return None
    about = errors[0].get("extensions") or {}
    if about.get("code") in REFUSALS:
        return REFUSALS[about["code"]]
    is_invalid = about.get("classification") == "ValidationError"
    remedy = "upgrade DataHub to 1.4 or later" if is_invalid else _TRY_AGAIN
    return f"{' '.join(str(errors[0].get('message')).split())[:300]}: {remedy}"


def unknown_option(reply: object) -> str | None:
    said = str(_errors(reply))
    return next((option for option in _NEWER_OPTIONS if option in said), None)


def aspect_of(entity: Entity, name: str) -> dict[str, Any]:
    return (entity.get(name) or {}).get("value") or {}


def _errors(reply: object) -> list[dict[str, Any]]:
    return (reply.get("errors") if isinstance(reply, dict) else None) or []


def _path_of(kind: str) -> str:
    """The type comes from a URN, which must not choose where the token is sent."""
    if not re.fullmatch(r"\w+", kind, re.ASCII):
        # As a failed read, so that such a URN inside the catalog is a gap and ends no run.
        message = "a URN's type is one word, as in `urn:li:dataset:…`: check its spelling"
        raise UnavailableError(message, code=InputError.code)
    return f"/openapi/v3/entity/{kind.lower()}"


@cache
def _query(operation: str) -> str:
    return (files(__package__) / "queries" / f"{operation}.graphql").read_text(encoding="utf-8")
