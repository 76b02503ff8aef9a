"""Has real dbt render the models that use more Jinja than `ref` and `source`."""

import re
import shutil
import subprocess
from collections.abc import Collection, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Final

import orjson

from agent_graph.adapters.dbt import TIMEOUT_SECONDS, has_dbt, run_dbt
from agent_graph.adapters.output import write_texts

_MOST_ATTEMPTS: Final = 4
_INCREMENTAL: Final = re.compile(r"(?<!macro )\bis_incremental\(\)")
_FAILED_NODE: Final = re.compile(r"Error in (?:model|snapshot) (\w+)")


def dbt_compile(files: Mapping[str, str], packages: Path, names: Collection[str]) -> Any:
    """Return the manifest of a scratch copy of the files, or None if dbt cannot make one.

    There is no warehouse. A model that queries one is left out, since an empty database would
    answer it wrongly and without complaint.
    """
    if not has_dbt():
        return None
    with TemporaryDirectory() as scratch:
        home = Path(scratch).resolve()
        project = home / "project"
        write_texts(project, {p: _INCREMENTAL.sub("false", text) for p, text in files.items()})
        if packages.is_dir():
            shutil.copytree(packages, project / packages.name, symlinks=True, dirs_exist_ok=True)
        wanted = set(names)
        for _ in range(_MOST_ATTEMPTS):
            offline = ("--no-introspect", "--no-populate-cache", "--indirect-selection", "empty")
            arguments = ("compile", *offline, "--select", *sorted(wanted))
            try:
                finished = run_dbt(project, home / "scratch.duckdb", arguments, TIMEOUT_SECONDS)
            except subprocess.TimeoutExpired:
                return None
            if not finished.returncode:
                return orjson.loads((home / "target" / "manifest.json").read_bytes())
            failed = wanted & set(_FAILED_NODE.findall(finished.stdout))
            wanted -= failed
            if not (failed and wanted):
                break
    return None
