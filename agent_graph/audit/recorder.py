"""Every exchange with the outside passes through a recorder, so that a trace can replace it."""

from collections.abc import Callable
from typing import Any, Final, Protocol, TypeVar

from agent_graph.audit.evidence import EvidenceStore
from guards.core.canonical import canonical_bytes
from guards.core.errors import InputError, UnavailableError, WarrantError

PRECONDITION: Final = "precondition"
ReplyT = TypeVar("ReplyT")
NodeRecord = dict[str, Any]
"""A finished node: its name, its result, and the digest of its exchanges."""


class Exchanges(Protocol):
    def exchange(self, kind: str, request: object, perform: Callable[[], ReplyT]) -> ReplyT:
        """Return what `perform` does, which must be plain JSON, or raise its WarrantError.

        `request` says what is asked. It goes into the trace, so it holds no secret.
        """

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
        self._exchanges.append(canonical_bytes(asked | {"reply": reply}))
        return reply

    def require(self, what: str, check: Callable[[], None]) -> None:
        self.exchange(PRECONDITION, what, check)
        self._exchanges.pop()

    def begin(self, node: str) -> None:
        self._exchanges = []

    def finish(self, node: str, result: dict[str, Any]) -> NodeRecord:
        exchanges = self._evidence.put(b"\n".join(self._exchanges)) if self._exchanges else None
        return {"node": node, "result": result, "exchanges": exchanges}


def recorded_error(failure: dict[str, Any]) -> WarrantError:
    kind = UnavailableError if failure["unavailable"] else InputError
    return kind(failure["message"], code=failure["code"])
