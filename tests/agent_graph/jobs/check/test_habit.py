"""What a team meets from day to day: accepting a finding, what to rebuild, and the history."""

import json
from pathlib import Path

import pytest

from agent_graph.adapters.output import write_texts
from tests.support.dbt_repository import SOURCE, edit, open_project
from tests.support.dbt_shop import commit_all, git

FILES = {
    "staged": f"select id, status, cents from {SOURCE}",
    "mart": "select id, cents\nfrom {{ ref('staged') }}\nwhere true",
    "ledger": "{{ config(materialized='incremental') }} select id, status from {{ ref('staged') }}",
}
ACCEPTED = "-- warrant: accept final-model: finance asked for it\n"


@pytest.fixture(autouse=True)
def shop(tmp_path, monkeypatch):
    return open_project(tmp_path, monkeypatch, FILES)


def said(done):
    return " ".join(done.stdout.split())


@pytest.mark.parametrize(
    ("old", "new"),
    [("true", "1 = 0"), (", cents", ""), ("select", "{{ config(schema='old') }} select")],
    ids=["rows", "column", "schema"],
)
def test_a_final_model_asks_for_review_unless_it_is_private(shop, cli, old, new):
    edit("mart", old, new)
    assert "final-model" in said(cli("check"))
    git(shop, "checkout", ".")
    write_texts(shop, {"models/own.yml": "models: [{name: mart, config: {access: private}}]"})
    commit_all(shop)
    edit("mart", old, new)
    assert cli("check", "--base", "HEAD").status == 0


def test_an_accepted_finding_is_shown_and_does_not_carry_over(shop, cli):
    edit("mart", "where true", f"{ACCEPTED}where cents > 0")
    done = cli("check")
    assert done.status == 0
    assert "accepted in models/mart.sql:3: finance asked for it" in said(done)
    commit_all(shop)
    edit("mart", "> 0", "> 1")
    assert cli("check", "--base", "HEAD").status == 3


@pytest.mark.parametrize(
    ("comment", "policy", "note"),
    [
        (ACCEPTED, "[gate]\nmay_accept = []", "the policy does not let an author accept"),
        ("-- warrant: accept final-model\n", "", "write it as"),
        ("-- warrant: accept evidence-gap: fine\n", "", "not a rule that can be accepted"),
    ],
)
def test_a_comment_that_accepts_nothing_is_told_why(cli, tmp_path, comment, policy, note):
    (tmp_path / "policy.toml").write_text(policy)
    edit("mart", "where true", f"{comment}where cents > 0")
    done = cli("check", "--policy", tmp_path / "policy.toml")
    assert (done.status, note in said(done)) == (3, True)


def test_a_comment_accepts_only_its_own_model_and_column(cli):
    edit("mart", "id, cents", "1 as one -- warrant: accept final-model for cents: unused")
    edit("ledger", ", status", "")
    results = cli("check", "--json").json["results"]
    assert {r["plan"]["column"]: r["outcome"] for r in results} == {
        "cents": "pass", "id": "review", "status": "review",
    }  # fmt: skip


def test_the_report_says_what_to_rebuild_and_what_needs_a_full_refresh(cli):
    edit("staged", "status,", "lower(status) as status,")
    edit("mart", "true", "id > 0")
    shown = said(cli("check"))
    assert "To rebuild: dbt build --select staged+ These" in shown
    assert "These need a full refresh: dbt build --full-refresh --select ledger" in shown
    assert "models/staged.sql:1: change status of staged " in shown


def test_a_new_layout_needs_no_rebuild(cli):
    edit("mart", "select id,", "-- The mart.\nSELECT\n  id,")
    assert "dbt build" not in cli("check").stdout


def test_the_history_judges_each_commit_against_the_one_before(shop, cli):
    for old, new in (("cents", "cents, nope"), (", nope", ""), ("true", "id > 0")):
        edit("mart", old, new)
        commit_all(shop)
    edit("mart", "select", "not even SQL")
    done = cli("check", "--history", 9, "--json")
    [table] = done.json["tables"]
    assert (done.status, [row[1] for row in table["rows"]]) == (0, ["review", "pass", "block"])
    assert "nope" in table["rows"][2][3]
    assert done.json["results"][2]["results"][0]["details"] == {
        "path": "models/mart.sql", "line": 1,
    }  # fmt: skip
    assert said(cli("check", "--history", 1)).startswith("1 commit: 1 to review.")


def test_a_file_that_git_has_lost_is_named(shop, cli):
    blob = git(shop, "rev-parse", "HEAD:models/staged.sql").strip()
    Path(".git/objects", blob[:2], blob[2:]).unlink()
    done = cli("check", "--json")
    assert (done.status, "models/staged.sql" in json.dumps(done.json["error"])) == (2, True)


@pytest.mark.parametrize(
    ("setting", "status"), [("schema: archive", 3), ("database: old", 3), ("description: Ours", 0)]
)
def test_a_source_that_is_pointed_elsewhere_asks_for_review(cli, setting, status):
    edit("models/sources.yml", "name: app,", f"name: app, {setting},")
    assert cli("check").status == status
