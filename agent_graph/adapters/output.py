"""A package's manifest, and moving the package into a folder without losing the user's files."""

import hashlib
import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

from pydantic import ValidationError

from agent_graph.adapters.atomic import PARTIAL_SUFFIX
from agent_graph.adapters.inputs import read_text
from guards.core.errors import InputError
from guards.core.manifest import MANIFEST_NAME, Artifact, Manifest, Package
from guards.records.warrants.record import PREDICATE_TYPE


def file_sha256(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def inside(folder: Path, relative: str) -> Path:
    """Refuse a path that leaves the folder, by `..` or through a link."""
    path = folder / PurePosixPath(relative)
    if not path.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"`{relative}` leads outside `{folder}`: use a folder without that link")
    return path


def file_hashes(folder: Path, artifacts: Sequence[Artifact]) -> dict[str, str | None]:
    return {artifact.path: file_sha256(inside(folder, artifact.path)) for artifact in artifacts}


def changed_files(folder: Path, artifacts: Sequence[Artifact]) -> list[str]:
    hashes = file_hashes(folder, artifacts)
    return [artifact.path for artifact in artifacts if hashes[artifact.path] != artifact.sha256]


def write_texts(folder: Path, texts: Mapping[str, str]) -> None:
    for relative, text in texts.items():
        path = inside(folder, relative)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())


def write_manifest(staging: Path, job: str, package: Package) -> list[Artifact]:
    """Return the package's files, and the manifest last."""
    files = [
        Artifact(path, file_sha256(inside(staging, path)) or "", evidence)
        for path, evidence in sorted(package.files.items())
    ]
    manifest = Manifest(
        generator="warrant", format=1, job=job, details=dict(package.details), files=tuple(files)
    )
    path = staging / MANIFEST_NAME
    path.write_bytes(manifest.model_dump_json(indent=2).encode() + b"\n")
    return [*files, Artifact(MANIFEST_NAME, file_sha256(path) or "")]


def read_manifest(path: Path) -> Manifest | None:
    try:
        return Manifest.model_validate_json(path.read_bytes())
    except (OSError, ValidationError):
        return None


def publish(staging: Path, out: Path, artifacts: Sequence[Artifact]) -> list[str]:
    """Write all the files or, if one would replace a file of the user's, none.

    Return those of an earlier package that were removed.
    """
    changed, outdated = _differences(out, artifacts)
    try:
        _replace_all(out, {path: staging / path for path in changed}, outdated)
    except OSError as error:
        raise InputError(f"cannot write to `{out}` ({error.strerror}): use another --out") from None
    return outdated


def publish_beside(staging: Path, folder: Path, names: Mapping[str, str]) -> None:
    """An earlier signed record is replaced, even a damaged one. Any other file is not."""
    for path in (folder / each for each in names):
        if path.exists() and PREDICATE_TYPE not in read_text(path):
            raise InputError(f"`{path}` exists and is not a lease: move it", code="file_exists")
    try:
        _replace_all(folder, {path: staging / name for path, name in names.items()}, [])
    except OSError as error:
        name = str(error.filename).removesuffix(PARTIAL_SUFFIX)
        raise InputError(f"cannot write `{name}` ({error.strerror}): check its folder") from None


def require_publishable(out: Path, artifacts: Sequence[Artifact]) -> None:
    """Raise now what `publish` would, as far as that can be told without writing."""
    for path in _differences(out, artifacts)[0]:
        nearest = next(each for each in (out / path).absolute().parents if os.path.lexists(each))
        if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
            problem = "is read-only" if nearest.is_dir() else "is not a folder"
            raise InputError(f"cannot write to `{out}` (`{nearest}` {problem}): use another --out")


def _differences(out: Path, artifacts: Sequence[Artifact]) -> tuple[list[str], list[str]]:
    """Return the files to write, and those to remove."""
    earlier = read_manifest(out / MANIFEST_NAME)
    ours = {file.path: file.sha256 for file in earlier.files} if earlier else {}
    changed: list[str] = []
    for artifact in artifacts:
        target = inside(out, artifact.path)
        found = file_sha256(target)
        if found == artifact.sha256:
            continue
        is_ours = earlier if artifact.path == MANIFEST_NAME else ours.get(artifact.path) == found
        if target.exists() and not (found and is_ours):
            raise InputError(
                f"`{target}` exists and is not as Warrant wrote it: move it, or use another --out",
                code="file_exists",
            )
        changed.append(artifact.path)
    kept = {artifact.path for artifact in artifacts}
    # Left behind, an earlier package's files would be built with this one's.
    outdated = [p for p in ours if p not in kept and file_sha256(inside(out, p)) == ours[p]]
    return changed, outdated


def _replace_all(out: Path, changed: Mapping[str, Path], outdated: list[str]) -> None:
    partial = {path: out / f"{path}{PARTIAL_SUFFIX}" for path in changed}
    try:
        # Copy first and rename after, so that a full disk changes nothing.
        for path, copy in partial.items():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(changed[path], copy)
        for path in outdated:
            (out / path).unlink()
        for path, copy in partial.items():
            copy.replace(out / path)
    except OSError:
        for copy in partial.values():
            if copy.is_file():
                copy.unlink()
        raise
