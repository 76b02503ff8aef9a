import os
import re
import shlex
import shutil
import subprocess
import sysconfig
from importlib.metadata import version
from itertools import dropwhile, takewhile

import pytest

from tests.support.commands import ROOT, parse

SHARED = ["--catalog", "demo", "--json", "--out", "x", "--planner", "rules", "--policy", "p.toml"]


def paths(command=ROOT, path=()):
    yield path
    for name, below in getattr(command, "commands", {}).items():
        yield from paths(below, (*path, name))


def examples(text):
    lines = re.findall(r"^  ((?:[A-Z_]+=\S+ )?warrant .*)", text, re.MULTILINE)
    words = (dropwhile(lambda word: word != "warrant", shlex.split(line)) for line in lines)
    return [list(takewhile(lambda word: not word.startswith(">"), each))[1:] for each in words]


@pytest.mark.parametrize("path", list(paths()), ids=" ".join)
def test_every_help_has_examples_of_its_own_that_parse(cli, path):
    done = cli(*path, "--help")
    found = examples(done.stdout)
    assert (done.status, bool(found)) == (0, True)
    for arguments in found:
        assert parse(arguments)[: len(path)] == path
        if arguments[len(path) :][:1] and parse(arguments) == path:
            shown = re.findall(r"--[\w-]+", done.stdout.partition("Options:")[2])
            assert {word for word in arguments if word.startswith("--")} <= set(shown)
        if path and parse(arguments) == path:
            assert parse([*arguments, *SHARED]) == path


def test_help_leaves_out_the_options_that_a_command_ignores(cli):
    assert "--git-repo" in cli("change", "drop", "--help").stdout
    assert not re.search("--git-repo|--catalog|--planner", cli("runs", "--help").stdout)
    assert cli("runs", "--git-repo", ".", "--catalog", "demo").status == 0


def test_the_first_help_lists_every_command_under_a_title(cli):
    text = cli("--help").stdout
    assert set(re.findall(r"^  (\w+)  +\w", text, re.MULTILINE)) == set(ROOT.commands)
    assert "\nCommands:" not in text


@pytest.mark.parametrize("path", [(), ("change",)])
def test_a_group_alone_prints_its_help(cli, path):
    assert cli(*path).stdout == cli(*path, "-h").stdout == cli("help", *path).stdout != ""


def test_version(cli):
    assert cli("--version").stdout == f"warrant {version('datahub-warrant')}\n"


@pytest.mark.parametrize(
    ("typed", "remedy"),
    [
        ("chnage", "'change'"),
        ("drop orders coupon", "`warrant change drop orders coupon`"),
        ("'who owns orders'", "`warrant run 'who owns orders'`"),
        ("run who owns orders", 'like `warrant run --catalog demo "can I'),
        ("ask 'who owns orders'", "`warrant run 'who owns orders'`"),
        ("version", "`warrant --version`"),
        ("change delete orders", "takes rename, drop, sql, retype"),
        ("check --catalog demo", "give --project-dir"),
        ("--catalog demo run x", "put --catalog after the command"),
        ("change rename orders.coupon code", "like `warrant change rename"),
        ("demo --json drift", "after `drift`"),
    ],
)
def test_a_wrong_guess_gets_one_line_with_the_right_one(cli, typed, remedy):
    done = cli(*shlex.split(typed))
    assert (done.status, (done.stdout + done.stderr).count("\n")) == (2, 1)
    assert remedy in done.stdout + done.stderr


@pytest.mark.skipif(not shutil.which("bash"), reason="bash is not installed")
def test_bash_completes_commands_options_and_choices():
    script = """
        eval "$(warrant --show-completion)"
        offer() { COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _warrant_completion warrant
                  echo "${COMPREPLY[*]}"; }
        offer warrant cha; offer warrant change re
        offer warrant runs --; offer warrant run --planner o
    """
    path = f"{sysconfig.get_path('scripts')}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-c", script], env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert [set(line.split()) for line in done.stdout.splitlines()] == [
        {"chat", "change"},
        {"rename", "retype"},
        {"--limit", "--waiting", "--job", "--table", "--outcome", "--json", "--help"},
        {"ollama"},
    ], done.stderr


def test_a_run_stands_for_its_trace_and_its_warrant(cli):
    run = cli("change", "drop", "orders", "gift_message", "--catalog", "demo", "--json").json["run"]
    assert "The replay matches." in cli("replay", "last").stdout
    assert "has no warrant yet" in cli("verify", run).stderr
    cli("approve", run)
    assert cli("verify", run, "--json").json["verdict"] == "valid"
