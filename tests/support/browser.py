"""A real server on a free port, and headless Chromium to use it."""

import shutil
import threading
from contextlib import contextmanager
from dataclasses import dataclass

import httpx
import pytest

from agent_graph.runtime.service import Warrant
from agent_graph.web.app import create_app
from agent_graph.web.progress import report_progress
from agent_graph.web.server import listen, server_for
from agent_graph.web.users import Users, new_user

# Building it takes as long as a small test.
_TLS = httpx.create_ssl_context()


@dataclass
class Served:
    warrant: Warrant
    url: str
    token: str
    """The one that `warrant serve` would print."""

    def add_user(self, name, approver=False):
        return Users(self.warrant.settings.home).add(name, approver=approver)

    def link(self, token=None):
        return f"{self.url}/sign-in?token={token or self.token}"

    def send(self, method, path, token=..., headers=(), **options):
        """With the printed token unless another is given. None sends no token."""
        token = self.token if token is ... else token
        headers = ({"Authorization": f"Bearer {token}"} if token else {}) | dict(headers)
        options |= {"headers": headers, "timeout": 60, "trust_env": False, "verify": _TLS}
        return httpx.request(method, self.url + path, **options)

    def get(self, path, token=..., **options):
        return self.send("GET", path, token, **options)

    def post(self, path, token=..., headers=(), **body):
        return self.send("POST", path, token, headers, json=body)

    def start(self, goal, token=...):
        response = self.post("/v1/runs", token, goal=goal)
        assert response.status_code == 201, response.text
        return response.json()


@contextmanager
def serving(settings, hosts=()):
    operator, token = new_user(settings.user, approver=True)
    with listen("127.0.0.1", 0) as bound, Warrant(settings, report_progress) as warrant:
        url = f"http://127.0.0.1:{bound.getsockname()[1]}"
        server = server_for(create_app(warrant, operator, hosts))
        thread = threading.Thread(target=server.run, args=([bound],))
        thread.start()
        try:
            yield Served(warrant, url, token)
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def browser_page(**options):
    """A page on which a script's error, or a breach of the content policy, fails the test."""
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program).new_page(**options)
        faults = []
        page.on("pageerror", faults.append)
        page.on(
            "console", lambda line: "Content Security" in line.text and faults.append(line.text)
        )
        yield page
        assert faults == []
