"""Each broken set-up fails the check that names it, with a remedy."""

import httpx
import pytest

from agent_graph.adapters import dbt
from agent_graph.config.settings import Settings
from agent_graph.local_catalog import serve_catalog
from agent_graph.runtime import doctor
from agent_graph.runtime.warrants.keys import public_pem, signing_key
from tests.support.approvals import TABLE
from tests.support.proxy import is_from_mcp, proxy_to

TOKEN = "a-secret-token"


@pytest.fixture
def proxy(catalog, tmp_path):
    with serve_catalog([catalog(TABLE)], tmp_path / "gms") as served, proxy_to(served.url) as proxy:
        yield proxy


@pytest.fixture
def diagnose(proxy, tmp_path, monkeypatch):
    """Return the checks by name. dbt counts as absent, since it takes seconds."""
    monkeypatch.setattr(dbt, "has_dbt", lambda: False)

    def checks(**settings):
        usual = {"home": tmp_path / "home", "gms_url": proxy.url, "gms_token": TOKEN}
        report = doctor.diagnose(Settings(**usual | {"planner": "rules"} | settings))
        assert TOKEN not in report.model_dump_json()
        assert report.exit_status == (2 if failures(report.checks) else 0)
        return {check.name: check for check in report.checks}

    return checks


def failures(checks):
    return {check.name: check.detail for check in checks if check.state == "fail"}


def answering(word, status, **reply):
    def handler(request, forward):
        is_hit = word in f"{request.url.path} {request.content.decode()}"
        return httpx.Response(status, **reply) if is_hit else forward()

    return handler


def release(version, environment="core"):
    config = {"noCode": "true", "versions": {"acryldata/datahub": {"version": version}}}
    return answering("/config", 200, json=config | {"datahub": {"serverEnv": environment}})


def test_a_sound_set_up_passes_and_claims_nothing_that_it_did_not_try(diagnose, tmp_path):
    listed = tmp_path / "trusted.pem"
    listed.write_text(public_pem(signing_key(tmp_path / "colleague")))
    checks = diagnose(trusted_keys=listed, event_secret="whsec_c2VjcmV0")
    assert {name for name, check in checks.items() if check.state != "pass"} == {"Ollama", "dbt"}
    assert {"server version", "evidence reads", "event secret"} < checks.keys()
    assert checks["keys"].detail.endswith("1 other key trusted")
    assert not (tmp_path / "home" / "keys").exists()


def granting(*privileges):
    granted = {"getGrantedPrivileges": {"privileges": privileges}}
    return answering("GrantedPrivileges", 200, json={"data": granted})


@pytest.mark.parametrize(
    ("handler", "words"),
    [(granting("VIEW_ENTITY_PAGE"), "only reads"), (granting(), "does not say")],
)
def test_a_token_that_cannot_write_at_all_is_said_and_is_no_fault(diagnose, proxy, handler, words):
    proxy.handler = handler
    check = diagnose()["privileges"]
    assert (check.state, words in check.detail) == ("not_run", True)


def denied_to_mcp(request, forward):
    return httpx.Response(403) if is_from_mcp(request) else forward()


@pytest.mark.parametrize(
    ("handler", "name", "remedy"),
    [
        (answering("/", 200, text="<html>"), "catalog", "point DATAHUB_GMS_URL at GMS"),
        (answering("/", 404), "catalog", "check DATAHUB_GMS_URL"),
        (answering("/", 200, json={}), "catalog", "check DATAHUB_GMS_URL"),
        (release("v0.13.3"), "server version", "upgrade it"),
        (answering("/api/graphql", 401), "token", "set DATAHUB_GMS_TOKEN"),
        (answering("query Me", 200, json={"data": {"me": None}}), "token", "DATAHUB_GMS_TOKEN"),
        (denied_to_mcp, "MCP server", "the privilege"),
        (answering("batchGet", 403), "evidence reads", "the privilege"),
        (answering("DatasetIncidents", 400), "evidence reads", "see the log of GMS"),
        (answering("ScrollEntities", 400), "evidence reads", "see the log of GMS"),
        (answering("Referrers", 403), "evidence reads", "the privilege"),
        (answering("FilteredUrns", 403), "evidence reads", "the privilege"),
        (granting("EDIT_ENTITY_TAGS", "MANAGE_TAGS"), "privileges", "CREATE_ENTITY on incident"),
    ],
)
def test_a_faulty_server(diagnose, proxy, handler, name, remedy):
    proxy.handler = handler
    [(failed, detail)] = failures(diagnose().values()).items()
    assert (failed, remedy in detail) == (name, True), detail


@pytest.mark.parametrize(
    ("server", "state", "words"),
    [
        (("v1.3.0.1",), "pass", "reading only"),
        (("v0.3.15", "cloud"), "pass", "upgrade to 0.3.16"),
        (("null",), "not_run", "names no release"),
    ],
)
def test_an_older_or_unnamed_release_is_said(diagnose, proxy, server, state, words):
    proxy.handler = release(*server)
    check = diagnose()["server version"]
    assert (check.state, words in check.detail) == (state, True)


@pytest.mark.parametrize(
    ("settings", "name", "remedy"),
    [
        ({"gms_token": "pasted\u2026"}, "catalog", "DATAHUB_GMS_TOKEN"),
        ({"mcp_command": "no-such-server"}, "MCP server", "WARRANT_MCP_COMMAND"),
        ({"home": "file/home"}, "home", "check WARRANT_HOME"),
        ({"trusted_keys": "file"}, "keys", "as `warrant key` prints"),
        ({"event_secret": "whsec_A"}, "event secret", "`whsec_` and base64"),
        ({"webhook_url": "http://127.0.0.1/"}, "webhook secret", "WARRANT_WEBHOOK_SECRET"),
    ],
)
def test_a_faulty_setting(diagnose, tmp_path, settings, name, remedy):
    (tmp_path / "file").write_text("text")
    [(failed, detail)] = failures(diagnose(**settings).values()).items()
    assert (failed, remedy in detail) == (name, True), detail


def test_an_mcp_address_that_is_no_mcp_server(diagnose, proxy):
    [(failed, detail)] = failures(diagnose(mcp_url=f"{proxy.url}/mcp").values()).items()
    assert (failed, "check WARRANT_MCP_URL" in detail) == ("MCP server", True), detail


def test_a_database_that_is_not_there(diagnose, tmp_path):
    checks = diagnose(database_url=f"postgresql:///warrant?host={tmp_path}")
    [(failed, detail)] = failures(checks.values()).items()
    assert (failed, "WARRANT_DATABASE_URL" in detail) == ("database", True)


def test_a_damaged_signing_key(diagnose, tmp_path):
    signing_key(tmp_path / "home")
    (tmp_path / "home" / "keys" / "signing.pem").write_text("cut off")
    assert "restore it" in failures(diagnose().values())["keys"]


def test_a_model_that_ollama_lacks(diagnose, proxy):
    proxy.handler = answering("/api/tags", 200, json={"models": [{"model": "other:latest"}]})
    checks = diagnose(planner="ollama", ollama_host=proxy.url, model="wanted")
    assert "ollama pull wanted" in failures(checks.values())["Ollama"]
    assert diagnose(planner="auto", ollama_host=proxy.url, model="other")["Ollama"].state == "pass"


def test_a_dbt_that_is_installed_and_cannot_start(diagnose, monkeypatch, tmp_path):
    (tmp_path / "dbt.py").write_text("raise ImportError('a library is missing')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(dbt, "has_dbt", lambda: True)
    assert "a library is missing): reinstall" in failures(diagnose().values())["dbt"]
