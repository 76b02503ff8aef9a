"""A person's conversation, kept in the home folder for the terminal and the web alike."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final, Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from agent_graph.config.settings import Settings
from agent_graph.runtime.dialogue import Dialogue
from guards.core.canonical import digest

_KEPT_TURNS: Final = 60


class Turn(BaseModel):
    said: str
    run: str | None = None
    """The run that replied, where no page was rendered."""
    html: str | None = None


class Conversation(BaseModel):
    format: Literal[1] = 1
    dialogue: Dialogue = Dialogue()
    turns: list[Turn] = []


class StoredConversation:
    """One for each person and catalog, since "it" is an asset of that catalog."""

    def __init__(self, settings: Settings, user: str) -> None:
        name = digest([user, list(settings.catalog), settings.gms_url])[:24]
        self._path = settings.home / "conversations" / f"{name}.json"
        self._lock = FileLock(self._path.with_suffix(".lock"))
        self._redact = settings.redact

    def read(self) -> Conversation:
        try:
            return Conversation.model_validate_json(self._path.read_bytes())
        except (FileNotFoundError, ValidationError):  # Its runs are all still in the ledger.
            return Conversation()

    @property
    def is_busy(self) -> bool:
        try:
            with self._lock.acquire(blocking=False):
                return False
        except Timeout:
            return True

    @contextmanager
    def turn(self, line: str) -> Iterator[tuple[Conversation, Turn]]:
        """A line waits for the one before it, so that "it" is never an earlier subject."""
        self._path.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._path.parent.mkdir(mode=0o700, exist_ok=True)
        with self._lock:
            conversation, turn = self.read(), Turn(said=self._redact(line))
            conversation.turns = [*conversation.turns[1 - _KEPT_TURNS :], turn]
            # Should the process end here, `/approve` must not mean the run before this line.
            unsure = conversation.dialogue.model_copy(update={"last_run": None})
            self._write(conversation.model_copy(update={"dialogue": unsure}))
            try:
                yield conversation, turn
            finally:
                self._write(conversation)

    def _write(self, conversation: Conversation) -> None:
        draft = self._path.with_suffix(".new")
        draft.write_text(conversation.model_dump_json(), "utf-8")
        draft.replace(self._path)
