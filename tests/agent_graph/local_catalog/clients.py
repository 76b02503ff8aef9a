"""The two ways in which the tests talk to a served catalog."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch
from urllib.parse import quote

import httpx

from agent_graph.config.settings import Settings
from agent_graph.datahub import mcp_session
from agent_graph.datahub.tools import ALLOWED_TOOLS
from agent_graph.local_catalog import serve_catalog
from guards.core.urns import dataset_urn, entity_type


def table(name: str) -> str:
    return dataset_urn("postgres", f"shop.{name}")


@dataclass
class Gms:
    url: str
    http: httpx.Client

    def graphql(self, query: str, **variables: Any) -> Any:
        reply = self.http.post("/api/graphql", json={"query": query, "variables": variables}).json()
        assert "errors" not in reply, reply
        (value,) = reply["data"].values()
        return value

    def graphql_error(self, query: str, **variables: Any) -> str:
        reply = self.http.post("/api/graphql", json={"query": query, "variables": variables}).json()
        assert reply["data"] is None
        return reply["errors"][0]["message"]

    def batch_get(self, urns: Sequence[str], *aspects: str) -> list[Any]:
        body = [{"urn": urn} | {name: {} for name in aspects} for urn in urns]
        route = f"/openapi/v3/entity/{entity_type(urns[0]).lower()}/batchGet?systemMetadata=true"
        return self.http.post(route, json=body).raise_for_status().json()

    def stored(self, urn: str, aspect: str) -> Any:
        return next((each.get(aspect) for each in self.batch_get([urn], aspect)), None)

    def value(self, urn: str, aspect: str) -> Any:
        return (self.stored(urn, aspect) or {}).get("value")

    def tags(self, urn: str) -> set[str]:
        held = self.value(urn, "globalTags") or {"tags": []}
        return {each["tag"].rpartition(":")[2] for each in held["tags"]}

    def post(
        self, urn: str, aspect: str, value: Any, headers: Any = None, **options: Any
    ) -> httpx.Response:
        route = f"/openapi/v3/entity/{entity_type(urn)}/{quote(urn, safe='')}/{aspect}"
        return self.http.post(route, params=options, json={"value": value, "headers": headers})

    def upsert(self, urn: str, aspect: str, value: Any) -> None:
        self.post(urn, aspect, value, createIfNotExists=False).raise_for_status()


@contextmanager
def open_gms(home: Path, *sources: object) -> Iterator[Gms]:
    with (
        serve_catalog([str(source) for source in sources], home) as served,
        # Plain HTTP on loopback: loading the certificate store would only cost time.
        httpx.Client(base_url=served.url, trust_env=False, verify=False, timeout=60) as http,
    ):
        yield Gms(served.url, http)


@contextmanager
def open_mcp(gms: Gms) -> Iterator[mcp_session.McpSession]:
    """Start the official MCP server, with the tools that Warrant itself never calls."""
    tools = ALLOWED_TOOLS | {"get_lineage_paths_between", "save_document"}
    with (
        patch.object(mcp_session, "ALLOWED_TOOLS", tools),
        mcp_session.open_mcp_session(Settings(), gms.url, None) as session,
    ):
        yield session
