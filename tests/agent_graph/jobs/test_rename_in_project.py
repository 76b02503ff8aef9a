"""A rename's patches, proved by real dbt on the user's own project."""

from pathlib import Path

import pytest

from agent_graph.adapters.patched_project import Patch, build_after_patches
from guards.builders.migration.files.patches import patch_of
from tests.support.dbt_repository import SOURCE, SOURCE_COLUMNS, open_project
from tests.support.dbt_shop import git
from tests.support.metadata import dataset
from tests.support.snapshots import urn

FILES = {
    "staged": f"with made as (select id, cents / 100 as total from {SOURCE})\nselect * from made\n",
    "mart": "select id, total from {{ ref('staged') }}\n",
    "models/tests.yml": "models: [{name: staged, columns: [{name: total, tests: [not_null]}]}]",
}
RENAME = ("change", "rename", "staged", "total", "gross", "--project-dir", ".", "--in-place")
STAGED = urn("staged", "dbt")


@pytest.fixture
def shop(tmp_path, monkeypatch):
    return open_project(tmp_path, monkeypatch, FILES)


def described(*others):
    properties = {"dbt_unique_id": "model.shop.staged"}
    columns = {"id": "INT", "total": "DOUBLE"}
    return dataset(STAGED, columns, properties=properties, sql="select 1 id, 1.0 total"), *others


@pytest.mark.slow
def test_one_patch_edits_the_alias_and_its_readers_and_the_project_builds(shop, cli, catalog):
    done = cli(*RENAME, "--out", "../out", "--json", "--catalog", catalog(*described()))
    states = {check["name"]: check["state"] for check in done.json["checks"]}
    assert states["dbt build of shop after rename.patch"] == "pass"
    git(shop, "apply", "../out/patches/rename.patch")
    assert Path("models/staged.sql").read_text() == FILES["staged"].replace("total", "gross")
    assert Path("models/mart.sql").read_text() == FILES["mart"].replace("total", "gross as total")
    assert "name: gross" in Path("models/tests.yml").read_text()


def test_one_patch_is_refused_for_a_reader_outside_the_project(shop, cli, catalog):
    export = dataset(urn("export", "s3"), {"t": "INT"}, edges=[(STAGED, "total", "t")])
    done = cli(*RENAME, "--out", "../out", "--json", "--catalog", catalog(*described(export)))
    assert (done.status, "outside the project" in done.json["error"]["message"]) == (2, True)


@pytest.mark.slow
def test_the_build_fails_for_a_patch_that_forgets_a_reader(shop, tmp_path):
    before = {"models/staged.sql": FILES["staged"]}
    after = {"models/staged.sql": FILES["staged"].replace("total", "gross")}
    (tmp_path / "half.patch").write_text(patch_of(before, after))
    patches, sources = [Patch(tmp_path / "half.patch")], {"orders": SOURCE_COLUMNS}
    [check] = build_after_patches(shop, patches, ("ref", "staged"), sources, "duckdb")
    assert (check.state, "total" in check.detail) == ("fail", True)
