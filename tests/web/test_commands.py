import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from agent_graph.web.users import Users


def test_serve_prints_a_link_that_signs_in_and_is_never_logged():
    command = [
        Path(sys.executable).with_name("warrant"),
        "serve",
        "--catalog",
        "demo",
        "--port",
        "0",
    ]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            link = re.search(r"http://127\.0\.0\.1:\d+/\S*token=(\S+)", server.stdout.readline())
            page = httpx.get(link[0], follow_redirects=True, trust_env=False, timeout=60)
            assert (page.status_code, page.url.query) == (200, b"")
            server.send_signal(signal.SIGINT)
            later = "".join(server.communicate(timeout=60))
        finally:
            server.kill()
    assert server.returncode == 0
    assert link[1] not in later


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        ([], "--catalog demo"),
        (["--catalog", "absent.json"], "absent.json"),
        (["--catalog", "demo", "--policy", "absent.toml"], "check the path"),
        (["--catalog", "demo", "--allow-host", "https://warrant.test"], "no scheme"),
        (["--catalog", "demo", "--host", ""], "not a host's name"),
    ],
)
def test_serve_does_not_start_with_what_would_fail_every_request(cli, arguments, remedy):
    finished = cli("serve", "--port", "0", "--json", *arguments)
    assert finished.status == 2
    assert remedy in finished.json["message"]


def test_a_busy_port_is_one_line(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        finished = cli("serve", "--catalog", "demo", "--port", taken.getsockname()[1])
    assert finished.status == 2
    assert re.fullmatch(r".*port \d+ is in use: give another with --port\n", finished.stderr)


def test_users_are_added_listed_and_removed_and_no_token_is_kept(cli, tmp_path):
    token = cli("users", "add", "first", "--approver").stdout.split()[-1]
    cli("users", "add", "second@example.com")
    path = tmp_path / "home/users.json"
    assert path.stat().st_mode & 0o777 == 0o600
    assert token not in path.read_text()
    assert [user.holds(token) for user in Users(path.parent).listed()] == [True, False]
    assert cli("users", "list").stdout == "first is an approver\nsecond@example.com is a reader\n"
    for refused in (("add", "FIRST"), ("add", "two words"), ("add", ""), ("remove", "third")):
        assert cli("users", *refused).status == 2
    assert cli("users", "remove", "first").status == 0
    listed = cli("users", "list", "--json").json["users"]
    assert listed == [{"name": "second@example.com", "approver": False}]


@pytest.mark.parametrize(("text", "remedy"), [('{"format": 2}', "upgrade"), ("[", "restore it")])
def test_a_file_of_users_that_cannot_be_read_is_left_alone(cli, tmp_path, text, remedy):
    path = tmp_path / "home/users.json"
    path.parent.mkdir()
    path.write_text(text)
    assert remedy in cli("users", "add", "first", "--json").json["message"]
    assert path.read_text() == text
