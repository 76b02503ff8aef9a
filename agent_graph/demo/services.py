"""Two versions of a small service, for seeing drift. What they answer is in `services.yml`."""

import json
import random
import re
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from typing import Any, Final

import yaml

WORKFLOWS: Final = Path(__file__).with_name("workflows.yml")


def changed_asset() -> str:
    return str(_services()["asset"])


def _services() -> Any:
    return yaml.safe_load(WORKFLOWS.with_name("services.yml").read_text(encoding="utf-8"))


@contextmanager
def serve(version: str) -> Iterator[str]:
    """Serve `baseline` or `changed` on a free loopback port, and yield its URL."""
    routes = _services()["baseline"] | _services()[version]
    with serve_routes(routes) as url:
        yield url


@contextmanager
def serve_routes(routes: Mapping[str, Any]) -> Iterator[str]:
    """Each key is a pattern for `METHOD /path`. In an answer, `FRESH` is a new id each time."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def answer(self) -> None:
            self.rfile.read(int(self.headers.get("Content-Length") or 0))
            found = [
                a
                for route, a in routes.items()
                if re.fullmatch(route, f"{self.command} {self.path}")
            ]
            body = json.dumps(_fresh(found[0]) if found else {"error": "not found"}).encode()
            self.send_response(200 if found else 404)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST = answer  # noqa: N815

        def log_message(self, format: str, *args: Any) -> None:
            """The report is the only output."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def _fresh(value: Any) -> Any:
    """Like a real service, it makes new ids and keeps its lists in no particular order."""
    if isinstance(value, dict):
        return {key: _fresh(item) for key, item in value.items()}
    if isinstance(value, list):
        return random.sample([_fresh(item) for item in value], len(value))
    return uuid.uuid4().hex if value == "FRESH" else value
