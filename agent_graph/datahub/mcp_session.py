"""One held session with the official DataHub MCP server, callable from synchronous code."""

import logging
import os
import shlex
import warnings
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Final

import anyio
import orjson
from anyio.from_thread import BlockingPortal, start_blocking_portal
from langchain_core.tools import BaseTool
from langchain_mcp_adapters.sessions import create_session
from langchain_mcp_adapters.tools import load_mcp_tools
from mcp import ClientSession, McpError, StdioServerParameters, stdio_client
from mcp.types import CONNECTION_CLOSED

from agent_graph.config.settings import NO_TELEMETRY, Settings
from agent_graph.datahub.tools import ALLOWED_TOOLS, REQUIRED_TOOLS
from agent_graph.datahub.transport import ASK_DOCTOR
from guards.core.errors import UnavailableError

SERVER_ENVIRONMENT: Final = {
    **NO_TELEMETRY,
    # A default view would hide datasets from search without saying so.
    "DATAHUB_MCP_DISABLE_DEFAULT_VIEW": "true",
    "TOOLS_IS_MUTATION_ENABLED": "true",
    "FIELD_DESCRIPTION_LENGTH_LIMIT": "2000",
    "FASTMCP_LOG_ENABLED": "false",
}


@dataclass(frozen=True)
class McpSession:
    portal: BlockingPortal
    tools: Mapping[str, BaseTool]
    timeout: float

    def call(self, name: str, arguments: Mapping[str, Any]) -> Any:
        """Return the tool's structured result. Every kind of failure is an UnavailableError."""
        if name not in self.tools:
            raise UnavailableError(f"the MCP server has no tool `{name}`", code="mcp_tool_missing")
        try:
            result = self.portal.call(self._call, name, arguments)
        except Exception as error:
            code = "mcp_closed" if _is_closed(error) else "mcp_failed"
            cause = _cause(error).removeprefix(f"Error calling tool '{name}': ")
            raise UnavailableError(f"`{name}` failed: {_with_remedy(cause)}", code=code) from None
        for item in result if isinstance(result, list) else ():
            if isinstance(item, dict) and item.get("error"):
                item["error"] = _with_remedy(str(item["error"]))
        # Some tools report a refusal inside a reply that the protocol calls a success.
        if isinstance(result, dict) and (result.get("error") or result.get("success") is False):
            refusal = result.get("error") or result.get("message")
            raise UnavailableError(f"`{name}` failed: {refusal}", code="mcp_failed")
        return result

    async def _call(self, name: str, arguments: Mapping[str, Any]) -> Any:
        # Only a tool-call dict gets the status and the structured content back.
        call = {"type": "tool_call", "id": name, "name": name, "args": dict(arguments)}
        with anyio.fail_after(self.timeout):
            message = await self.tools[name].ainvoke(call)
        if message.status == "error":
            raise ValueError(message.text)
        if not message.artifact:
            return orjson.loads(message.text)
        content = message.artifact["structured_content"]
        return content["result"] if set(content) == {"result"} else content


@contextmanager
def open_mcp_session(
    settings: Settings, gms_url: str, gms_token: str | None
) -> Iterator[McpSession]:
    # The client logs a broken transport with a traceback, and then raises it as well.
    logging.getLogger("mcp").setLevel(logging.CRITICAL)
    with start_blocking_portal() as portal:
        connection = portal.wrap_async_context_manager(_tools(settings, gms_url, gms_token))
        try:
            tools = connection.__enter__()
        except Exception as error:
            message = f"cannot start a session with the MCP server ({_cause(error)})"
            raise UnavailableError(f"{message}: {ASK_DOCTOR}", code="mcp_failed") from None
        try:
            if missing := sorted(REQUIRED_TOOLS - set(tools)):
                raise UnavailableError(
                    f"the MCP server lacks {', '.join(missing)}: use mcp-server-datahub 0.8.0",
                    code="mcp_tool_missing",
                )
            yield McpSession(portal, tools, settings.timeout)
        finally:
            _close(connection)


