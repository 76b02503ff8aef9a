"""Every exchange with the outside passes through a recorder, so that a trace can replace it."""

from collections.abc import Callable, Iterator
from typing import Any, Final, Protocol, TypeVar

from agent_graph.audit.evidence import EvidenceStore
from guards.core.canonical import canonical_bytes
from guards.core.errors import InputError, UnavailableError, WarrantError

PRECONDITION: Final = "precondition"
_MOST_INLINE_BYTES: Final = 8192
"""A larger exchange is stored on its own, so that runs which got the same reply share it."""
ReplyT = TypeVar("ReplyT")
NodeRecord = dict[str, Any]
"""A finished node: its name, its result, and the digest of its exchanges."""


class Exchanges(Protocol):
    def exchange(self, kind: str, request: object, perform: Callable[[], ReplyT]) -> ReplyT:
        """Return what `perform` does, which must be plain JSON, or raise its WarrantError.

        `request` says what is asked. It goes into the trace, so it holds no secret.
        """

    def optional_exchange(self, kind: str, request: object, perform: Callable[[], Any]) -> Any:
        """For a source that may not be set up. A reply of None is not recorded."""

    def require(self, what: str, check: Callable[[], None]) -> None:
        """Raise the WarrantError of a check on the outside. Only a failure is recorded."""

    def begin(self, node: str) -> None: ...

    def finish(self, node: str, result: dict[str, Any]) -> NodeRecord: ...


class Recorder:
    def __init__(self, evidence: EvidenceStore, redact: Callable[[str], str]) -> None:
        self._evidence = evidence
        self._redact = redact
        # Encoded at once, so that a caller who changes a reply cannot change the record.
        self._exchanges: list[bytes] = []

    def exchange(self, kind: str, request: object, perform: Callable[[], ReplyT]) -> ReplyT:
        asked = {"kind": kind, "request": request}
        try:
            reply = perform()
        except WarrantError as error:
            failure = {
                "code": error.code,
                "message": self._redact(str(error)),
                "unavailable": isinstance(error, UnavailableError),
            }
            self._exchanges.append(canonical_bytes(asked | {"error": failure}))
            raise recorded_error(failure) from None
        line = canonical_bytes(asked | {"reply": reply})
        is_large = len(line) > _MOST_INLINE_BYTES
        self._exchanges.append(self._evidence.put(line).encode() if is_large else line)
        return reply

    def optional_exchange(self, kind: str, request: object, perform: Callable[[], Any]) -> Any:
        reply = self.exchange(kind, request, perform)
        if reply is None:
            self._exchanges.pop()
        return reply

    def require(self, what: str, check: Callable[[], None]) -> None:
        self.optional_exchange(PRECONDITION, what, check)

    def begin(self, node: str) -> None:
        self._exchanges = []

    def finish(self, node: str, result: dict[str, Any]) -> NodeRecord:
        exchanges = self._evidence.put(b"\n".join(self._exchanges)) if self._exchanges else None
        return {"node": node, "result": result, "exchanges": exchanges}


def exchanges_in(node: NodeRecord, evidence: EvidenceStore) -> Iterator[bytes]:
    """Each line of a node's record is an exchange, or the digest of one."""
    for line in evidence.get(node["exchanges"]).splitlines() if node["exchanges"] else ():
        yield line if line.startswith(b"{") else evidence.get(line.decode())


def recorded_error(failure: dict[str, Any]) -> WarrantError:
    kind = UnavailableError if failure["unavailable"] else InputError
    return kind(failure["message"], code=failure["code"])
