"""A DataHub to run against, and a small catalog in it under names that no other run has.

Only WARRANT_TEST_DATAHUB_URL names a server. These tests write, so DATAHUB_GMS_URL is ignored.
"""

import json
import os
import secrets
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from string import ascii_lowercase

import pytest
from datahub.emitter.mcp import MetadataChangeProposalWrapper
from datahub.emitter.rest_emitter import DataHubRestEmitter
from datahub.emitter.serialization_helper import post_json_transform
from datahub.metadata.schema_classes import ASPECT_NAME_MAP

from agent_graph.config.settings import NO_TELEMETRY
from agent_graph.datahub.transport import GmsTransport
from tests.live.shop import Shop

URL, TOKEN = (os.getenv(f"WARRANT_TEST_DATAHUB_{name}") or None for name in ("URL", "TOKEN"))


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """Return the address and the token."""
    if URL:
        yield URL.rstrip("/"), TOKEN
        return
    home = tmp_path_factory.mktemp("server")
    command = [Path(sys.executable).parent / "warrant", "catalog", "serve", "--catalog", "local"]
    with subprocess.Popen(
        [*command, "--port", "0", "--json"],
        cwd=home,
        env={"WARRANT_HOME": str(home), "HOME": str(home), **NO_TELEMETRY},
        stdout=subprocess.PIPE,
    ) as process:
        try:
            yield json.loads(process.stdout.readline())["url"], None
        finally:
            process.kill()


@pytest.fixture
def shop(server, monkeypatch):
    """Ingest the catalog, point the `warrant` command at it, and delete it afterwards."""
    url, token = server
    monkeypatch.setenv("DATAHUB_GMS_URL", url)
    monkeypatch.setenv("DATAHUB_GMS_TOKEN", token or "")
    with ExitStack() as stack:
        transport = GmsTransport(url, token, 60, local=not URL)
        stack.callback(transport.close)
        emitter = stack.enter_context(DataHubRestEmitter(url, token=token))

        def emit(proposals):
            for each in proposals:
                kind, value = ASPECT_NAME_MAP[each["aspectName"]], each["aspect"]["json"]
                aspect = kind.from_obj(post_json_transform(value))
                emitter.emit(
                    MetadataChangeProposalWrapper(entityUrn=each["entityUrn"], aspect=aspect)
                )

        # Letters alone, so that search takes the namespace as one word.
        namespace = "wtest" + "".join(secrets.choice(ascii_lowercase) for _ in range(10))
        shop = Shop(namespace, transport.send, emit)
        stack.callback(shop.delete)
        shop.ingest()
        yield shop
