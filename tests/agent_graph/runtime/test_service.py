import json
import sqlite3
from collections import Counter
from pathlib import Path

import httpx
import pytest

from agent_graph.jobs import change as change_job
from agent_graph.local_catalog import serve_catalog
from agent_graph.runtime.request import Request
from agent_graph.runtime.threads import config_of
from guards.core.errors import InputError, WarrantError
from tests.support.faults import failing, intercepted
from tests.support.homes import files_holding
from tests.support.metadata import SHOWCASE, needs_shared
from tests.support.runs import change

UNSURE = Request(goal="who owns payments?")


@needs_shared
def test_the_showcase_comes_out_as_designed(open_warrant):
    warrant = open_warrant(SHOWCASE)
    goal = "can I rename cust_email to contact_email in the snowflake customers table?"
    reports = [
        warrant.run(Request(goal=goal)),
        warrant.run(change("snowflake:customers", "suggestions")),
        warrant.run(change("snowflake:orders", "billing_address_id")),
        warrant.run(change("snowflake:orders", "order_total")),
        warrant.run(change("postgres:customers", "cust_email")),
    ]
    counts = [Counter(entry.exposure for entry in report.impact) for report in reports]
    assert [(c["exposed"], c["clear"], c["unknown"]) for c in counts] == [
        (12, 20, 5),
        (1, 36, 0),
        (37, 0, 0),
        (18, 14, 5),
        (16, 20, 5),
    ]
    assert [report.outcome for report in reports] == ["block", "pass", "block", "block", "block"]
    assert "cust_email is marked PII" in [finding.message for finding in reports[0].findings]


def test_a_question_is_answered_once_and_from_another_process(open_warrant):
    asked = open_warrant("demo").run(UNSURE)
    assert (asked.outcome, len(asked.plan["candidates"])) == ("clarify", 2)
    elsewhere = open_warrant()
    answered = elsewhere.resume(asked.run, "2")
    assert answered.plan["datasets"] == [asked.plan["candidates"][1]]
    with pytest.raises(InputError, match="not waiting"):
        elsewhere.resume(asked.run, "1")
    assert elsewhere.show(asked.run) == answered


def test_checkpoints_hold_only_small_plain_json(open_warrant):
    warrant = open_warrant("demo")
    run = warrant.run(change("orders", "order_total")).run
    history = list(warrant._engine.threads.graph.get_state_history(config_of(run)))
    assert len(history) > 5
    for checkpoint in history:
        text = json.dumps(checkpoint.values)
        assert json.loads(text) == checkpoint.values
        assert len(text) < 10_000


def test_an_interrupted_run_resumes(open_warrant, monkeypatch):
    def interrupt(case):
        raise KeyboardInterrupt

    with monkeypatch.context() as patched:
        patched.setattr(change_job, "judge_change", interrupt)
        with pytest.raises(WarrantError, match="warrant resume"):
            open_warrant("demo").run(change("orders", "coupon"))
    assert open_warrant().show("last").outcome == "error"
    assert open_warrant().resume("last").verdict == "blocked"


def test_a_run_whose_verdict_was_lost_allows_nothing(open_warrant, monkeypatch):
    def judge(state, context):
        return {}

    monkeypatch.setattr("agent_graph.graph.judge", judge)
    report = open_warrant("demo").run(change("orders", "gift_message"))
    assert (report.outcome, report.verdict) == ("error", None)


def test_a_judge_that_raises_blocks(open_warrant, monkeypatch):
    monkeypatch.setattr(change_job, "judge_change", lambda case: 1 / 0)
    report = open_warrant("demo").run(change("orders", "gift_message"))
    assert (report.verdict, report.findings[0].rule) == ("blocked", "guard-failed")


def test_a_token_that_a_server_echoes_reaches_no_file_or_report(open_warrant, tmp_path):
    token = "planted-secret-4711"
    with serve_catalog(["demo"], tmp_path / "server") as served:
        warrant = open_warrant(gms_url=served.url, gms_token=token)
        with intercepted(failing("ScrollLineage", httpx.Response(400, text=f"bad Bearer {token}"))):
            report = warrant.run(Request(goal="can I drop orders.gift_message?"))
        pasted = warrant.run(change("orders", "gift_message", "rename", token))
        assert warrant.approve(pasted.run, by=token).decision_status == 0
        warrant.close()
    assert "[redacted]" in report.gaps[0].message
    assert files_holding(tmp_path / "home", token) == []
    assert {Path(report.trace).name, "ledger.db"} <= set(files_holding("home", "[redacted]"))


def test_a_run_on_a_live_catalog_does_not_resume_on_another(open_warrant, tmp_path):
    with serve_catalog(["demo"], tmp_path / "server") as served:
        asked = open_warrant(gms_url=served.url).run(UNSURE)
        with pytest.raises(InputError, match="set DATAHUB_GMS_URL"):
            open_warrant(gms_url="http://127.0.0.1:9").resume(asked.run, "1")


def test_a_ledger_from_a_newer_release_is_refused(open_warrant, tmp_path):
    open_warrant().runs()
    with sqlite3.connect(tmp_path / "home" / "ledger.db") as ledger:
        ledger.execute("update format set version = 99")
    with pytest.raises(InputError, match="newer Warrant"):
        open_warrant().runs()
