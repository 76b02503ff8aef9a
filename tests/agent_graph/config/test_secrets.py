"""A secret is planted in every setting, and none reaches a file, an output or a child process."""

import json
import os
import re
import socket
import zlib
from base64 import b64decode, b64encode
from contextlib import ExitStack, chdir, contextmanager, suppress
from urllib.parse import unquote

import httpx
import pytest
from sqlalchemy import make_url

from agent_graph.adapters.dbt import has_dbt
from agent_graph.adapters.git import run_git
from agent_graph.config.settings import Settings, secret_variables
from agent_graph.demo import services, workspace
from agent_graph.local_catalog import serve_catalog
from agent_graph.web.users import Users
from guards.core.canonical import sha256
from tests.support import events, planted
from tests.support.homes import readable_bytes
from tests.support.planted import ADDRESSES, MARK, SECRETS, address, token, variables
from tests.support.processes import PROCESSES
from tests.support.proxy import proxy_to

CONTAIN = "incident contain orders order_total --rule order_total>=0"
RECOVER = "--key order_id --bad incident/bad.csv --trusted incident/backup.csv"


@pytest.fixture
def folder(tmp_path):
    return workspace.create(str(tmp_path / "work"))


@pytest.fixture
def closed():
    """A port that is ours, and on which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{reserved.getsockname()[1]}"


@pytest.fixture
def servers(tmp_path):
    """A catalog, at `/hook` an orchestrator, and at `/channel` a chat channel."""

    def answer(request, forward):
        if request.url.path == "/channel":
            return httpx.Response(200, text="ok")
        if request.url.path != "/hook":
            return forward()
        reply = {"id": request.headers["webhook-id"], "sha256": sha256(request.content)}
        return httpx.Response(200, json=reply)

    with serve_catalog(["demo"], tmp_path / "datahub") as served, proxy_to(served.url) as proxy:
        proxy.handler = answer
        yield proxy


def settings_for(servers, closed):
    return {
        "gms_url": address("gms_url", servers.url, query=False),
        "webhook_url": address("webhook_url", f"{servers.url}/hook"),
        "slack_webhook": address("slack_webhook", f"{servers.url}/channel"),
        "ollama_host": address("ollama_host", f"http://{closed}"),
        "github_api_url": address("github_api_url", f"http://{closed}"),
    }


@contextmanager
def started(folder, commands, environment, name="log"):
    log = folder.parent / name
    homes = {"HOME": str(folder.parent), "WARRANT_HOME": str(folder.parent / "home")}
    process = PROCESSES.Process(
        target=planted.run, args=(commands, homes | environment, folder, log)
    )
    process.start()
    try:
        yield process
    finally:
        process.kill()
        process.join()


def statuses(folder, commands, environment):
    with started(folder, commands, environment) as process:
        process.join(600)
    ended = re.findall(r"^exit (.*)", (folder.parent / "log").read_text(), re.MULTILINE)
    return [int(each) for each in ended[-len(commands) :]]


def leaks(root, *more):
    """Return each file that holds a secret, and the text around it."""
    secrets = [each.encode() for each in (MARK, *more)]
    found = {}
    for path in root.rglob("*"):
        if path.is_file() and path.name != ".datahubenv":
            content = readable_bytes(path)
            content += b"".join(_unpacked(content))
            for secret in secrets:
                if (place := content.find(secret)) >= 0:
                    found[str(path.relative_to(root))] = content[max(place - 200, 0) : place + 60]
    return found


def _unpacked(content):
    """Yield the payloads of envelopes, and whatever zlib packed, as Git's objects are."""
    yield from map(b64decode, re.findall(rb'"payload":"([\w+/=]+)"', content))
    with suppress(zlib.error):
        yield zlib.decompress(content)


def test_the_search_finds_a_secret_that_is_plain_sealed_or_packed(tmp_path):
    secret = token("gms_token").encode()
    (tmp_path / "plain").write_bytes(secret)
    (tmp_path / "sealed").write_bytes(b'{"payload":"%b"}' % b64encode(secret))
    (tmp_path / "packed").write_bytes(zlib.compress(secret * 9))
    assert leaks(tmp_path).keys() == {"plain", "sealed", "packed"}


