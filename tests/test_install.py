"""What a user gets from a wheel, with no checkout beside it."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[1]
PACKAGES = ("agent_graph", "guards")
# Distributions that a declared one brings under another name.
DECLARED_AS = {"fastmcp-slim": "fastmcp", "psycopg-pool": "psycopg"}
# Only DataHub's Actions framework loads the plug-in that imports it.
HOST = "datahub_actions"


def files_in(root):
    found = (path for package in PACKAGES for path in (root / package).rglob("*"))
    return {p.relative_to(root) for p in found if p.is_file() and "__pycache__" not in p.parts}


@pytest.mark.slow
def test_the_wheel_has_every_file_and_runs_the_main_job(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    site = tmp_path / "site"
    shutil.unpack_archive(wheel, site, "zip")
    assert files_in(site) == files_in(ROOT)
    code = (
        "import sys; from importlib.metadata import Distribution\n"
        f"found = Distribution.at({str(next(site.glob('*.dist-info')))!r})\n"
        "try: found.entry_points['warrant'].load()()\n"
        f"finally: print(*(sys.modules[name].__path__[0] for name in {PACKAGES}), file=sys.stderr)"
    )
    goal = ["run", "can I drop orders.coupon?", "--catalog", "demo", "--json"]
    done = subprocess.run(
        [sys.executable, "-c", code, *goal],
        env=os.environ | {"PYTHONPATH": str(site)},
        capture_output=True,
        text=True,
    )
    assert done.stderr.split() == [str(site / package) for package in PACKAGES]
    assert (done.returncode, json.loads(done.stdout)["verdict"]) == (1, "blocked")


def normal(requirement):
    name = re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")
    return DECLARED_AS.get(name, name)


def imported(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


def test_every_imported_library_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = project["optional-dependencies"]
    optional = [*extras["dbt"], *extras["postgres"], *extras["semantic"]]
    declared = set(map(normal, [*project["dependencies"], *optional]))
    modules = {n for path in files_in(ROOT) if path.suffix == ".py" for n in imported(ROOT / path)}
    providers = packages_distributions()
    libraries = modules - {*sys.stdlib_module_names, *PACKAGES, HOST}
    assert "langgraph" in libraries
    assert [n for n in libraries if not declared & set(map(normal, providers.get(n, ())))] == []


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on the PATH")
def test_actionlint_accepts_the_project_s_workflow():
    workflow = ROOT / ".github/workflows/tests.yml"
    done = subprocess.run(["actionlint", workflow], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")
