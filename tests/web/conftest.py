from contextlib import ExitStack

import pytest

from agent_graph.config.settings import Settings
from tests.support.browser import serving


@pytest.fixture
def serve(tmp_path):
    """`serve("demo", policy=path)` returns a server that stops with the test."""
    with ExitStack() as stack:

        def started(*sources, hosts=(), **settings):
            values = {"home": tmp_path / "home", "planner": "rules", "user": "tester"} | settings
            return stack.enter_context(serving(Settings(catalog=sources, **values), hosts))

        yield started


@pytest.fixture
def site(serve):
    return serve("demo")