@pytest.mark.parametrize("name", sorted({*SECRETS, *ADDRESSES, "mcp_command"}))
def test_each_setting_is_redacted_and_kept_from_children(name):
    scheme = "postgresql" if name == "database_url" else "http"
    value = address(name, f"{scheme}://127.0.0.1") if name in ADDRESSES else token(name)
    if name == "mcp_command":
        value = f"env KEY={MARK}-a server --token {MARK}-b {address(name, 'http://127.0.0.1')}"
    settings = Settings(**{name: value})
    assert MARK not in settings.redact(f"{value} {unquote(value)}") + repr(settings)
    assert variables(**{name: "planted here"}).keys() - secret_variables() == {
        "SERVICE_TOKEN",
        "WARRANT_DEBUG",
    }


def test_no_job_lets_a_secret_out(folder, servers, closed, tmp_path):
    flows = folder / "workflows.yml"
    flows.write_text(
        flows.read_text().replace("    steps:", "    auth: {env: SERVICE_TOKEN}\n    steps:")
    )
    with chdir(folder):
        workspace.open_branch()
    with services.serve("baseline") as baseline, services.serve("changed") as changed:
        expected = {
            "doctor": 0,
            f"run --json who-owns-{token('gms_token')}": 2,
            "change rename raw_customers email contact_email --out out/migration": 1,
            "approve RUN": 0,
            "show RUN --html --out out/page": 0,
            "fixtures order_items --rows 5 --git-repo shop": 0,
            "model spend --sql sql/spend.sql": 0,
            "lease take shop/models/marts/fct_revenue.sql": 0,
            "lease verify shop": 0,
            "check --project-dir shop --comment 1": 1,
            f"{CONTAIN} --out out/hold": 1,
            "approve RUN --json": 0,
            "verify out/hold/warrant.json": 0,
            f"incident recover RUN {RECOVER} --repair incident/restore.sql": 0,
            f"drift {services.changed_asset()} --workflows workflows.yml --allow-writes "
            f"--baseline {baseline} --changed {changed}": 1,
            "runs --json": 0,
        }
        environment = variables(**settings_for(servers, closed)) | {"GITHUB_REPOSITORY": "a/b"}
        ended = statuses(folder, list(expected), environment | {"WITH_DBT": "1"})
    assert leaks(tmp_path) == {}
    assert dict(zip(expected, ended, strict=True)) == expected
    assert any(MARK in str(request.url) for request in servers.requests), "no webhook was sent"
    log = (tmp_path / "log").read_text()
    assert "child ['git'" in log
    assert ("dbt.cli" in log) == has_dbt()


@pytest.mark.parametrize("name", [*ADDRESSES, "mcp_command", "datahubenv", "echo"])
def test_no_failure_lets_a_secret_out(name, folder, servers, closed, tmp_path):
    settings = settings_for(servers, closed) | {"timeout": "5"}
    commands = ["doctor", "change drop orders coupon --json"]
    if name in ADDRESSES:
        scheme = "postgresql" if name == "database_url" else "http"
        settings[name] = address(name, f"{scheme}://{closed}/a")
    if name == "mcp_command":
        settings[name] = f"{folder / 'mcp-server'} --token {token(name)}"
    elif name == "ollama_host":
        commands = ["doctor --planner ollama", "run --planner ollama hello"]
    elif name in ("webhook_url", "slack_webhook"):
        commands = [CONTAIN, "approve RUN", "show RUN --html --out page"]
    elif name == "github_api_url":
        with chdir(folder):
            workspace.open_branch()
        run_git(folder / "shop", "remote", "add", "origin", f"http://{closed}/a/b.git")
        commands = [
            f"{CONTAIN} --git-repo shop --pull-request dry-run",
            "check --project-dir shop --comment 1",
        ]
    elif name == "echo":  # A server whose error quotes the request.
        servers.handler = lambda request, _: httpx.Response(400, text=echoed(request))
    environment = variables(**settings) | {"GITHUB_REPOSITORY": "a/b"}
    if name == "datahubenv":
        server = address(name, f"http://{closed}")
        (tmp_path / ".datahubenv").write_text(f"gms:\n  server: {server}\n  token: {token(name)}")
        del environment["DATAHUB_GMS_URL"], environment["DATAHUB_GMS_TOKEN"]
    ended = statuses(folder, commands, environment)
    sent = {request.headers["authorization"].split()[-1] for request in servers.requests}
    assert leaks(tmp_path, *sent) == {}
    assert len(ended) == len(commands)
    assert any(ended)


