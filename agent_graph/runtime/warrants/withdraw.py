"""Revoking or superseding a warrant. The signed notice is its own audit record."""

from agent_graph.adapters.atomic import write_whole
from agent_graph.datahub.write_kinds import Writing
from agent_graph.datahub.writer import apply_writes
from agent_graph.runtime.context import Context
from agent_graph.runtime.warrants.signing import kept_path, sign
from agent_graph.runtime.warrants.verify import has_catalog, open_warrant
from agent_graph.views.report import Report, ReportedWrite
from guards.core.canonical import digest
from guards.core.errors import InputError
from guards.records.warrants.envelope import InvalidWarrantError, unseal
from guards.records.warrants.record import Approval, Record, withdrawal
from guards.records.writeback.plan import withdrawal_write


def withdraw(reference: str, reason: str, superseded_by: str | None, context: Context) -> Report:
    record = _record(reference, context)
    successor = _record(superseded_by, context).id if superseded_by else None
    if not reason.strip() or successor == record.id:
        raise InputError("give a reason and, to supersede, a different warrant")
    path = kept_path(context.settings.home, f"{record.id}-withdrawn")
    if not path.exists():  # The first notice stands, so that a retry writes the same one.
        notice = withdrawal(record.id, context.settings.redact(reason.strip()), successor)
        now = context.now()
        approval = Approval(
            by=context.settings.user, at=now, digest=digest(withdrawal_write(notice))
        )
        write_whole(path, sign(context, notice, run="", at=now, approval=approval))
    envelope = path.read_text(encoding="utf-8")
    write = withdrawal_write(unseal(envelope).record)
    verdict = "superseded" if successor else "revoked"
    if not has_catalog(context):
        message = "It is withdrawn on this machine only: repeat with a catalog to tell the others."
        return Report(outcome="pass", verdict=verdict, message=message, warrant=str(path))
    [result] = apply_writes([write], Writing(context.gms, context.tools, envelope), context.wait)
    holds = result.holds
    message = f"{record.id} is withdrawn" + ("." if holds else " here, but not in the catalog.")
    return Report(
        outcome="pass" if holds else "error",
        verdict=verdict,
        message=message,
        error=None if holds else {"code": "writes_incomplete", "message": result.detail},
        warrant=str(path),
        writes=(ReportedWrite.of(write, result),),
    )


def _record(reference: str, context: Context) -> Record:
    try:
        return open_warrant(reference, context).record
    except InvalidWarrantError as error:
        raise InputError(f"`{reference}` {error}: give the warrant as it was issued") from None
