"""The one way that Warrant runs real dbt: `dbt build` on DuckDB, in a scratch copy of a project."""

import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Final, Literal

import yaml

from guards.core.words import counted, listed, single_line

TIMEOUT_SECONDS: Final = 300
_MOST_DETAIL: Final = 300
_NOT_COPIED: Final = (".git", ".venv", "logs", "target", "*.duckdb", "profiles.yml")
# A project can read the environment with `env_var`, so it is handed no secret.
_INHERITED: Final = ("PATH", "PYTHONPATH", "SYSTEMROOT", "LANG", "LC_ALL", "TMPDIR", "TEMP")


@dataclass(frozen=True, slots=True)
class DbtResult:
    state: Literal["pass", "fail", "not_run"]
    detail: str
    """One line, with no time and no path in it, so that it can go into a trace."""


def dbt_build(
    project: Path,
    *,
    database: Path | None = None,
    arguments: Sequence[str] = (),
    timeout: float = TIMEOUT_SECONDS,
) -> DbtResult:
    """Build the project, and fail on a warning too. Neither it nor `database` is changed.

    `database` is a DuckDB file with the project's sources; its stem is the database's name.
    The project's own profiles are never used, so nothing can reach a warehouse.
    """
    if not has_dbt():
        return DbtResult("not_run", "dbt is not installed: install `datahub-warrant[dbt]`")
    with TemporaryDirectory() as scratch:
        home = Path(scratch).resolve()
        copy = home / "project"
        copy_project(project, copy)
        store = home / (database.name if database else "scratch.duckdb")
        if database:
            shutil.copyfile(database, store)
        try:
            finished = run_dbt(copy, store, ("build", *arguments), timeout)
        except subprocess.TimeoutExpired:
            return DbtResult("fail", f"dbt did not finish in {timeout:g} seconds")
        result = _result(finished, home / "target" / "run_results.json")
    detail = " ".join(result.detail.replace(str(home), "").split())
    return DbtResult(result.state, detail[:_MOST_DETAIL])


def copy_project(project: Path, copy: Path) -> None:
    shutil.copytree(project, copy, ignore=shutil.ignore_patterns(*_NOT_COPIED))


def has_dbt() -> bool:
    return all(map(find_spec, ("dbt", "dbt.adapters", "dbt.adapters.duckdb")))


def run_dbt(
    project: Path, store: Path, arguments: Sequence[str], timeout: float, *, is_sealed: bool = False
) -> subprocess.CompletedProcess[str]:
    """Run on the DuckDB file `store`. The profile, the logs and `target` go beside that file.

    If it `is_sealed`, the project's SQL can reach no other file and no network.
    """
    home = store.parent
    output: dict[str, object] = {"type": "duckdb", "path": str(store), "threads": 1}
    if is_sealed:
        output["config_options"] = {"enable_external_access": False}
    profiles = {"warrant": {"target": "scratch", "outputs": {"scratch": output}}}
    (home / "profiles.yml").write_text(yaml.safe_dump(profiles), encoding="utf-8")
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ} | {
        "HOME": str(home),
        "DO_NOT_TRACK": "1",
        "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
        "PYTHONUTF8": "1",
    }
    command = [
        *(sys.executable, "-P", "-c", "from dbt.cli.main import cli; cli()", *arguments),
        *("--profiles-dir", str(home), "--profile", "warrant"),
        *("--target-path", str(home / "target"), "--log-path", str(home / "logs")),
        *("--log-format", "json", "--log-level-file", "none", "--no-partial-parse"),
        "--no-use-colors",
    ]
    return subprocess.run(
        command,
        cwd=project,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=timeout,
        check=False,
    )


def events_of(finished: subprocess.CompletedProcess[str]) -> list[dict[str, Any]]:
    return [json.loads(line) for line in finished.stdout.splitlines() if line.startswith('{"')]


def complaint(finished: subprocess.CompletedProcess[str], home: Path) -> str:
    """Return dbt's first error in one line, without the scratch folder's name."""
    errors = [e["info"]["msg"] for e in events_of(finished) if e["info"]["level"] == "error"]
    said = next(iter([*errors, *finished.stderr.strip().splitlines()[-1:]]), "it gave no reason")
    said = said.removeprefix("Encountered an error:").replace(str(home), "")
    return single_line(said)[:_MOST_DETAIL]


def _result(finished: subprocess.CompletedProcess[str], results_path: Path) -> DbtResult:
    results = json.loads(results_path.read_bytes())["results"] if results_path.is_file() else []
    results = [r for r in results if r["status"] != "no-op"]  # Exposures and saved queries.
    failed = [r for r in results if r["status"] not in ("pass", "success", "skipped")]
    if failed:
        names = [f"`{result['unique_id'].split('.')[2]}`" for result in failed]
        return DbtResult("fail", f"{listed(names)} failed: {failed[0]['message']}")
    events = events_of(finished)
    complaints = [e["info"]["msg"] for e in events if e["info"]["level"] in ("warn", "error")]
    if complaints or finished.returncode or not results:
        last_words = finished.stderr.strip().splitlines()[-1:]
        return DbtResult("fail", [*complaints, *last_words, "dbt built nothing"][0])
    kinds = Counter(result["unique_id"].partition(".")[0].replace("_", " ") for result in results)
    built = [counted(count, kind) for kind, count in sorted(kinds.items())]
    return DbtResult("pass", f"{listed(built, 6)}, with no warning")
