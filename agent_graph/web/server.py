"""Listening on a port, and serving the application there."""

import errno
import socket

import uvicorn
from fastapi import FastAPI

from guards.core.errors import InputError


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        bound = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:  # TypeError: a name that IDNA cannot encode.
        code = getattr(error, "errno", None)
        if code == errno.EADDRINUSE:
            raise InputError(f"port {port} is in use: give another with --port") from None
        if code == errno.EACCES:
            raise InputError(f"port {port} is reserved: give a higher one with --port") from None
        message = f"cannot listen on `{host}`: give an address of this machine with --host"
        raise InputError(message) from None
    # Connections inherit it. asyncio sets it only on sockets that it made, and without it a
    # kept-alive client waits 40 ms for each body.
    bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return bound


def server_for(app: FastAPI) -> uvicorn.Server:
    # An access log would hold the link's token.
    return uvicorn.Server(uvicorn.Config(app, access_log=False, log_config=None, ws="none"))
