"""Real dbt is the judge of the planted breaks, and of reading files in place of a manifest."""

import json
import os
import subprocess
import sys

import pytest

from agent_graph.adapters.output import write_texts
from guards.dbt.files import read_projects
from guards.dbt.manifest import project_of
from tests.support.dbt_breaks import BREAKS, FILES, HARMLESS, IN_A_MACRO_BRANCH

pytestmark = pytest.mark.slow

SEEN = [each for each in (*BREAKS, IN_A_MACRO_BRANCH) if each.seen_by_dbt]
# dbt starts once, and keeps its parse. The second build of a project is the incremental one.
BUILD_EACH = """
import json, pathlib, shutil, sys
from dbt.cli.main import dbtRunner

failures = {}
for name, files in json.load(sys.stdin).items():
    for path, text in files.items():
        pathlib.Path(path).write_text(text)
    for more in (["--full-refresh"], ["--select", "config.materialized:incremental"]):
        run = dbtRunner().invoke(["build", "--fail-fast", "--log-level", "none", *more])
        if not run.success:
            results = getattr(run.result, "results", ())
            failures[name] = " ".join([str(run.exception), *(str(r.message) for r in results)])
            break
    if name == "whole":
        shutil.copy("target/manifest.json", "whole.json")
print(json.dumps(failures))
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    home = tmp_path_factory.mktemp("breaks")
    harmless = FILES["models/orders.sql"]
    for each in HARMLESS:
        harmless = harmless.replace(f"1 as {each.column},", "")
    projects = {"whole": FILES} | {each.column: each.broken() for each in SEEN}
    projects["harmless"] = FILES | {"models/orders.sql": harmless}
    profile = {"target": "test", "outputs": {"test": {"type": "duckdb", "path": "wh.duckdb"}}}
    write_texts(home, FILES | {"profiles.yml": json.dumps({"shop": profile})})
    finished = subprocess.run(
        [sys.executable, "-c", BUILD_EACH],
        input=json.dumps(projects).encode(),
        cwd=home,
        env=os.environ | {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false"},
        capture_output=True,
        check=True,
    )
    failures = json.loads(finished.stdout.splitlines()[-1])
    return home, {name: failures.get(name) for name in projects}


def test_dbt_fails_on_each_planted_break_and_on_nothing_else(built):
    _, failures = built
    assert (failures["whole"], failures["harmless"]) == (None, None)
    assert [each.column for each in SEEN if each.column not in (failures[each.column] or "")] == []


def test_the_files_show_the_readers_that_dbts_own_manifest_shows(built):
    def read(project):
        return {
            (id, reader.name.replace("-hook", "_hook"), column, reader.through)
            for id, model in project.items()
            for reader in model.readers
            for column in reader.columns or [""]
        } | {(id, macro.place) for id, model in project.items() for macro in model.macros}

    manifest = json.loads((built[0] / "whole.json").read_bytes())
    assert read(read_projects({}, FILES)[1]) == read(project_of(manifest))
