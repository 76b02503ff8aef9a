"""`check --diff` with no connection: both sides are built in DuckDB."""

import os
import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from agent_graph.adapters.output import write_texts
from agent_graph.views.run_page import run_page
from agent_graph.views.run_page.export import exported
from tests.support.dbt_repository import SOURCE, counts_of, edit, open_project
from tests.support.runs import check

SEEDED = {
    "seeds/raw.csv": "id,kind,cents\n1,a,100\n2,a,250\n3,b,400\n4,,900\n",
    "sales": "select kind, id, cents from {{ ref('raw') }} where true",
    "totals": "select kind, sum(cents) as cents, count(*) as n from {{ ref('sales') }} group by 1",
    "apart": "select id from {{ ref('raw') }}",
    "models/tests.yml": "models: [{name: sales, columns: [{name: id, data_tests: [unique]}]}]",
}


@pytest.fixture
def seeded(tmp_path, monkeypatch):
    return open_project(tmp_path, monkeypatch, SEEDED)


def figures(counts):
    names = ("rows_before", "rows_after", "key", "added", "removed", "changed")
    return tuple(counts[name] for name in names)


def test_a_changed_model_and_those_behind_it_are_counted_by_their_keys(seeded, cli):
    edit("sales", "cents from", "least(cents, 300) as cents from")
    edit("sales", "true", "id > 1")
    report = cli("check", "--diff", "--json").json
    assert {name: figures(each) for name, each in counts_of(report).items()} == {
        "sales": (4, 3, ["id"], 0, 1, {"cents": 2}),
        "totals": (3, 3, ["kind"], 0, 0, {"cents": 3, "n": 1}),
    }
    assert report["details"]["diff"]["ran_on"] == "the project's seeds in DuckDB"
    assert cli("replay", report["trace"]).status == 0


def test_an_edited_seed_is_read_on_each_side(seeded, cli):
    edit("seeds/raw.csv", "4,,900", "5,b,1")
    counts = counts_of(cli("check", "--diff", "--json").json)
    assert figures(counts["apart"]) == (4, 4, ["id"], 1, 1, {})


def test_the_terminal_and_the_comment_show_the_counts(seeded, cli, tmp_path, monkeypatch):
    edit("sales", "cents from", "least(cents, 300) as cents from")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary.md"))
    shown = " ".join(cli("check", "--diff", "--github").stdout.split())
    assert "sales 4 → 4 id 0 0 cents 50% (2)" in shown
    page = MarkdownIt().enable("table").render((tmp_path / "summary.md").read_text())
    cells = re.findall("<td>(.*)</td>", page)
    assert cells[:6] == ["sales", "4 → 4", "id", "0", "0", "cents 50% (2)"]


def test_the_run_page_shows_the_counts(seeded, open_warrant):
    edit("sales", "cents from", "least(cents, 300) as cents from")
    warrant = open_warrant(os.environ["WARRANT_CATALOG"])
    page = exported(run_page(warrant, check(warrant, seeded, diff=True).run)).decode()
    assert "sales 4 → 4 id 0 0 cents 50% (2)" in " ".join(re.sub("<[^>]*>", " ", page).split())


def test_no_difference_on_rows_that_are_not_real_settles_nothing(seeded, cli):
    edit("sales", "true", "cents < 1000")
    done = cli("check", "--diff")
    assert (done.status, "no difference on these rows" in done.stdout) == (3, True)


def test_a_model_that_is_not_deterministic_is_said_to_be_so(tmp_path, monkeypatch, cli):
    luck = "select id, cents, random() as luck from {{ ref('raw') }}"
    open_project(tmp_path, monkeypatch, SEEDED | {"sales": luck, "totals": "select 1 as a"})
    edit("sales", "cents,", "cents + 1 as cents,")
    [table] = cli("check", "--diff", "--json").json["tables"]
    assert table["rows"][0][-1] == (
        "not deterministic: two runs of the base differ in luck; cents 100% (4)"
    )


@pytest.mark.parametrize("platform", ["duckdb", "snowflake"])
def test_made_up_rows_lie_on_both_sides_of_a_new_filter(tmp_path, monkeypatch, cli, platform):
    open_project(tmp_path, monkeypatch, {"sales": f"select id, status from {SOURCE}"}, platform)
    edit("sales", SOURCE, f"{SOURCE} where status = 'paid'")
    report = cli("check", "--diff", "--json").json
    sales = counts_of(report)["sales"]
    assert 0 < sales["removed"] == sales["rows_before"] - sales["rows_after"] < sales["rows_before"]
    assert report["details"]["diff"]["ran_on"] == "made-up rows in DuckDB"


def test_what_only_the_engine_refuses_blocks(seeded, cli):
    edit("totals", " group by 1", "")
    report = cli("check", "--diff", "--json").json
    assert (report["outcome"], report["results"][0]["findings"][0]["rule"]) == (
        "block", "cannot-run",
    )  # fmt: skip
    assert report["checks"][0]["state"] == "not_run"


def test_a_model_can_read_no_file_of_the_user_s(seeded, cli, tmp_path):
    (tmp_path / "own.csv").write_text("a\n1\n")
    write_texts(Path(), {"models/reads.sql": f"select a from read_csv('{tmp_path}/own.csv')"})
    reads = counts_of(cli("check", "--diff", "--json").json)["reads"]
    assert (reads["rows_after"], "Permission" in reads["problem"]) == (None, True)
