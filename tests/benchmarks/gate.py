"""The gate on 10 changed models, in a project of 1,000 and in one of 100."""

import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from agent_graph.adapters.dbt import run_dbt
from agent_graph.config.settings import Settings
from agent_graph.runtime.service import Warrant
from tests.benchmarks.measure import WARRANT, medians, ratio, run_command
from tests.support.dbt_shop import new_repository
from tests.support.runs import check

COLUMNS = ", ".join(f"value_{number}" for number in range(10))


def project(home, size):
    """Trees of ten models that all join one calendar. The roots of ten trees lose a column."""
    files = {
        "dbt_project.yml": "name: large",
        "seeds/raw.csv": f"id, {COLUMNS}\n",
        "seeds/calendar.csv": "id,day\n",
    }
    for number in range(size):
        tree, place = divmod(number, 10)
        parent = f"area_{tree}_step_{(place - 1) // 2}" if place else "raw"
        files[f"models/area_{tree}_step_{place}.sql"] = (
            f"with input as (select * from {{{{ ref('{parent}') }}}})\n"
            f"select input.id, {COLUMNS} from input\n"
            "join {{ ref('calendar') }} as calendar on calendar.id = input.id"
        )
    folder = home / "project"
    new_repository(folder, files)
    parsed = run_dbt(shutil.copytree(folder, home / "copy"), home / "wh.duckdb", ["parse"], 600)
    assert parsed.returncode == 0, parsed.stdout
    for tree in range(10):
        path = folder / f"models/area_{tree}_step_0.sql"
        path.write_text(path.read_text().replace(", value_9", ""))
    return folder, home / "target" / "manifest.json"


def command(folder, manifest):
    arguments = ("check", "--json", "--project-dir", folder, "--catalog", manifest)
    report = json.loads(run_command(WARRANT, *arguments, home=folder.parent, statuses=[1]))
    assert [result["outcome"] for result in report["results"]] == ["block"] * 10


def in_process(folder, manifest):
    manifest.touch()  # So that the catalog is loaded afresh.
    with Warrant(Settings(home=folder.parent, catalog=(str(manifest),))) as warrant:
        assert len(check(warrant, folder, "main").results) == 10


def measure():
    with TemporaryDirectory() as scratch:
        large, small = (project(Path(scratch, str(size)), size) for size in (1000, 100))
        for name, run in (("command", command), ("without imports", in_process)):
            times = medians(lambda r=run: r(*large), lambda r=run: r(*small), rounds=3)
            yield ratio(f"check, {name}: 1,000 models / 100", *times, 3)
