"""What a repository and a destination must be like before anything is committed."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Final

from pydantic import ValidationError

from agent_graph.adapters.git import Repository, TreeEntry
from guards.core.canonical import sha256
from guards.core.errors import InputError
from guards.core.manifest import MANIFEST_NAME, Artifact, Manifest
from guards.core.words import listed

_FILE_MODES: Final = ("100644", "100755")


def require_clean(repository: Repository, own: Sequence[Path]) -> None:
    """`own` are the run's files and folders. One that holds the repository excuses nothing."""
    root = repository.root
    excused = [path.resolve() for path in own if not root.is_relative_to(path.resolve())]
    dirty = [
        p for p in repository.uncommitted() if not any(map((root / p).is_relative_to, excused))
    ]
    if dirty:
        message = f"`{root}` has uncommitted changes ({listed(dirty)}): commit or stash them"
        raise InputError(message, code="dirty_repository")


def destination_in(repository: Repository, path: str) -> PurePosixPath:
    root = repository.root
    folder = Path(os.path.normpath(root / path))
    is_plain = path.isprintable() and folder.is_relative_to(root) and folder.resolve() == folder
    parts = folder.relative_to(root).parts if is_plain else ()
    # Some file systems ignore letter case and trailing dots, and know `.git` as `git~1`.
    if not is_plain or any(part.lower().rstrip(". ") in (".git", "git~1") for part in parts):
        raise InputError(
            f"`{path}` is outside the repository's own files, or behind a link: use another "
            "--git-path",
            code="bad_destination",
        )
    return PurePosixPath(*parts)


def outdated_files(
    repository: Repository, parent: str, destination: PurePosixPath, artifacts: Sequence[Artifact]
) -> list[str]:
    """Return what is left of an earlier package. Refuse to replace anything of the user's."""
    entries = repository.entries(parent)
    folders = {str(folder) for path in entries for folder in PurePosixPath(path).parents}
    earlier = _earlier_package(repository, entries, destination)

    def holds(path: str, *hashes: str | None) -> bool:
        entry = entries[path]
        return entry.mode in _FILE_MODES and sha256(repository.content(entry)) in hashes

    for artifact in artifacts:
        target = destination / artifact.path
        path = str(target)
        in_the_way = [str(folder) for folder in target.parents if str(folder) in entries]
        if path in folders or (
            path in entries and not holds(path, artifact.sha256, earlier.get(path))
        ):
            in_the_way.append(path)
        if in_the_way:
            raise InputError(
                f"the repository's `{in_the_way[0]}` is not as Warrant wrote it: use another "
                "--git-path",
                code="file_exists",
            )
    kept = {str(destination / artifact.path) for artifact in artifacts}
    return [p for p in earlier if p not in kept and p in entries and holds(p, earlier[p])]


def _earlier_package(
    repository: Repository, entries: Mapping[str, TreeEntry], destination: PurePosixPath
) -> dict[str, str]:
    path = str(destination / MANIFEST_NAME)
    if path not in entries or entries[path].mode not in _FILE_MODES:
        return {}
    content = repository.content(entries[path])
    try:
        files = Manifest.model_validate_json(content).files
    except ValidationError:
        return {}
    own = (file for file in files if not PurePosixPath(file.path).is_absolute())
    return {str(destination / file.path): file.sha256 for file in own} | {path: sha256(content)}
