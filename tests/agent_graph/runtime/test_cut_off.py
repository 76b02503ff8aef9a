"""A decision is cut off before each thing that it stores. A repeat ends as one clean run does."""

from datetime import timedelta
from itertools import count
from pathlib import Path

import pytest

from agent_graph.config.settings import Settings
from agent_graph.local_catalog import serve_catalog
from agent_graph.runtime.replay import replay
from agent_graph.runtime.service import Warrant
from tests.support import workers
from tests.support.approvals import NOW, comparable, stored
from tests.support.holds import READS, SHOP, failure, open_incidents, tags
from tests.support.processes import PROCESSES

pytestmark = pytest.mark.slow
NEVER = -1


def cut_off(*arguments):
    process = PROCESSES.Process(target=workers.decide_until, args=arguments)
    process.start()
    process.join()
    return process.exitcode != 0


def settings_for(served, folder):
    return {"home": folder / "home", "gms_url": served.url, "now": NOW, "user": "a"}


@pytest.mark.parametrize("action", ["approve", "undo"])
@pytest.mark.parametrize("fault", ["killed", "disk full"])
def test_before_each_thing_that_is_stored(catalog, tmp_path, action, fault):
    source = catalog(*SHOP)

    def ending(nth):
        folder = tmp_path / str(nth)
        with serve_catalog([source], folder / "catalog") as served:
            settings = settings_for(served, folder)
            with Warrant(Settings(**settings)) as warrant:
                run = warrant.run(failure("price")).run
                if action == "undo":
                    warrant.approve(run)
                if nth != NEVER and not cut_off(fault, nth, action, settings, run):
                    return None
                assert getattr(warrant, action)(run).decision_status == 0
                shown = warrant.show(run)
                assert replay(Path(shown.trace)).writes == shown.writes
                assert {write.state for write in shown.writes} <= {"applied", "skipped"}
                entities = comparable(stored(settings, READS))
                standing = (shown.approval, shown.hold.state, warrant.runs()[0].approval)
                return entities, open_incidents(warrant), standing

    clean = ending(NEVER)
    for nth in count():
        if (end := ending(nth)) is None:
            break
        assert end == clean, nth
    assert nth >= 6


def test_what_a_killed_approval_wrote_can_be_undone_after_the_run_has_expired(catalog, tmp_path):
    with serve_catalog([catalog(*SHOP)], tmp_path / "catalog") as served:
        settings = settings_for(served, tmp_path)
        process = PROCESSES.Process(
            target=workers.die_after, args=("write_back", settings, failure("price"))
        )
        process.start()
        process.join()
        with Warrant(Settings(**settings | {"now": NOW + timedelta(days=9)})) as warrant:
            assert tags(warrant)
            assert warrant.undo("last").decision_status == 0
            assert (tags(warrant), open_incidents(warrant)) == ({}, [])
