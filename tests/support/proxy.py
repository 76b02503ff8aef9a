"""A loopback proxy in front of a catalog. It sees the MCP server's requests too."""

import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx


@dataclass
class Proxy:
    url: str = ""
    handler: object = None
    """As for `faults.intercepted`. It may be changed at any time; None forwards everything."""
    requests: list = field(default_factory=list)


def is_from_mcp(request):
    return not request.headers["user-agent"].startswith("python-httpx")


def graphql_of(request):
    return json.loads(request.content) if request.url.path == "/api/graphql" else None


@contextmanager
def proxy_to(upstream):
    proxy = Proxy()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def answer(self):
            content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            request = httpx.Request(
                self.command, upstream + self.path, headers=self.headers.items(), content=content
            )
            proxy.requests.append(request)

            def forward():
                return client.send(request)

            response = proxy.handler(request, forward) if proxy.handler else forward()
            self.send_response_only(response.status_code)
            for name, value in response.headers.items():
                if name != "content-length":
                    self.send_header(name, value)
            self.send_header("Content-Length", str(len(response.content)))
            self.end_headers()
            self.wfile.write(response.content)

        do_GET = do_POST = do_DELETE = answer  # noqa: N815

    with (
        httpx.Client(trust_env=False, verify=False) as client,
        ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server,
    ):
        proxy.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield proxy
        finally:
            server.shutdown()
