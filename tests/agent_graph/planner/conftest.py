import pytest

from agent_graph.config.settings import Settings
from agent_graph.runtime.service import Warrant


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """One warm Warrant on the demo catalog, for tests that change nothing in it."""
    home = tmp_path_factory.mktemp("home")
    with Warrant(Settings(home=home, catalog=("demo",), planner="rules")) as warrant:
        yield warrant
