"""Tries each thing that a run needs. A check that depends on a failed one is not run."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any, Final

from agent_graph.adapters.dbt import dbt_build
from agent_graph.adapters.output import write_texts
from agent_graph.adapters.webhook import signer
from agent_graph.audit.evidence import EvidenceStore
from agent_graph.audit.ledger import Ledger
from agent_graph.audit.recorder import Recorder
from agent_graph.config.policy_file import load_policy
from agent_graph.config.settings import Settings
from agent_graph.datahub.connection import Connection
from agent_graph.datahub.gms import Gms
from agent_graph.datahub.holds import read_holds_or_raise
from agent_graph.datahub.privileges import every_need, lacking_privileges
from agent_graph.datahub.radius import read_radius
from agent_graph.datahub.reader import Reader
from agent_graph.datahub.records import protections
from agent_graph.datahub.release import release_of
from agent_graph.datahub.tools import WRITE_TOOLS, Tools
from agent_graph.datahub.transport import ASK_DOCTOR
from agent_graph.planner.model.ollama import ollama_status
from agent_graph.runtime.failures import as_warrant_error
from agent_graph.runtime.warrants.keys import trusted_keys
from agent_graph.views.report import Report
from guards.core.errors import InputError, UnavailableError
from guards.core.verdict import Check
from guards.core.words import counted, listed

_DBT_PROJECT: Final = {"dbt_project.yml": "name: doctor", "models/one.sql": "select 1 as id"}


class _NotRunError(Exception):
    """The check cannot be made, and that is no fault."""


def diagnose(settings: Settings) -> Report:
    def attempt(name: str, probe: Callable[[], str]) -> Check:
        try:
            return Check(name, "pass", settings.redact(probe()))
        except _NotRunError as reason:
            return Check(name, "not_run", settings.redact(str(reason)))
        except Exception as error:
            detail = str(as_warrant_error(error, settings.redact))
            return Check(name, "fail", detail.replace(ASK_DOCTOR, _next_step(name, settings)))

    checks: list[Check] = []
    with ThreadPoolExecutor(1) as pool, closing(Connection(settings)) as connection:
        dbt = pool.submit(attempt, "dbt", _dbt)  # It takes seconds, in a process of its own.
        for name, probe in _CatalogProbes(connection, settings).in_order():
            if stopped := next((check.name for check in checks if check.state == "fail"), None):
                checks.append(Check(name, "not_run", f"it needs the {stopped}"))
            else:
                checks.append(attempt(name, probe))
        checks += [attempt(name, partial(each, settings)) for name, each in _local_probes(settings)]
        checks.append(dbt.result())
    failed = [check.name for check in checks if check.state == "fail"]
    return Report(
        outcome="error" if failed else "pass",
        verdict="not_ready" if failed else "ready",
        message=f"Mend the {listed(failed)} first." if failed else "Warrant can run.",
        error={"code": "not_ready"} if failed else None,
        checks=tuple(checks),
    )


def _next_step(check: str, settings: Settings) -> str:
    """For a failure whose usual remedy is this very command."""
    if check == "MCP server" and settings.mcp_url:
        return "check WARRANT_MCP_URL and WARRANT_MCP_TOKEN"
    if check == "MCP server" and settings.mcp_command:
        return "check that WARRANT_MCP_COMMAND starts by itself, or unset it"
    return "see the log of GMS"


class _CatalogProbes:
    def __init__(self, connection: Connection, settings: Settings) -> None:
        self._connection = connection
        self._settings = settings
        self._gms = Gms(Recorder(EvidenceStore(), settings.redact), connection.send)
        self._config: dict[str, Any] = {}
        self._dataset: str | None = None
        self._is_read_only = False

    def in_order(self) -> Iterator[tuple[str, Callable[[], str]]]:
        yield "catalog", self._catalog
        yield "server version", self._version
        yield "token", self._token
        yield "MCP server", self._mcp_server
        yield "evidence reads", self._reads
        yield "privileges", self._privileges

    def _catalog(self) -> str:
        config, url = self._gms.config(), self._settings.gms_url
        if not isinstance(config, dict) or "versions" not in config:
            raise UnavailableError(f"{url} is not DataHub's GMS: check DATAHUB_GMS_URL")
        self._config = config
        if self._connection.origin == "local":
            return f"embedded, from {listed(self._settings.catalog)}"
        return f"DataHub at {url}"

    def _version(self) -> str:
        if (release := release_of(self._config)) is None:
            raise _NotRunError("the server names no release: Warrant needs DataHub 1.4 to write")
        name = release.name
        if not release.can_be_read:
            raise UnavailableError(f"{name} is too old to be read: upgrade it to 1.4 or later")
        if release.upgrade_to:
            self._is_read_only = True
            return f"{name}, for reading only: to approve, upgrade to {release.upgrade_to}"
        return f"answers as {name}" if self._connection.origin == "local" else name

    def _token(self) -> str:
        # `/config` needs no token, so it proves nothing about one.
        user = (self._gms.graphql("me")["me"] or {}).get("corpUser")
        if not user:
            raise UnavailableError("DataHub knows no user for the token: check DATAHUB_GMS_TOKEN")
        return "none is needed" if self._connection.origin == "local" else f"acts as {user['urn']}"

    def _mcp_server(self) -> str:
        asked = {"query": "*", "filter": "entity_type = dataset"}
        found = self._connection.call_tool("search", asked)
        self._dataset = next((hit["entity"]["urn"] for hit in found.get("searchResults", ())), None)
        tools, total = self._connection.session().tools, found.get("total", 0)
        detail = f"{counted(len(tools), 'allowed tool')}, {counted(total, 'dataset')}"
        if not tools.keys() >= WRITE_TOOLS:
            return (
                f"{detail}; to write back, it needs TOOLS_IS_MUTATION_ENABLED=true and DataHub 1.4"
            )
        return detail

    def _reads(self) -> str:
        """A token that may use GraphQL may be denied OpenAPI, which has its own privileges."""
        if (urn := self._dataset) is None:
            raise _NotRunError("search finds no dataset: ingest some, or let the token see them")
        reader = Reader(self._gms)
        read_radius(reader, Tools(self._gms.exchanges, self._connection.call_tool), [urn])
        reader.read_neighbours([urn])
        # A gap that is no failed read, such as an index that lags, belongs to that one table.
        if unread := reader.snapshot().unread:
            raise UnavailableError(f"`{urn}`: {unread}")
        protections(self._gms, [urn])
        read_holds_or_raise(self._gms)
        return "all that a change, a check and an incident read, for one dataset"

    def _privileges(self) -> str:
        if self._is_read_only or self._dataset is None:
            raise _NotRunError("nothing can be approved here yet")
        needs = every_need(self._dataset)
        if (lacking := lacking_privileges(self._gms, needs)) is None:
            raise _NotRunError("DataHub does not say what the token's user may write")
        if len(lacking) == len(needs):
            raise _NotRunError("the token only reads: it can judge, and cannot approve")
        if lacking:
            names = ", ".join(map(str, lacking))
            raise UnavailableError(f"an approval would be refused: give the token's user {names}")
        return "the token's user may make every kind of write"


def _local_probes(settings: Settings) -> Iterator[tuple[str, Callable[[Settings], str]]]:
    yield "home", _home
    if settings.database:
        yield "database", _database
    yield "keys", _keys
    if settings.event_secret:
        yield "event secret", _event_secret
    if settings.webhook_url:
        yield "webhook secret", _webhook_secret
    yield "policy", _policy
    yield "Ollama", _ollama


def _home(settings: Settings) -> str:
    try:
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        TemporaryFile(dir=settings.home).close()
    except OSError as error:
        message = f"cannot write in `{settings.home}` ({error.strerror}): check WARRANT_HOME"
        raise InputError(message) from None
    if not settings.database:
        Ledger(settings.home).close()
    return str(settings.home)


def _database(settings: Settings) -> str:
    with closing(Ledger(settings.home, settings.database)) as ledger:
        return f"the ledger is in {ledger.database.place}"


def _keys(settings: Settings) -> str:
    own = trusted_keys(settings.model_copy(update={"trusted_keys": None}))
    others = trusted_keys(settings) - own
    signing = "the signing key loads" if own else "the signing key is made on first use"
    return f"{signing}; {counted(len(others), 'other key')} trusted"


def _event_secret(settings: Settings) -> str:
    signer(settings.event_secret, "WARRANT_EVENT_SECRET")
    return "well formed"


def _webhook_secret(settings: Settings) -> str:
    signer(settings.webhook_secret, "WARRANT_WEBHOOK_SECRET")
    return "well formed; nothing was sent"


def _policy(settings: Settings) -> str:
    load_policy(settings.policy)
    return str(settings.policy or "the defaults")


def _ollama(settings: Settings) -> str:
    if settings.planner == "rules":
        raise _NotRunError("the planner is set to rules")
    status = ollama_status(settings)
    if status.ready:
        return status.message
    detail = f"{status.message}, so the rules will plan: {status.remedy}"
    raise UnavailableError(detail) if settings.planner == "ollama" else _NotRunError(detail)


def _dbt() -> str:
    with TemporaryDirectory() as project:
        write_texts(Path(project), _DBT_PROJECT)
        result = dbt_build(Path(project))
    if result.state == "not_run":
        raise _NotRunError(result.detail)
    if result.state == "fail":
        message = f"dbt cannot build a model ({result.detail}): reinstall `datahub-warrant[dbt]`"
        raise UnavailableError(message)
    return f"dbt-core {version('dbt-core')} built a model on DuckDB"
