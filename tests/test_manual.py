"""The commands in the README and in `docs/`, run as a reader would in the demo's workspace."""

import io
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from agent_graph.demo import workspace
from tests.support.commands import parse
from tests.test_docs import PAGES, ROOT

VARYING = r"\b[0-9a-f]{8,}\b|\d{4}-\d\d-\d\d(?: \d\d:\d\d)?"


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
        stated = re.search(r"# exits (\d+)", line)
        assert done.status == (int(stated[1]) if stated else 0), (line, done)
        if redirected:
            Path(words[-1]).write_text(done.stdout, "utf-8")
        return done.stdout

    with workspace.entered(workspace.create(None)):
        workspace.open_branch()
        monkeypatch.setenv("WARRANT_PLANNER", "rules")
        monkeypatch.setenv("WARRANT_USER", "on-call")
        yield run


def missing(shown, printed):
    """Return the lines of an excerpt that were not printed. Ids, times and wrapping may differ."""

    def plain(text):
        return " ".join(re.sub(VARYING, "", text).split())

    return [line for line in shown.splitlines() if plain(line) not in plain(printed)]


@pytest.mark.slow
@pytest.mark.parametrize("page", [p for p in PAGES if lines(p, "sh")], ids=lambda page: page.name)
def test_a_page_s_commands_run_in_order_and_print_what_it_shows(page, shell):
    """A command exits 0 unless its comment says `exits N`. A `text` block just after is output."""
    form = r"^```sh\n(.*?)^```\n(?:\n```text\n(.*?)^```)?"
    for commands, shown in re.findall(form, page.read_text("utf-8"), re.DOTALL | re.MULTILINE):
        printed = "".join(map(shell, commands.replace("\\\n", "").splitlines()))
        assert missing(shown, printed) == [], printed


def test_the_readme_shows_a_real_conversation(shell, monkeypatch):
    command, shown = blocks(ROOT / "README.md", "console")[0].removeprefix("$ ").split("\n", 1)
    typed = re.findall(r"^warrant> (.*\n)", shown, re.MULTILINE)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("".join(typed).encode())))
    assert missing(shown, shell(command)) == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_other_commands_parse_and_none_is_unmarked(page):
    assert not [line for line in lines(page, "") if line.startswith("warrant ")]
    for program, *words in (shlex.split(line, comments=True) for line in lines(page, "bash")):
        assert program != "warrant" or parse(words)
