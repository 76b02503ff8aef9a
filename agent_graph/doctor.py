"""Tries each thing that a run needs. A check that depends on a failed one is not run."""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from importlib.metadata import PackageNotFoundError, version

from agent_graph.audit.ledger import Ledger
from agent_graph.datahub.connection import Connection
from agent_graph.datahub.tools import WRITE_TOOLS
from agent_graph.failures import as_warrant_error
from agent_graph.planner.model.ollama import ollama_status
from agent_graph.policy_file import load_policy
from agent_graph.report.model import Report
from agent_graph.settings import Settings
from guards.errors import UnavailableError
from guards.verdict import Check
from guards.words import counted, listed


def diagnose(settings: Settings) -> Report:
    def attempt(name: str, probe: Callable[[], str]) -> Check:
        try:
            return Check(name, "pass", settings.redact(probe()))
        except Exception as error:
            return Check(name, "fail", settings.redact(str(as_warrant_error(error))))

    with closing(Connection(settings)) as connection:
        checks = [attempt("catalog", lambda: _catalog(connection, settings))]
        for name, probe in (("token", _token), ("MCP server", _mcp_server)):
            if checks[-1].state == "pass":
                checks.append(attempt(name, partial(probe, connection)))
            else:
                checks.append(Check(name, "not_run", "it needs the check above"))
    checks += [
        attempt("home", lambda: _home(settings)),
        attempt("policy", lambda: _policy(settings)),
        _ollama(settings),
        _dbt(),
    ]
    failed = [check.name for check in checks if check.state == "fail"]
    return Report(
        outcome="error" if failed else "pass",
        verdict="not_ready" if failed else "ready",
        message=f"Mend the {listed(failed)} first." if failed else "Warrant can run.",
        error={"code": "not_ready"} if failed else None,
        checks=tuple(checks),
    )


def _catalog(connection: Connection, settings: Settings) -> str:
    config = connection.send("/config")
    if connection.origin == "local":
        return f"embedded, from {listed(settings.catalog)}"
    if not isinstance(config, dict) or "versions" not in config:
        raise UnavailableError(f"{settings.gms_url} is not DataHub's GMS: check DATAHUB_GMS_URL")
    release = config["versions"].get("acryldata/datahub", {}).get("version", "of unknown version")
    return f"DataHub {release} at {settings.gms_url}"


def _token(connection: Connection) -> str:
    # `/config` needs no token, so it proves nothing about one.
    reply = connection.send("/api/graphql", {"query": "query Me { me { corpUser { urn } } }"})
    user = ((reply.get("data") or {}).get("me") or {}).get("corpUser")
    if not user:
        raise UnavailableError("DataHub knows no user for the token: check DATAHUB_GMS_TOKEN")
    return "none is needed" if connection.origin == "local" else f"acts as {user['urn']}"


def _mcp_server(connection: Connection) -> str:
    found = connection.call_tool("search", {"query": "*", "filter": "entity_type = dataset"})
    tools = connection.session().tools
    detail = f"{counted(len(tools), 'allowed tool')}, {counted(found.get('total', 0), 'dataset')}"
    if not tools.keys() >= WRITE_TOOLS:
        return f"{detail}; to write back, start it with TOOLS_IS_MUTATION_ENABLED=true"
    return detail


def _home(settings: Settings) -> str:
    with closing(Ledger(settings.home, settings.database)) as ledger:
        shared = f", with the ledger in {ledger.database.place}" if settings.database else ""
    return f"{settings.home}{shared}"


def _policy(settings: Settings) -> str:
    load_policy(settings.policy)
    return str(settings.policy or "the defaults")


def _ollama(settings: Settings) -> Check:
    if settings.planner == "rules":
        return Check("Ollama", "not_run", "the planner is set to rules")
    status = ollama_status(settings)
    if status.ready:
        return Check("Ollama", "pass", status.message)
    detail = f"{status.message}, so the rules will plan: {status.remedy}"
    return Check("Ollama", "fail" if settings.planner == "ollama" else "not_run", detail)


def _dbt() -> Check:
    try:
        return Check("dbt", "pass", f"dbt-duckdb {version('dbt-duckdb')}")
    except PackageNotFoundError:
        return Check("dbt", "not_run", "to prove packages with dbt, install Warrant's `dbt` extra")
