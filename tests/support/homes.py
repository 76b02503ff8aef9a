"""Looking for what must never be stored, also where it would be compressed."""

import sqlite3
from contextlib import closing
from pathlib import Path

from agent_graph.adapters.compression import MAGIC, expanded_up_to


def readable_bytes(path):
    """A file's bytes, followed by all that it holds compressed."""
    parts = [path.read_bytes()]
    if path.name == "ledger.db":
        with closing(sqlite3.connect(path)) as connection:
            parts += (content for (content,) in connection.execute("select content from evidence"))
    packed = [part for part in parts if part.startswith(MAGIC)]
    return b"".join([*parts, *(expanded_up_to(part, 2**30) for part in packed)])


def files_holding(folder, text):
    files = [path for path in Path(folder).rglob("*") if path.is_file()]
    assert files
    return [path.name for path in files if path.exists() and text.encode() in readable_bytes(path)]
