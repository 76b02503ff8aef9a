"""What building and proving a package adds to a cold run for the verdict alone, dbt aside."""

import json
import sys
from itertools import count
from tempfile import TemporaryDirectory

from tests.benchmarks.measure import cpu_time, medians, ratio, run_command
from tests.support.metadata import SHOWCASE

# The `warrant` command, as it runs where the dbt extra is not installed.
WITHOUT_DBT = "import sys; sys.modules['dbt'] = None; from agent_graph.cli import main; main()"
RENAMES = {
    "demo": ("demo", "snowflake:warehouse.raw.raw_customers", "email"),
    "showcase": (str(SHOWCASE), "snowflake:customers", "cust_email"),
}


def measure():
    for name, (catalog, dataset, column) in RENAMES.items():
        if name == "showcase" and not SHOWCASE.is_dir():
            print("migration: skipped the showcase, since its catalog is absent")
            continue
        verdict, package = _seconds("rename", dataset, column, "contact", "--catalog", catalog)
        yield ratio(
            f"{name}: time added by a package / cold verdict", package - verdict, verdict, 0.5
        )


def _seconds(*arguments):
    folders = count()
    with TemporaryDirectory() as home:

        def run(*more):
            command = (sys.executable, "-c", WITHOUT_DBT, "change", *arguments, "--json", *more)
            return json.loads(run_command(*command, home=home, statuses=[1]))

        def with_package():
            checks = run("--out", f"{home}/out-{next(folders)}")["checks"]
            others = {check["name"] for check in checks if check["state"] != "pass"}
            assert others == {"dbt build of the sample project", "warehouse"}, checks

        return medians(run, with_package, clock=cpu_time)
