"""The checks of `warrant verify`, each from facts that the caller gathered."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime

from guards.core.manifest import Artifact
from guards.core.verdict import Check
from guards.core.words import counted, listed
from guards.records.warrants.envelope import key_id
from guards.records.warrants.record import Issued, Record


def check_trust(issued: Issued, trusted: Collection[str]) -> Check:
    signer = key_id(issued.signer)[:16]
    if issued.signer in trusted:
        return Check("trust", "pass", f"signed by the trusted key {signer}")
    return Check("trust", "fail", f"key {signer} is not trusted: add it to WARRANT_TRUSTED_KEYS")


def check_files(artifacts: Sequence[Artifact], hashes: Mapping[str, str | None] | None) -> Check:
    if hashes is None:
        return Check("files", "not_run", "give their folder with --out")
    if changed := [file.path for file in artifacts if hashes.get(file.path) != file.sha256]:
        return Check("files", "fail", f"changed or missing: {listed(changed)}")
    return Check("files", "pass", f"{counted(len(artifacts), 'file')} unchanged")


def check_expiry(issued: Issued, now: datetime) -> Check:
    if issued.expires_at is None:
        return Check("expiry", "pass", "it does not expire")
    until = f"{issued.expires_at:%Y-%m-%d %H:%M} UTC"
    if issued.has_expired(now):
        return Check("expiry", "fail", f"it expired at {until}")
    return Check("expiry", "pass", f"valid until {until}")


def check_withdrawal(withdrawal: Record | None, searched: str) -> list[Check]:
    """A withdrawal counts whoever signed it, since it can only take validity away."""
    request = withdrawal.request if withdrawal else {}
    successor, reason = request.get("superseded_by"), request.get("reason")
    revocation = Check("revocation", "pass", f"none {searched}")
    supersession = Check("supersession", "pass", f"none {searched}")
    if successor:
        supersession = Check("supersession", "fail", f"superseded by {successor}: {reason}")
    elif withdrawal:
        revocation = Check("revocation", "fail", f"revoked: {reason}")
    return [revocation, supersession]


def check_evidence(record: Record, evidence_now: str) -> Check:
    if evidence_now == record.evidence:
        return Check("evidence", "pass", "the catalog still says the same")
    return Check("evidence", "stale", "the catalog has changed since: run the goal again")


def check_chain(
    issued: Issued, ancestors: Mapping[str, Issued | None], trusted: Collection[str]
) -> Check:
    """`ancestors` holds each parent in turn, with None for one that is missing or damaged."""
    for record_id, ancestor in ancestors.items():
        if ancestor is None:
            return Check("chain", "fail", f"the earlier record {record_id} is missing or damaged")
        if ancestor.signer not in trusted:
            return Check("chain", "fail", f"the earlier record {record_id} has an untrusted signer")
    if issued.record.parent is None:
        return Check("chain", "pass", "it is the first record")
    return Check("chain", "pass", f"{counted(len(ancestors), 'earlier record')} intact")
