"""Requests that are sent before their turn, so that independent reads wait together.

The code that reads stays sequential, and each exchange is recorded when its turn comes. So a trace
has one order whatever the network does, and a wrong guess costs only a spare request.
"""

from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, Final, Generic, TypeVar

from agent_graph.audit.evidence import EvidenceStore
from agent_graph.audit.recorder import Exchanges, Recorder
from guards.core.canonical import canonical_bytes
from guards.core.errors import UnavailableError

ClientT = TypeVar("ClientT")
Begin = Callable[[Callable[[], Any]], Future[Any]]
"""Starts a call on another thread."""
_MOST_WAITING: Final = 24


class Lookahead(Generic[ClientT]):
    """It serves one reading of the catalog, so that no reply is older than that reading."""

    def __init__(
        self,
        make: Callable[[Exchanges, Any], ClientT],
        exchanges: Exchanges,
        send: Callable[..., Any],
        begin: Begin | None,
    ) -> None:
        """`make` gives a client for some exchanges and a way to send."""
        self._send, self._begin = send, begin
        self._sent: dict[bytes, Future[Any]] = {}
        self.client = make(exchanges, self._send_in_turn)
        self._rehearser = make(Recorder(EvidenceStore(), str), self._send_early)

    def expect(self, read: Callable[[ClientT], object]) -> None:
        """Rehearse a read that `client` will make. Each request is sent, and then seems to fail."""
        if self._begin:
            with suppress(UnavailableError):
                read(self._rehearser)

    def _send_in_turn(self, *question: Any, **options: Any) -> Any:
        sent = self._sent.pop(canonical_bytes(question), None) if self._sent else None
        return sent.result() if sent else self._send(*question, **options)

    def _send_early(self, *question: Any) -> Any:
        key = canonical_bytes(question)
        if self._begin and key not in self._sent and len(self._sent) < _MOST_WAITING:
            self._sent[key] = self._begin(lambda: self._send(*question))
        raise UnavailableError("the reply has not come yet")
