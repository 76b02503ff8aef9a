"""A warrant as a DataHub document: words for a person, then the envelope for a verifier."""

import re
from collections.abc import Sequence

from guards.core.markdown import as_code, in_markdown
from guards.records.warrants.envelope import InvalidWarrantError, unseal
from guards.records.warrants.record import Issued, document_urn

_ENVELOPE = re.compile(r'^(\{"payload":.*\})\s*$', re.MULTILINE)


def document_text(summary: Sequence[str], issued: Issued, envelope: str) -> str:
    lines = [in_markdown(line) for line in summary]
    if git := issued.record.details.get("git"):
        receipt = ", ".join(f"{key} {as_code(value)}" for key, value in sorted(git.items()))
        lines.append(f"Delivered to Git: {receipt}.")
    if approval := issued.approval:
        lines.append(f"Approved by {in_markdown(approval.by)} at {approval.at:%Y-%m-%d %H:%M} UTC.")
    if issued.expires_at:
        lines.append(f"Valid until {issued.expires_at:%Y-%m-%d %H:%M} UTC.")
    if issued.record.kind != "withdrawal":
        command = f"warrant verify {document_urn(issued.record.id)}"
        lines.append(f"Check it with {as_code(command)}.")
    return "\n\n".join([*lines, f"```json\n{envelope}```\n"])


def envelope_in(text: str) -> str:
    found = _ENVELOPE.findall(text)
    return f"{found[-1]}\n" if found else ""


def record_in(text: str, record_id: str) -> Issued | None:
    """Return the document's record if it is intact and is the one that its URN names."""
    try:
        issued = unseal(envelope_in(text))
    except InvalidWarrantError:
        return None
    return issued if issued.record.id == record_id else None