def _close(connection: Any) -> None:
    try:
        connection.__exit__(None, None, None)
    except Exception as error:  # A server that died has already failed the calls that needed it.
        logging.getLogger(__name__).debug("the MCP session did not close cleanly: %s", error)


@asynccontextmanager
async def _tools(
    settings: Settings, gms_url: str, gms_token: str | None
) -> AsyncIterator[dict[str, BaseTool]]:
    if settings.mcp_url:
        transport = _over_http(settings, gms_token)
    elif settings.mcp_command:
        transport = _over_stdio(settings, gms_url, gms_token)
    else:
        transport = _in_process(settings, gms_url, gms_token)
    async with transport as session:
        with anyio.fail_after(settings.timeout):
            if session.get_server_capabilities() is None:
                await session.initialize()
            tools = await load_mcp_tools(session)
        yield {tool.name: tool for tool in tools if tool.name in ALLOWED_TOOLS}


@asynccontextmanager
async def _over_http(settings: Settings, gms_token: str | None) -> AsyncIterator[ClientSession]:
    token = settings.mcp_token.get_secret_value() if settings.mcp_token else gms_token
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    async with create_session(
        {"transport": "streamable_http", "url": settings.mcp_url or "", "headers": headers}
    ) as session:
        yield session


@asynccontextmanager
async def _over_stdio(
    settings: Settings, gms_url: str, gms_token: str | None
) -> AsyncIterator[ClientSession]:
    command, *arguments = shlex.split(settings.mcp_command or "")
    connection = {"DATAHUB_GMS_URL": gms_url, "DATAHUB_GMS_TOKEN": gms_token or ""}
    server = StdioServerParameters(
        command=command, args=arguments, env=SERVER_ENVIRONMENT | connection
    )
    # The server's log repeats every request, and would bury the report.
    with Path(os.devnull).open("w") as log:
        async with stdio_client(server, log) as streams, ClientSession(*streams) as session:
            yield session


@asynccontextmanager
async def _in_process(
    settings: Settings, gms_url: str, gms_token: str | None
) -> AsyncIterator[ClientSession]:
    os.environ.update(SERVER_ENVIRONMENT)  # The server reads these as it is imported.
    from loguru import logger

    logger.disable("mcp_server_datahub")
    for name in ("datahub", "fastmcp", "urllib3"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", message="The new datahub SDK")

    from datahub.ingestion.graph.client import DataHubGraph
    from datahub.ingestion.graph.config import ClientMode, DatahubClientConfig
    from datahub.sdk.main_client import DataHubClient
    from fastmcp import Client
    from mcp_server_datahub.graphql_helpers import with_datahub_client
    from mcp_server_datahub.mcp_server import mcp, register_all_tools

    from agent_graph.datahub.sdk_retries import RetryingAdapter

    register_all_tools(is_oss=True)
    config = DatahubClientConfig(
        server=gms_url,
        token=gms_token,
        timeout_sec=settings.timeout,
        retry_max_times=0,  # Warrant bounds its own retries.
        client_mode=ClientMode.SDK,
    )
    graph = DataHubGraph(config)
    for prefix, adapter in list(graph.session.adapters.items()):
        graph.session.mount(prefix, RetryingAdapter(adapter))
    # The client is bound to this session's task, so one process can hold several catalogs.
    with with_datahub_client(DataHubClient(graph=graph)):
        async with Client(mcp) as client:
            yield client.session


def _is_closed(error: Exception) -> bool:
    if isinstance(error, McpError):
        return error.error.code == CONNECTION_CLOSED or "terminated" in error.error.message
    return isinstance(error, anyio.ClosedResourceError | anyio.BrokenResourceError)


def _with_remedy(cause: str) -> str:
    line = " ".join(cause.split())[:300]
    # The transport's own errors begin so, and already end with one.
    return line if line.startswith("DataHub ") else f"{line}: {ASK_DOCTOR}"


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, TimeoutError):
        return "no answer in time"
    return " ".join(str(error).split())[:300] or type(error).__name__
