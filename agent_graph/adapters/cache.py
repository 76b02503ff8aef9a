"""What is kept only to save work. Each part is made again if it is missing, stale or damaged."""

import hashlib
from functools import cache
from importlib import import_module
from importlib.metadata import version
from pathlib import Path


def cache_folder(home: Path) -> Path:
    return home / "cache"


@cache
def code_version(packages: tuple[str, ...], library: str) -> str:
    """A digest of the code itself, since a version number does not rise with every edit."""
    whole = hashlib.sha256(version(library).encode())
    for package in packages:
        for path in sorted(Path(import_module(package).__path__[0]).rglob("*.py")):
            whole.update(path.read_bytes())
    return whole.hexdigest()
