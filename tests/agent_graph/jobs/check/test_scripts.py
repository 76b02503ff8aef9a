"""Which SQL files outside a dbt project the gate takes for migrations."""

import json
from hashlib import sha256

import pytest

from agent_graph.adapters.output import write_texts
from agent_graph.adapters.pull_request import from_git
from guards.jobs.check.migrations import read_migrations
from tests.support.dbt_shop import commit_all, new_repository

DROP = "alter table loans drop column due;\n"
MACRO = "{# Why. #}\n{%- macro tidy(t) -%}\ndrop table {{ t }};\n{%- endmacro %}\n"
TEST = "-- Why.\n{% test filled(model) %}\nselect * from {{ model }}\n{% endtest %}\n"


@pytest.mark.parametrize(
    ("text", "columns"),
    [(MACRO, []), (TEST, []), ("select * from {{ ref('loans') }}", []), (MACRO + DROP, ["due"])],
)
def test_what_dbt_defines_is_no_migration(text, columns):
    found = read_migrations({"other/a.sql": ("", text)}, {}, lambda _: None)
    assert ([change.column for change in found.changes], found.gaps) == (columns, [])


@pytest.mark.parametrize("is_past", [False, True])
@pytest.mark.parametrize(("project", "out"), [(".", "out"), ("dbt", "out"), ("dbt", "dbt/out")])
def test_only_what_is_as_warrant_wrote_it_is_left_out(tmp_path, project, out, is_past):
    top = tmp_path / "library"
    new_repository(top, {f"{project}/dbt_project.yml": "name: library"})
    digest = sha256(DROP.encode()).hexdigest()
    files = [{"path": f"3_contract/{name}.sql", "sha256": digest} for name in ("kept", "edited")]
    manifest = {"generator": "warrant", "format": 1, "job": "change", "details": {}, "files": files}
    written = {
        "manifest.json": json.dumps(manifest),
        "3_contract/manifest.json": "of another tool",
        "3_contract/kept.sql": DROP,
        "3_contract/edited.sql": DROP + "drop table members;",
        "3_contract/added.sql": DROP,
    }
    write_texts(top / out, written)
    if is_past:
        commit_all(top)
    commits = ("HEAD~1", "HEAD") if is_past else ("HEAD",)
    scripts = from_git(top / project, top, *commits).facts.scripts
    assert {path.rpartition("/")[2] for path in scripts} == {"edited.sql", "added.sql"}
