"""What is checked before any route sees a request, and the headers of every answer."""

import re
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import IPv6Address
from typing import Final

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from agent_graph.views.html import SERVED_POLICY
from agent_graph.web.errors import json_error
from guards.core.errors import InputError, WarrantError

MAX_BODY_BYTES: Final = 2**20
LOOPBACK_NAMES: Final = ("127.0.0.1", "localhost", "[::1]")
_TOO_LARGE: Final = f"the body is over the limit of {MAX_BODY_BYTES // 2**20} MiB: send less"
_HEADERS: Final = (
    (b"content-security-policy", SERVED_POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
)


def host_name(given: str) -> str:
    """Return a name or an address as a Host header has it, before the port."""
    with suppress(ValueError):
        return f"[{IPv6Address(given)}]"
    if not re.fullmatch(r"[\w.-]+", given, re.ASCII):
        raise InputError(f"`{given}` is not a host's name: give it with no scheme, port or `*`")
    return given


class RequestChecks:
    """Plain ASGI, since every event passes through it."""

    def __init__(self, app: ASGIApp, hosts: Iterable[str]) -> None:
        self._app = app
        self._hosts = {host.lower().encode() for host in (*LOOPBACK_NAMES, *hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > MAX_BODY_BYTES:  # A chunked body states no length.
                raise HTTPException(413, _TOO_LARGE)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *_HEADERS]
            await send(message)

        refusal = self._refusal(scope["method"], dict(scope["headers"]))
        app = json_error(refusal) if refusal else self._app
        return await app(scope, receive_within_limit, send_with_headers)

    def _refusal(self, method: str, headers: dict[bytes, bytes]) -> WarrantError | None:
        host = headers.get(b"host", b"").lower()
        name, colon, port = host.rpartition(b":")
        if (name if colon and port.isdigit() and len(port) <= 5 else host) not in self._hosts:
            message = "this server does not answer to that name: start it with --allow-host NAME"
            return WarrantError(message, code="foreign_host")
        if method not in ("GET", "HEAD") and _is_cross_site(host, headers):
            message = "the request came from another site: use Warrant's own pages"
            return WarrantError(message, code="cross_site")
        if int(headers.get(b"content-length", 0)) > MAX_BODY_BYTES:
            return WarrantError(_TOO_LARGE, code="too_large")
        return None


def _is_cross_site(host: bytes, headers: dict[bytes, bytes]) -> bool:
    """Another port of the same host is another site. Only a browser sends these headers."""
    if site := headers.get(b"sec-fetch-site"):
        return site != b"same-origin"
    return b"origin" in headers and headers[b"origin"].lower().partition(b"://")[2] != host
