"""The open connections to one catalog, live or embedded. Each is made when first needed."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, Final, Literal

from agent_graph.config.settings import Settings
from agent_graph.datahub.tools import DOCUMENT_TOOLS, WRITE_TOOLS
from agent_graph.datahub.transport import GmsTransport
from agent_graph.local_catalog import serve_catalog
from guards.core.errors import InputError, UnavailableError

if TYPE_CHECKING:
    from agent_graph.datahub.mcp_session import McpSession

_REQUESTS_AT_ONCE: Final = 10


class Connection:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._lock = threading.RLock()
        self._stack = ExitStack()
        self._url: str | None = None
        self._transport: GmsTransport | None = None
        self._session: McpSession | None = None
        self._pool: ThreadPoolExecutor | None = None
        self._config: object = None

    @property
    def origin(self) -> Literal["local", "live"]:
        return "local" if self._settings.catalog else "live"

    def close(self) -> None:
        with self._lock:
            self._stack.close()
            self._url = self._transport = self._session = self._pool = None

    def send(self, path: str, body: object = None, *, retry: bool = True) -> Any:
        with self._lock:
            if self._transport is None:
                url, timeout = self._gms_url(), self._settings.timeout
                local = self.origin == "local"
                self._transport = GmsTransport(url, self._token(), timeout, local=local)
                self._stack.callback(self._transport.close)
            transport = self._transport
        reply = transport.send(path, body, retry=retry)
        if path == "/config":
            self._config = reply
        return reply

    def begin(self, call: Callable[[], Any]) -> Future[Any]:
        """Start a request on another thread."""
        with self._lock:
            if self._pool is None:
                self._pool = ThreadPoolExecutor(_REQUESTS_AT_ONCE, "datahub")
                self._stack.callback(self._pool.shutdown, wait=False, cancel_futures=True)
            return self._pool.submit(call)

    def call_tool(self, name: str, arguments: Mapping[str, Any]) -> Any:
        if name in DOCUMENT_TOOLS | WRITE_TOOLS:
            self._require_documents(name)
        session = self.session()
        try:
            return session.call(name, arguments)
        except UnavailableError as error:
            with self._lock:  # A long chat outlives a server that stops: the next call starts one.
                if error.code == "mcp_closed" and self._session is session:
                    self._session = None
            raise

    def session(self) -> "McpSession":
        # Imported here because it takes seconds, and a replay or a `show` never needs it.
        from agent_graph.datahub.mcp_session import open_mcp_session

        with self._lock:
            if self._session is None:
                opened = open_mcp_session(self._settings, self._gms_url(), self._token())
                self._session = self._stack.enter_context(opened)
            return self._session

    def _require_documents(self, tool: str) -> None:
        """The MCP server hides these tools from an older DataHub only when it runs on its own."""
        # Imported here because the SDK takes a second.
        from agent_graph.datahub.release import release_of

        if self._config is None:
            self.send("/config")
        if (release := release_of(self._config)) and release.upgrade_to:
            message = f"{release.name} has no tool `{tool}`: upgrade to {release.upgrade_to}"
            raise UnavailableError(message, code="mcp_tool_missing")

    def _gms_url(self) -> str:
        settings = self._settings
        if self._url is None and settings.catalog:
            self._url = self._stack.enter_context(
                serve_catalog(settings.catalog, settings.home)
            ).url
        url = self._url or settings.gms_url
        if url is None:
            raise InputError(
                "no catalog is configured: set WARRANT_CATALOG=target/ after `dbt docs generate`, "
                "pass `--catalog FILE` for the file that a DataHub connector wrote, or try "
                "`--catalog demo`. For a DataHub, set DATAHUB_GMS_URL, or run `datahub init` to "
                "write ~/.datahubenv",
                code="no_catalog",
            )
        return url.rstrip("/")

    def _token(self) -> str | None:
        token = self._settings.gms_token
        text = token.get_secret_value() if token and self.origin == "live" else None
        if text and not (text.isascii() and text.isprintable()):
            raise InputError("DATAHUB_GMS_TOKEN has a character that no token has: copy it again")
        return text
