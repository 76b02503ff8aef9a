"""A run's files. Text is shown only from a file that still has the hash that the run recorded."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import unified_diff
from pathlib import Path
from typing import Final, Literal

from agent_graph.adapters.output import inside
from agent_graph.runtime.engine import StoredRun
from guards.core.canonical import sha256
from guards.core.case import Case
from guards.core.errors import InputError
from guards.core.manifest import Artifact

MOST_BYTES_READ: Final = 2**24
"""Of one file. A larger one is not even hashed, so that a page opens at once."""
_MOST_FILES_SHOWN: Final = 100
_MOST_CHARACTERS: Final = 20_000
_MOST_ROWS: Final = 12
_MARKS: Final = {"+": "added", "-": "removed", "@": "place"}

Standing = Literal["intact", "changed", "missing", "unread"]


@dataclass(frozen=True)
class File:
    artifact: Artifact
    standing: Standing
    lines: Sequence[tuple[str, str]] = ()
    """Each with its part in a diff: `added`, `removed`, `place` or nothing."""
    is_diff: bool = False
    left_out: int = 0


def files_of(stored: StoredRun, case: Case) -> tuple[File, ...]:
    artifacts = stored.report.artifacts
    folder = Path(stored.run.workdir, stored.report.out or "")
    originals = _originals(case) if artifacts and case.plan.job == "change" else {}
    files = []
    for number, artifact in enumerate(artifacts):
        standing, content = _read(folder, artifact)
        if content and number < _MOST_FILES_SHOWN and not artifact.path.endswith(".parquet"):
            text = content.decode(errors="replace")
            files.append(_with_text(artifact, text, originals.get(artifact.path)))
        else:
            files.append(File(artifact, standing))
    return tuple(files)


def _read(folder: Path, artifact: Artifact) -> tuple[Standing, bytes]:
    try:
        path = inside(folder, artifact.path)
        if not path.is_file():
            return "missing", b""
        if path.stat().st_size > MOST_BYTES_READ:
            return "unread", b""
        content = path.read_bytes()
    except (OSError, InputError):
        return "unread", b""
    return ("intact", content) if sha256(content) == artifact.sha256 else ("changed", b"")


def _originals(case: Case) -> dict[str, str]:
    """The SQL that each rewritten consumer had."""
    from agent_graph.jobs.change_package import drafts_in  # DuckDB is slow to import.

    return {d.folder + each.path: each.source.text for d in drafts_in(case) for each in d.consumers}


def _with_text(artifact: Artifact, text: str, original: str | None) -> File:
    lines = text.splitlines()
    if original is not None:
        lines = list(unified_diff(original.splitlines(), lines, lineterm=""))[2:]
    is_diff = original is not None or artifact.path.endswith(".patch")
    kept = list(_opening(lines[:_MOST_ROWS] if artifact.path.endswith(".csv") else lines))
    marked = [(_part(line, is_patch=original is None) if is_diff else "", line) for line in kept]
    return File(artifact, "intact", marked, is_diff, len(lines) - len(kept))


def _part(line: str, *, is_patch: bool) -> str:
    names_a_file = is_patch and line.startswith(("--- a/", "+++ b/", "--- /dev/", "+++ /dev/"))
    return "place" if names_a_file else _MARKS.get(line[:1], "")


def _opening(lines: Sequence[str]) -> Iterator[str]:
    room = _MOST_CHARACTERS
    for line in lines:
        if (room := room - len(line) - 1) < 0:
            return
        yield line