def echoed(request):
    return f"refused {request.headers.get('authorization')} at {request.url}"


def test_a_setting_that_is_refused_is_not_quoted(cli, monkeypatch):
    for url in (f"ada:{MARK}@host", f"http://ada:{MARK}/x@host", f"http://ada:[{MARK}]@host"):
        monkeypatch.setenv("DATAHUB_GMS_URL", url)
        done = cli("runs")
        assert (done.status, "DATAHUB_GMS_URL" in done.stderr) == (2, True)
        assert MARK not in done.stdout + done.stderr


def test_the_mcp_server_lets_no_secret_out(folder, servers, closed, tmp_path):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
    call = {
        "name": "judge_change",
        "arguments": {"operation": "drop", "dataset": "a", "column": "b"},
    }
    messages = [
        {
            "id": 1,
            "method": "initialize",
            "params": hello | {"clientInfo": {"name": "a", "version": "1"}},
        },
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": call},
    ]
    os.mkfifo(folder / "stdin")
    settings = settings_for(servers, closed) | {"gms_url": address("gms_url", f"http://{closed}")}
    with started(folder, ["mcp"], variables(**settings)), (folder / "stdin").open("w") as client:
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0"} | message), file=client, flush=True)
        events.until(lambda: '"id":2' in (tmp_path / "log").read_text())
    assert "cannot reach DataHub" in (tmp_path / "log").read_text()
    assert leaks(tmp_path) == {}


@pytest.mark.parametrize(
    "database", ["sqlite", pytest.param("postgres", marks=events.needs_postgres)]
)
def test_a_server_and_a_worker_let_no_secret_out(database, folder, servers, closed, tmp_path):
    settings, port = settings_for(servers, closed), events.free_port()
    url, users_token = (
        f"http://127.0.0.1:{port}",
        Users(tmp_path / "home").add("ada", approver=True),
    )
    with ExitStack() as stack:
        if database == "postgres":
            plain = make_url(stack.enter_context(events.new_database()))
            secret = plain.set(password=plain.password or f"{MARK}/database")
            settings["database_url"] = secret.render_as_string(hide_password=False)
        environment = variables(**settings)
        stack.enter_context(
            started(folder, [f"serve --no-worker --port {port}"], environment, "server")
        )
        events.until(lambda: events.is_healthy(url))
        stack.enter_context(started(folder, ["worker"], environment, "worker"))
        client = stack.enter_context(
            httpx.Client(
                base_url=url, headers={"Authorization": f"Bearer {users_token}"}, timeout=120
            )
        )
        body = json.dumps(
            {"format": 1, "dataset": "postgres:shop.orders", "column": "order_total"}
        ).encode()
        sent = client.post("/v1/events", **events.signed("1", body, secret=token("event_secret")))
        run = sent.json()["run"]
        digest = events.until(lambda: client.get(f"/v1/runs/{run}").json().get("digest"))
        events.until(lambda: '"done"' in client.get("/v1/events").text)
        replies = [
            client.post(f"/v1/runs/{run}/approve", json={"digest": digest}),
            client.post("/v1/runs", json={"goal": f"who owns {token('gms_token')}?"}),
            client.get(f"/sign-in?token={users_token}", follow_redirects=True),
            *map(client.get, (f"/runs/{run}", "/events", "/v1/runs")),
        ]
        assert [reply.status_code for reply in replies] == [200, 201, 200, 200, 200, 200]
        (tmp_path / "replies").write_text("".join(reply.text for reply in replies))
        assert statuses(folder, ["events", f"events {run}", "doctor"], environment) == [0, 0, 0]
        if database == "postgres":
            (tmp_path / "database").write_bytes(dumped(settings["database_url"]))
    assert leaks(tmp_path, users_token) == {}


def dumped(url):
    import psycopg

    with psycopg.connect(url) as connection:
        tables = (
            "select format('%I.%I', schemaname, tablename) from pg_tables "
            "where schemaname not in ('pg_catalog', 'information_schema')"
        )
        rows = [
            row
            for (table,) in connection.execute(tables).fetchall()
            for row in connection.execute(f"table {table}")
        ]
    assert rows
    return b"\n".join(
        cell if isinstance(cell, bytes) else str(cell).encode() for row in rows for cell in row
    )
