"""A run's page as one file."""

import re
from pathlib import Path
from typing import Final

from agent_graph.views.html import FILE_POLICY, environment
from agent_graph.views.run_page import RunPage
from guards.core.canonical import sha256
from guards.core.errors import InputError

_LAST_LINE: Final = re.compile(rb"<!-- warrant sha256:\w+ -->\n\Z")


def exported(page: RunPage) -> bytes:
    template = environment.get_template("run.html")
    text = template.render(page=page, origin=page.report.origin, meta_policy=FILE_POLICY)
    return _with_hash(f"{text}\n".encode())


def save(page: RunPage, folder: Path) -> Path:
    """Replace an earlier export only if it is unedited. A package in the folder stays as it is."""
    path = folder / f"warrant-{page.report.run}.html"
    try:
        if path.is_symlink() or (path.exists() and not _is_unedited(path.read_bytes())):
            raise InputError(
                f"`{path}` exists and is not as Warrant wrote it: move it, or use another --out",
                code="file_exists",
            )
        folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(exported(page))
    except OSError as error:
        raise InputError(f"cannot write `{path}` ({error.strerror}): use another --out") from None
    return path


def _with_hash(content: bytes) -> bytes:
    return content + f"<!-- warrant sha256:{sha256(content)} -->\n".encode()


def _is_unedited(content: bytes) -> bool:
    return content == _with_hash(_LAST_LINE.sub(b"", content))
