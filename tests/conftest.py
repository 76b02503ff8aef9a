import gc
import json
import logging
import os
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import count
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from agent_graph.cli import main
from agent_graph.config.settings import Settings
from agent_graph.runtime.service import Warrant
from tests.support.metadata import write_catalog

hypothesis_settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
hypothesis_settings.load_profile("seeded")


def pytest_collection_finish():
    """What is imported stays, so no collection of garbage needs to scan it again."""
    gc.freeze()


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test sees the developer's settings, catalog, home or Ollama."""
    for name in list(os.environ):
        ours = name.startswith(("WARRANT_", "DATAHUB_GMS", "OLLAMA_", "GITHUB_"))
        if ours and not name.startswith("WARRANT_TEST_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("WARRANT_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("WARRANT_PLANNER", "rules")
    monkeypatch.setenv("WARRANT_EMBEDDINGS", "off")
    monkeypatch.setenv("WARRANT_USER", "tester")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def catalog(tmp_path):
    """Write proposals from `tests.support.metadata` to a new file, and return its path."""
    numbers = count()
    return lambda *parts: str(write_catalog(tmp_path / f"catalog-{next(numbers)}.json", *parts))


@pytest.fixture
def open_warrant(tmp_path):
    """`open_warrant("demo", policy=path)` returns a Warrant that closes with the test."""
    with ExitStack() as stack:

        def opened(*sources, **settings):
            defaults = {"home": tmp_path / "home", "planner": "rules", "user": "tester"}
            values = defaults | {"catalog": tuple(map(str, sources))} | settings
            return stack.enter_context(Warrant(Settings(**values)))

        yield opened


@dataclass
class Finished:
    status: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run the `warrant` command in this process, which saves importing the stack each time."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["warrant", *map(str, arguments)])
        capsys.readouterr()
        # A server logs to this test's stderr, which closes with the test.
        own_handlers = patch.object(logging.root, "handlers", list(logging.root.handlers))
        with own_handlers, pytest.raises(SystemExit) as stopped:
            main()
        return Finished(stopped.value.code, *capsys.readouterr())

    return run
