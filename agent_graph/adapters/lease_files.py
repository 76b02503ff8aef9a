"""Lease files: finding them, reading them, and writing them beside the files they cover."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Final

from agent_graph.adapters.inputs import read_bytes, read_text
from guards.core.errors import InputError
from guards.records.warrants.readable import text_sha256
from guards.records.warrants.record import LEASE_SUFFIX

MAX_LEASES: Final = 10_000
MAX_LEASED_BYTES: Final = 256 * 2**20
# They hold other projects' files, or copies of this one's.
_NOT_SOURCE: Final = ("dbt_packages", "node_modules", "target", "venv")


def find_leases(folder: Path) -> list[Path]:
    found: list[Path] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name[0] != "." and name not in _NOT_SOURCE]
        found += (Path(parent, name) for name in names if name.endswith(LEASE_SUFFIX))
    return sorted(found)


def read_leases(workdir: Path, names: Iterable[str]) -> list[dict[str, Any]]:
    """Return each lease's text, with the path and the present hash of the file that it covers."""
    paths: set[Path] = set()
    for name in names:
        if not (workdir / name).is_dir():
            paths.add(workdir / (name.removesuffix(LEASE_SUFFIX) + LEASE_SUFFIX))
        elif found := find_leases(workdir / name):
            paths.update(found)
        else:
            message = f"there is no lease in `{workdir / name}`: run `warrant lease take FILE`"
            raise InputError(message, code="no_lease")
    check_count(len(paths))
    files = {relative(workdir, path).removesuffix(LEASE_SUFFIX) for path in paths}
    return [
        {
            "file": file,
            "text": read_text(workdir / (file + LEASE_SUFFIX)),
            "sha256": leased_sha256(workdir / file),
        }
        for file in sorted(files)
    ]


def check_count(leases: int) -> None:
    if leases > MAX_LEASES:
        raise InputError(f"that is over {MAX_LEASES:,} leases in one run: give a folder at a time")


def leased_sha256(path: Path) -> str | None:
    return text_sha256(read_bytes(path, MAX_LEASED_BYTES)) if path.is_file() else None


def relative(workdir: Path, path: Path) -> str:
    return Path(os.path.relpath(path, workdir)).as_posix()
