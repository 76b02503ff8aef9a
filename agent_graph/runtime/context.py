"""What a node may use to reach the outside. It is made for each run and never checkpointed."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import orjson

from agent_graph.adapters.embeddings import similarities
from agent_graph.adapters.inputs import read_text
from agent_graph.audit.evidence import EvidenceStore
from agent_graph.audit.ledger import Ledger
from agent_graph.audit.recorder import Exchanges
from agent_graph.config.settings import Settings
from agent_graph.datahub.connection import Connection
from agent_graph.datahub.gms import Gms
from agent_graph.datahub.lookahead import Begin
from agent_graph.datahub.tools import Tools
from agent_graph.planner.meaning import Meaning
from guards.core.canonical import canonical_bytes, digest


@dataclass(frozen=True)
class Context:
    """A replay has default settings and no connection, so read both only inside an exchange."""

    settings: Settings
    connection: Connection
    exchanges: Exchanges
    evidence: EvidenceStore
    workdir: Path
    """The folder that the request's relative paths start from."""
    staging: Path
    """Where the run builds and proves its files, before any reaches the user's folder."""
    progress: Callable[[str], None]
    ledger: Ledger | None = None
    """None in a replay."""
    replies: dict[bytes, Any] = field(default_factory=dict)
    shares_reads: bool = False

    @property
    def tools(self) -> Tools:
        return Tools(self.exchanges, self._shared(self.connection.call_tool), self._begin)

    @property
    def gms(self) -> Gms:
        return Gms(self.exchanges, self._shared(self.connection.send), self._begin)

    @property
    def meaning(self) -> Meaning:
        def recorded(phrase: str, texts: list[str]) -> list[float] | None:
            compare = partial(similarities, self.settings.embeddings, phrase, texts, self.progress)
            return self.exchanges.exchange("meaning", [phrase, digest(texts)], compare)

        return Meaning(recorded)

    def sharing_reads(self) -> "Context":
        """Ask the catalog each question once. Only for reading."""
        return replace(self, shares_reads=True)

    @property
    def _begin(self) -> Begin | None:
        """Sending early pays only over a network, and a replay has none."""
        is_remote = self.settings.gms_url and not self.settings.catalog
        return self.connection.begin if is_remote else None

    def _shared(self, ask: Callable[..., Any]) -> Callable[..., Any]:
        def ask_once(*question: Any) -> Any:
            if (key := canonical_bytes(question)) not in self.replies:
                self.replies[key] = canonical_bytes(ask(*question))
            return orjson.loads(self.replies[key])

        return ask_once if self.shares_reads else ask

    def now(self) -> datetime:
        def read_clock() -> str:
            return (self.settings.now or datetime.now(UTC)).isoformat(timespec="seconds")

        return datetime.fromisoformat(self.exchanges.exchange("clock", "now", read_clock))

    def clock_is_set(self) -> bool:
        return self.exchanges.exchange("clock", "is set", lambda: self.settings.now is not None)

    def wait(self, seconds: float) -> None:
        self.exchanges.exchange("clock", f"wait {seconds} s", lambda: time.sleep(seconds))

    def read_text(self, path: str) -> str:
        """Read one of the user's files into the trace. Never use it for production rows."""
        return self.exchanges.exchange("file", path, lambda: read_text(self.workdir / path))

    def ask(self, question: dict[str, Any]) -> Any:
        """Pause until a person answers. The node runs again from its start, so it does no more."""
        from langgraph.types import interrupt  # A front that only reads has no graph.

        return self.exchanges.exchange("person", question, lambda: interrupt(question))
