"""Reads the user's dbt project, and tries patches on a copy. The project itself never changes."""

import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any, Final

from agent_graph.adapters.git import GitError, run_git
from agent_graph.adapters.inputs import read_text
from agent_graph.adapters.output import write_texts
from guards.core.errors import InputError
from guards.core.verdict import Check
from guards.core.words import counted
from guards.dbt.files import PROJECT_FILE, SETTINGS_FILES, folders_of

_PATCHES_APPLY: Final = "patches apply"


def read_files(folder: Path) -> dict[str, str]:
    """Return the project's SQL, YAML and unit tests' fixtures, exactly as they are."""
    if not (folder / PROJECT_FILE).is_file():
        raise InputError(f"`{folder}` has no dbt_project.yml: give the dbt project's own folder")
    files = {PROJECT_FILE: _exact_text(folder / PROJECT_FILE)}
    folders = [name for names in folders_of(files).values() for name in names]
    return files | {str(p): _exact_text(folder / p) for p in _files(folder.resolve(), folders)}


def read_everything(folder: Path) -> dict[str, str]:
    """Return all that dbt needs to compile the project, with only the header of each seed."""
    files = read_files(folder)
    starts = [name for names in folders_of(files).values() for name in names]
    files |= {p: _exact_text(folder / p) for p in SETTINGS_FILES if (folder / p).is_file()}
    for path in _files(folder.resolve(), starts, (".md", ".py", ".csv")):
        with (folder / path).open(encoding="utf-8-sig", errors="replace") as file:
            files.setdefault(str(path), file.readline() if path.suffix == ".csv" else file.read())
    return files


def apply_patch(folder: Path, patch: Path) -> None:
    # Inside some other repository, Git would apply that one's line-ending settings.
    run_git(folder, "init", "--quiet", "--template=")
    apply = ("-c", "core.autocrlf=false", "apply", "--whitespace=nowarn")
    run_git(folder, *apply, given=patch.read_bytes())


def read_project(folder: Path, names: Sequence[str]) -> dict[str, Any]:
    """Return only the files that have one of the names, since they go into the trace."""
    files = read_files(folder)
    folders = folders_of(files)
    named = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, names))})(?!\w)", re.IGNORECASE)
    kept = {
        path: text
        for path, text in files.items()
        if path != PROJECT_FILE
        and not (path.startswith(folders["macro"]) and path.endswith(".sql"))
        if named.search(text) or named.fullmatch(PurePosixPath(path).stem.removesuffix("_parity"))
    }
    tests = PurePosixPath(folders["test"][0])
    is_inside = not tests.is_absolute() and ".." not in tests.parts
    return {"files": kept, "test_path": str(tests) if is_inside else "tests"}


def check_patches(files: Mapping[str, str], patches: Sequence[Path]) -> Check:
    with TemporaryDirectory() as scratch:
        write_texts(Path(scratch), files)
        if not shutil.which("git"):
            return Check(_PATCHES_APPLY, "not_run", "git is not installed: install it")
        for patch in patches:
            try:
                apply_patch(Path(scratch), patch)
            except GitError as error:
                return Check(_PATCHES_APPLY, "fail", f"{patch.name}: {error}")
    count = counted(len(patches), "patch", "patches")
    return Check(_PATCHES_APPLY, "pass", f"`git apply` took {count}, on a copy of the project")


def _files(
    root: Path, folders: Sequence[str], endings: Sequence[str] = (".sql", ".yml", ".yaml")
) -> Iterator[PurePosixPath]:
    """Git patches nothing behind a link, so links are not followed."""
    starts = (start for name in folders if (start := (root / name).resolve()).is_relative_to(root))
    for path in sorted({path for start in starts for path in start.rglob("*")}):
        is_wanted = path.suffix in endings or path.match("fixtures/*.csv")
        if is_wanted and str(path).isprintable() and path.is_file() and path.resolve() == path:
            yield PurePosixPath(path.relative_to(root).as_posix())


def _exact_text(path: Path) -> str:
    """A patch must match line endings and a byte-order mark, which `read_text` takes away."""
    read_text(path)
    return path.read_bytes().decode()
