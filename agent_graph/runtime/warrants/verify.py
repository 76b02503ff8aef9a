"""`warrant verify`: gathers the facts, and lets the guards say whether a warrant holds."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Final

from agent_graph.adapters.inputs import read_text
from agent_graph.adapters.lease_files import leased_sha256
from agent_graph.adapters.output import file_hashes, read_manifest
from agent_graph.datahub.reader import read_again
from agent_graph.datahub.records import read_document, read_record
from agent_graph.runtime.context import Context
from agent_graph.runtime.warrants.keys import trusted_keys
from agent_graph.runtime.warrants.signing import WARRANT_NAME, notice_path
from agent_graph.views.report import Report
from guards.core.errors import InputError, UnavailableError
from guards.core.manifest import MANIFEST_NAME
from guards.core.verdict import Check
from guards.records.warrants import checks
from guards.records.warrants.document import envelope_in
from guards.records.warrants.envelope import InvalidWarrantError, unseal
from guards.records.warrants.readable import open_readable
from guards.records.warrants.record import (
    DOCUMENT_PREFIX,
    LEASE_SUFFIX,
    Issued,
    Record,
    document_urn,
    withdrawal_urn,
)
from guards.records.writeback.annotations import without_annotation
from guards.records.writeback.evidence import evidence_digest, not_evidence

MAX_WARRANT_BYTES: Final = 16 * 2**20
_MAX_CHAIN: Final = 1000


def verify(
    reference: str, folder: Path | None, context: Context, folder_of: Callable[[str], Path | None]
) -> Report:
    """`folder_of` says where a run of this machine put its files."""
    path = Path(reference)
    if path.is_dir():
        path /= WARRANT_NAME if (path / WARRANT_NAME).exists() else MANIFEST_NAME
        reference = str(path)
    if manifest := read_manifest(path):
        files = checks.check_files(manifest.files, file_hashes(path.parent, manifest.files))
        unsigned = Check("signature", "not_run", "a manifest has none: verify the run's warrant")
        return _report([files, unsigned], None, reference)
    try:
        issued = open_warrant(reference, context)
    except InvalidWarrantError as error:
        return _report([Check("signature", "fail", f"the warrant {error}")], None, reference)
    record, trusted = issued.record, trusted_keys(context.settings)
    found = [Check("signature", "pass", "Ed25519"), checks.check_trust(issued, trusted)]
    is_lease = reference.endswith(LEASE_SUFFIX)
    if is_lease:
        names = [artifact.path for artifact in record.artifacts]
        covered = leased_sha256(Path(reference.removesuffix(LEASE_SUFFIX)))
        found.append(checks.check_files(record.artifacts, dict.fromkeys(names, covered)))
    elif record.artifacts:
        folder = folder or _folder(reference, folder_of(issued.run))
        hashes = file_hashes(folder, record.artifacts) if folder else None
        found.append(checks.check_files(record.artifacts, hashes))
    found += [checks.check_expiry(issued, context.now()), *withdrawal_checks(record, context)]
    if is_lease:
        found.append(Check("evidence", "not_run", "compare it with `warrant lease verify`"))
    elif has_catalog(context):
        if record.reads:  # A bundle or a withdrawal rests on other records alone.
            found.append(_evidence(record, context))
        found.append(checks.check_chain(issued, dict(_ancestors(record, context)), trusted))
    else:
        found += (Check(name, "not_run", "it needs a catalog") for name in ("evidence", "chain"))
    return _report(found, issued, reference)


def has_catalog(context: Context) -> bool:
    return bool(context.settings.catalog or context.settings.gms_url)


def open_warrant(reference: str, context: Context) -> Issued:
    """Read a file or a document. Raises InvalidWarrantError for one that is not intact."""
    if not reference.startswith(DOCUMENT_PREFIX):
        try:
            opened = open_readable if reference.endswith(LEASE_SUFFIX) else unseal
            return opened(read_text(Path(reference), MAX_WARRANT_BYTES))
        except InputError as error:
            if isinstance(error.__context__, UnicodeDecodeError):
                raise InvalidWarrantError("is damaged, or is not a warrant") from None
            raise
    text = read_document(context.gms, reference)
    if text is None:
        raise InputError(f"the catalog has no document `{reference}`: was the run approved?")
    issued = unseal(envelope_in(text))
    if document_urn(issued.record.id) != reference:
        raise InvalidWarrantError("is another record than the one that its URN names")
    return issued


def record_id_of(reference: str, context: Context) -> str:
    def record_id() -> str:
        try:
            return open_warrant(reference, context).record.id
        except InvalidWarrantError as error:
            raise InputError(f"`{reference}` {error}: give the warrant as it was issued") from None

    # Reading a document is an exchange already.
    is_document = reference.startswith(DOCUMENT_PREFIX)
    return record_id() if is_document else context.exchanges.exchange("file", reference, record_id)


def _folder(reference: str, of_its_run: Path | None) -> Path | None:
    if reference.startswith(DOCUMENT_PREFIX):
        return of_its_run
    beside = Path(reference).parent
    return beside if (beside / MANIFEST_NAME).exists() else of_its_run or beside


def withdrawal_checks(record: Record, context: Context) -> list[Check]:
    kept = notice_path(context.settings.home, record.id)
    envelope = read_text(kept) if kept.exists() else None
    if envelope is None and has_catalog(context):
        text = read_document(context.gms, withdrawal_urn(record.id))
        envelope = None if text is None else envelope_in(text)
    try:
        withdrawal = None if envelope is None else unseal(envelope).record
    except InvalidWarrantError:
        withdrawal = Record(kind="withdrawal", request={"reason": "the notice is damaged"})
    where = "here or in the catalog" if has_catalog(context) else "on this machine"
    return checks.check_withdrawal(withdrawal, where)


def _evidence(record: Record, context: Context) -> Check:
    snapshot = without_annotation(read_again(context.gms, record.reads), record.details)
    now = evidence_digest(snapshot, record.own_incidents)
    if now != record.evidence:  # Only an earlier release counted other holds as evidence.
        now = evidence_digest(snapshot, not_evidence(record.kind, record.own_incidents, snapshot))
    if any(not receipt.complete for receipt in snapshot.receipts):
        raise UnavailableError(f"the evidence could not be read ({snapshot.gaps[0].message})")
    return checks.check_evidence(record, now)


def _ancestors(record: Record, context: Context) -> Iterator[tuple[str, Issued | None]]:
    parent = record.parent
    for _ in range(_MAX_CHAIN):
        if parent is None:
            return
        issued = read_record(context.gms, parent)
        yield parent, issued
        parent = issued.record.parent if issued else None


def _report(found: Sequence[Check], issued: Issued | None, reference: str) -> Report:
    broken = [check for check in found if check.state in ("fail", "stale")]
    message = "It holds, as far as it was checked."
    if broken:
        message = f"It does not hold: {broken[0].detail}."
    elif issued and issued.approval:
        by, at = issued.approval.by, issued.approval.at
        message = f"It holds. {by} approved it at {at:%Y-%m-%d %H:%M} UTC."
    return Report(
        outcome="block" if broken else "pass",
        verdict="invalid" if broken else "valid",
        message=message,
        plan=issued.record.request if issued and "job" in issued.record.request else None,
        sources=(document_urn(issued.record.id),) if issued else (),
        details={"record": issued.record.id, "file": reference} if issued else {},
        checks=tuple(found),
    )
