"""The commands in the README and in `docs/`, run as a reader would in the demo's workspace."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from agent_graph.demo import workspace
from tests.support.commands import parse
from tests.test_docs import PAGES, ROOT

MUST_HOLD = ("approve", "verify", "replay", "revoke")


def blocks(page, language):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    return [text for stated, text in found if stated == language]


def lines(page, language):
    return "".join(blocks(page, language)).replace("\\\n", "").splitlines()


@pytest.fixture
def shell(cli, monkeypatch):
    """Warrant runs in this process, which saves seconds a command."""
    monkeypatch.setitem(sys.modules, "dbt", None)  # Its proofs are slow, and tested elsewhere.

    def run(line):
        program, *words = shlex.split(line, comments=True)
        if program == "export":
            monkeypatch.setenv(*words[0].split("=", 1))
            return ""
        if program != "warrant":
            return subprocess.check_output(line, shell=True, text=True)
        redirected = words[-2:-1] in ([">"], [">>"])
        done = cli(*(words[:-2] if redirected else words))
        assert done.status in ((0,) if words[0] in MUST_HOLD else (0, 1, 3)), (line, done)
        if redirected:
            Path(words[-1]).write_text(done.stdout, "utf-8")
        return done.stdout

    with workspace.entered(workspace.create(None)):
        workspace.open_branch()
        monkeypatch.setenv("WARRANT_PLANNER", "rules")
        yield run


@pytest.mark.parametrize("page", [p for p in PAGES if lines(p, "sh")], ids=lambda page: page.name)
def test_a_page_s_commands_run_in_order(page, shell):
    assert any([shell(line) for line in lines(page, "sh")])  # noqa: C419


def test_the_readme_shows_real_output_and_its_table_runs(shell):
    readme = ROOT / "README.md"
    command, shown = blocks(readme, "console")[0].removeprefix("$ ").split("\n", 1)
    assert shell(command).startswith(shown)
    tried = re.findall(r"\? \| `(warrant .*?)` \|", readme.read_text("utf-8"))
    assert len(tried) > 5
    assert all(map(shell, tried))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_other_commands_parse_and_none_is_unmarked(page):
    assert not [line for line in lines(page, "") if line.startswith("warrant ")]
    for program, *words in (shlex.split(line, comments=True) for line in lines(page, "bash")):
        assert program != "warrant" or parse(words)
