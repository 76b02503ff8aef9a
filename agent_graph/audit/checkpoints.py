"""LangGraph's checkpoints: how they are encoded, and their file in the home folder."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Final

from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver

# State is plain JSON, so a checkpoint has no reason to name a class.
CHECKPOINT_SERIALIZER: Final = JsonPlusSerializer(allowed_msgpack_modules=None)


class CheckpointFile(SqliteSaver):
    """Each error has the file's path as its note, since SQLite names none."""

    def __init__(self, path: Path, busy_seconds: float) -> None:
        self._path = path
        with self._named():
            connection = sqlite3.connect(path, busy_seconds, check_same_thread=False)
            super().__init__(connection, serde=CHECKPOINT_SERIALIZER)
            self.setup()

    @contextmanager
    def cursor(self, transaction: bool = True) -> Iterator[sqlite3.Cursor]:
        with self._named(), super().cursor(transaction) as cursor:
            yield cursor

    @contextmanager
    def _named(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            error.add_note(str(self._path))
            raise
