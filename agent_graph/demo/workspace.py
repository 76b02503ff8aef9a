"""The folder that the tour runs in and leaves behind, and the settings that confine it there."""

import json
import os
import shlex
import shutil
import sysconfig
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from itertools import chain, count
from pathlib import Path
from typing import Final

from agent_graph.adapters.git import run_git
from agent_graph.adapters.output import write_texts
from agent_graph.demo.services import WORKFLOWS
from agent_graph.local_catalog.files import DEMO_FILE
from guards.core.errors import InputError

DEFAULT_NAME: Final = "warrant-demo"
PROJECT: Final = Path("shop")
BRANCH: Final = "rename-amount"
_FILES: Final = Path(__file__).with_name("files")
_SETTINGS: Final = ("WARRANT_", "DATAHUB_GMS_")
_KEPT: Final = ("WARRANT_DEBUG", "WARRANT_USER")
_LEADING_ELSEWHERE: Final = (
    "DATAHUB_GMS_URL DATAHUB_GMS_TOKEN WARRANT_CATALOG WARRANT_DATABASE_URL WARRANT_MCP_COMMAND "
    "WARRANT_MCP_URL WARRANT_POLICY WARRANT_TRUSTED_KEYS WARRANT_WEBHOOK_URL"
)
# The user's own configuration could run hooks, or ask for a signing key's passphrase.
_PLAIN_GIT: Final = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


def create(out: str | None) -> Path:
    """Fill `out`, which must be new or empty, or else the first default name that is free."""
    names = chain([DEFAULT_NAME], (f"{DEFAULT_NAME}-{number}" for number in count(2)))
    folder = Path(out or next(name for name in names if not os.path.lexists(name)))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise InputError(f"`{folder}` is not empty: give a new folder", code="file_exists")
        write_texts(folder, _texts(folder.resolve()))
    except OSError as error:
        raise InputError(f"cannot make `{folder}` ({error.strerror}): use another --out") from None
    return folder


@contextmanager
def entered(folder: Path) -> Iterator[None]:
    """Work in the folder, with none of the user's catalog, ledger, policy or webhook."""
    before = dict(os.environ)
    with chdir(folder):
        for name in before:
            if name.startswith(_SETTINGS) and name not in _KEPT:
                del os.environ[name]
        os.environ.update(_PLAIN_GIT, WARRANT_HOME=str(Path(".warrant").resolve()))
        try:
            yield
        finally:
            os.environ.clear()
            os.environ.update(before)


def has_git() -> bool:
    return shutil.which("git") is not None


def open_branch() -> None:
    """Commit the project, then rename a column on a branch and forget its reader."""
    identity = ("-c", "user.name=Warrant", "-c", "user.email=warrant@localhost")
    run_git(PROJECT, "init", "--quiet", "--initial-branch", "main")
    run_git(PROJECT, "add", "--all")
    run_git(PROJECT, *identity, "commit", "--message", "Model the shop")
    run_git(PROJECT, "switch", "--create", BRANCH)
    model = PROJECT / "models/staging/stg_orders.sql"
    model.write_bytes(model.read_bytes().replace(b"as order_amount", b"as gross_amount"))
    run_git(PROJECT, *identity, "commit", "--all", "--message", "Rename order_amount")


def _texts(folder: Path) -> dict[str, str]:
    files = (path for path in _FILES.rglob("*") if path.is_file())
    return {
        **{path.relative_to(_FILES).as_posix(): path.read_text("utf-8") for path in files},
        **_models(),
        WORKFLOWS.name: WORKFLOWS.read_text("utf-8"),
        # The folder comes to hold a private key, and may lie inside the user's repository.
        ".gitignore": "*\n",
        "env.sh": (
            f"unset {_LEADING_ELSEWHERE}\n"
            f"export WARRANT_HOME={shlex.quote(str(folder / '.warrant'))}\n"
            "command -v warrant >/dev/null ||"
            f' export PATH="$PATH":{shlex.quote(sysconfig.get_path("scripts"))}\n'
        ),
    }


def _models() -> dict[str, str]:
    """The project's SQL comes from the catalog, so that the two cannot disagree."""
    records = json.loads(DEMO_FILE.read_bytes())
    aspects = {(each["entityUrn"], each["aspectName"]): each["aspect"]["json"] for each in records}
    models = {}
    for (urn, name), aspect in aspects.items():
        if name == "viewProperties" and not aspects[urn, "status"]["removed"]:
            path = aspects[urn, "datasetProperties"]["customProperties"]["dbt_file_path"]
            models[(PROJECT / path).as_posix()] = aspect["viewLogic"]
    return models
