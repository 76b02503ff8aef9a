"""What a warrant says. The decision names the record; who issued it, and when, does not."""

from datetime import datetime
from typing import Any, Final, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict

from guards.core.canonical import canonical_bytes, digest
from guards.core.manifest import Artifact
from guards.core.snapshot import Read

STATEMENT_TYPE: Final = "https://in-toto.io/Statement/v1"
PREDICATE_TYPE: Final = "urn:datahub-warrant:record:1"
DOCUMENT_PREFIX: Final = "urn:li:document:"
LEASE_SUFFIX: Final = ".lease.json"
ID_PREFIX: Final = "warrant-"
ID_PATTERN: Final = ID_PREFIX + "[0-9a-f]{32}"


class _Signed(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Record(_Signed):
    kind: str
    """`passport`, `fixtures` or `withdrawal`."""
    request: dict[str, Any]
    """The plan that was judged or, for a withdrawal, the record and the reason."""
    verdict: str = ""
    score: int | None = None
    evidence: str = ""
    """The digest of what `reads` returned, without Warrant's own marks."""
    reads: tuple[Read, ...] = ()
    own_incidents: tuple[str, ...] = ()
    policy: str = ""
    artifacts: tuple[Artifact, ...] = ()
    checks: dict[str, str] = {}
    details: dict[str, Any] = {}
    parent: str | None = None
    """The id of the record before this one."""

    @property
    def digest(self) -> str:
        # Without defaults, a field added in a later release leaves earlier ids as they were.
        return digest(self.model_dump(mode="json", exclude_defaults=True))

    @property
    def id(self) -> str:
        return ID_PREFIX + self.digest[:32]


class Approval(_Signed):
    by: str
    at: AwareDatetime
    digest: str
    """Of the write plan that the person approved."""


class Issued(_Signed):
    """The predicate of the statement."""

    format: Literal[1]
    record: Record
    run: str = ""
    approval: Approval | None = None
    issued_at: AwareDatetime
    expires_at: AwareDatetime | None = None
    signer: str
    """The public key. It shows that the record is whole; only a trusted list says who made it."""

    def statement(self) -> bytes:
        record = self.record
        subjects = [(record.id, record.digest), *((a.path, a.sha256) for a in record.artifacts)]
        return canonical_bytes(
            {
                "_type": STATEMENT_TYPE,
                "subject": [{"name": name, "digest": {"sha256": sha}} for name, sha in subjects],
                "predicateType": PREDICATE_TYPE,
                "predicate": self.model_dump(mode="json", exclude_defaults=True),
            }
        )

    def has_expired(self, now: datetime) -> bool:
        return self.expires_at is not None and now >= self.expires_at


def document_urn(record_id: str) -> str:
    return DOCUMENT_PREFIX + record_id


def withdrawal_urn(record_id: str) -> str:
    """Derived from the record, so that a verifier needs no search, which lags, to find it."""
    return f"{document_urn(record_id)}-withdrawn"


def withdrawal(record_id: str, reason: str, successor: str | None) -> Record:
    request = {"record": record_id, "reason": reason, "superseded_by": successor}
    return Record(kind="withdrawal", request=request, parent=record_id)
