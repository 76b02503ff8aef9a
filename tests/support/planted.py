"""A distinct secret in every setting that can hold one, and commands run among them."""

import os
import sys
from base64 import b64encode
from contextlib import suppress
from pathlib import Path
from typing import get_args
from urllib.parse import quote

from pydantic import SecretStr

from agent_graph.cli import main
from agent_graph.config.settings import _VARIABLES, Settings

MARK = "pl4nted"
"""Every secret holds this, however it is encoded for a URL."""
SECRETS = [n for n, f in Settings.model_fields.items() if SecretStr in get_args(f.annotation)]
ADDRESSES = [n for n in Settings.model_fields if n.endswith(("_url", "_host", "_webhook"))]
# The MCP server needs the catalog's token. Python's `platform` runs `file` on the interpreter.
_EXEMPT = ("mcp-server", "file")


def token(name):
    """Base64, so that it also serves as a webhook's key."""
    return f"whsec_{MARK}A" + b64encode(name.ljust(18).encode()).decode()


def address(name, url, *, query=True):
    scheme, _, rest = url.partition("://")
    password = quote(f"{MARK}/{name}@ {MARK}", safe="")
    asked = f"?{'sslpassword' if name == 'database_url' else 'api_key'}={MARK}%2B{name}"
    return f"{scheme}://ada:{password}@{rest}{asked * query}"


def variables(**settings):
    tokens = {name: token(name) for name in SECRETS if name not in ADDRESSES}
    named = {_VARIABLES[name]: value for name, value in (tokens | settings).items()}
    return named | {"SERVICE_TOKEN": token("service"), "WARRANT_DEBUG": "1"}


def run(commands, environment, folder, log):
    """In a process of its own. All output goes to `log`, as does what each child is given."""
    for name in [name for name in os.environ if name.startswith(("WARRANT_", "DATAHUB_GMS"))]:
        del os.environ[name]
    os.environ.update(environment)
    os.chdir(folder)
    descriptor = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    for stream in (1, 2):
        os.dup2(descriptor, stream)
    if Path("stdin").exists():
        os.dup2(os.open("stdin", os.O_RDONLY), 0)
        sys.stdin = os.fdopen(0)

    def note_child(event, details):
        if event == "subprocess.Popen" and Path(details[0]).name not in _EXEMPT:
            given = {k: v for k, v in (details[3] or os.environ).items() if MARK in v}
            given.pop("SERVICE_TOKEN", None)  # Not a setting: only a workflow says what it is.
            os.write(descriptor, f"child {details[1]} {given}\n".encode())

    sys.addaudithook(note_child)
    if "WITH_DBT" not in environment:  # `doctor` would spend most of its time building a model.
        sys.modules["dbt"] = None
    for command in commands:
        if "RUN" in command:
            latest = max(
                Path(environment["WARRANT_HOME"], "traces").iterdir(), key=os.path.getmtime
            )
            command = command.replace("RUN", latest.stem)
        sys.argv = ["warrant", *command.split()]
        with suppress(KeyboardInterrupt):
            try:
                main()
            except SystemExit as stopped:
                os.write(descriptor, f"\nexit {stopped.code}\n".encode())
