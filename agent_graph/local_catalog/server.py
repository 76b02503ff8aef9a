"""The HTTP server: loopback only, one thread a connection, and silent."""

import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

import orjson

from agent_graph.local_catalog.api.routes import respond
from agent_graph.local_catalog.store import Store
from guards.core.errors import InputError, WarrantError

MAX_REQUEST_BYTES = 64 * 2**20

_HOST = "127.0.0.1"
_STATUSES = {
    "conflict": HTTPStatus.CONFLICT,
    "forbidden": HTTPStatus.FORBIDDEN,
    "not_found": HTTPStatus.NOT_FOUND,
    "stale": HTTPStatus.PRECONDITION_FAILED,
    "too_large": HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    "unavailable": HTTPStatus.SERVICE_UNAVAILABLE,
}


@contextmanager
def listen(store: Store, port: int) -> Iterator[str]:
    """Serve the store for as long as the context lasts, and yield its URL."""
    try:
        server = _Server(store, port)
    except (OSError, OverflowError) as error:
        reason = str(getattr(error, "strerror", error)).lower()
        raise InputError(f"cannot listen on port {port} ({reason}): choose another") from None
    thread = threading.Thread(target=server.accept_until_stopped, name="catalog", daemon=True)
    with server:
        thread.start()
        try:
            yield f"http://{_HOST}:{server.port}"
        finally:
            server.stop()
            thread.join()
            server.hang_up()


class _Server(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, store: Store, port: int) -> None:
        super().__init__((_HOST, port), _Handler)
        self.store = store
        self.port: int = self.server_address[1]
        self._stopping = False
        self._connections: set[socket.socket] = set()

    def accept_until_stopped(self) -> None:
        while not self._stopping:
            self.handle_request()

    def stop(self) -> None:
        # A connection wakes the loop at once, where `serve_forever` would wait for its next poll.
        self._stopping = True
        socket.create_connection((_HOST, self.port)).close()

    def hang_up(self) -> None:
        for connection in self._connections.copy():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def process_request(self, request: Any, client_address: Any) -> None:
        self._connections.add(request)
        super().process_request(request, client_address)

    def close_request(self, request: Any) -> None:
        self._connections.discard(request)
        super().close_request(request)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _answer(self) -> None:
        status = HTTPStatus.OK
        try:
            reply = respond(self.server.store, self.command, self.path, self._read_body())
        except WarrantError as error:
            status = _STATUSES.get(error.code, HTTPStatus.BAD_REQUEST)
            reply = {"message": str(error), "status": status.value}
        content = orjson.dumps(reply)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        if self.close_connection:
            self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = _answer  # noqa: N815

    def _read_body(self) -> object:
        try:
            length = self._checked_length()
        except InputError:
            # The unread body would be taken for the next request.
            self.close_connection = True
            raise
        content = self.rfile.read(length)
        try:
            return orjson.loads(content) if content else None
        except orjson.JSONDecodeError:
            raise InputError("the request's body is not JSON") from None

    def _checked_length(self) -> int:
        # A web page can reach loopback, but its browser then sends an Origin, or the page's Host.
        host = self.headers.get("Host", "").lower().partition(":")[0]
        if "Origin" in self.headers or host not in (_HOST, "localhost"):
            raise InputError("the embedded catalog answers local programs only", code="forbidden")
        length = self.headers.get("Content-Length", "0")
        if "Transfer-Encoding" in self.headers or not length.isdecimal():
            raise InputError("the request needs a Content-Length")
        if int(length) > MAX_REQUEST_BYTES:
            limit = MAX_REQUEST_BYTES // 2**20
            raise InputError(f"the request is over {limit} MiB: split it", code="too_large")
        return int(length)
