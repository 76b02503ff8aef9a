"""Small inputs written after public bug reports about other tools, each with its right result."""

import json
import subprocess

import pytest

from guards.core.urns import name_of
from tests.support.metadata import SHARED_DATA, needs_shared

FOLDER = SHARED_DATA / "cases"
CASES = [path for path in sorted(FOLDER.glob("[0-9]*.json")) if "fixtures" not in path.stem]
ACCEPTED = {"not-clear": ("exposed", "unknown"), "not-pass": ("review", "block")}


def commit(project, files):
    for path, text in files.items():
        (project / path).parent.mkdir(parents=True, exist_ok=True)
        (project / path).write_text(text)
    author = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
    for command in (("add", "."), (*author, "commit", "-qm", "Edit")):
        subprocess.run(["git", *command], cwd=project, check=True)


@needs_shared
@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_a_reported_case_has_its_expected_result(path, cli, tmp_path):
    case, project = json.loads(path.read_text()), tmp_path / "project"
    catalog = tmp_path / "catalog.json"
    if isinstance(case["catalog"], str):
        catalog = FOLDER / case["catalog"]
    else:
        catalog.write_text(json.dumps(case["catalog"]))
    if "base" in case:
        subprocess.run(["git", "init", "-qb", "main", project], check=True)
        commit(project, case["base"])
        subprocess.run(["git", "checkout", "-qb", "edit"], cwd=project, check=True)
        commit(project, case["head"])
    filled = {"CATALOG": str(catalog), "DIR": str(project)}
    report = cli(*(filled.get(word, word) for word in case["args"][1:]), "--json").json
    for name, expected in case["expected"].items():
        found = [report["outcome"]]
        if name != "outcome":
            entries = report["impact"]
            found = [e["exposure"] for e in entries if f".{name_of(e['urn'])}".endswith(f".{name}")]
        assert found, f"{name} is not listed"
        assert set(found) <= set(ACCEPTED.get(expected, [expected])), name


@needs_shared
@pytest.mark.parametrize(
    ("catalog", "table", "column", "reader", "exposure"),
    [
        ("delete-then-insert", "stg_users", "erased", "mailing", "exposed"),
        ("delete-then-insert", "users", "erased", "mailing", "exposed"),
        ("postgres-query-entities", "metadata_aspect_v2", "version", "aspect_view", "exposed"),
        ("postgres-query-entities", "metadata_aspect_v2", "createdby", "aspect_view", "clear"),
    ],
)
def test_a_connectors_own_output_is_judged_with_no_gap(
    cli, catalog, table, column, reader, exposure
):
    path = FOLDER / f"{catalog}.catalog.json"
    report = cli("change", "drop", table, column, "--catalog", path, "--json").json
    found = {name_of(entry["urn"]): entry["exposure"] for entry in report["impact"]}
    assert [found[name] for name in found if name.endswith(reader)] == [exposure]
    assert ("unknown" in found.values(), report["gaps"]) == (False, [])
