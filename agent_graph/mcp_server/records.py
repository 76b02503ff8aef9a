"""Tools on signed records."""

import re
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Annotated, Final, Literal

from pydantic import Field

from agent_graph.mcp_server.decision import approval_of
from agent_graph.mcp_server.shapes import PAGE_ITEMS, Name, RunId, Shape
from agent_graph.runtime.context import Context
from agent_graph.runtime.service import Warrant
from agent_graph.runtime.warrants.signing import kept_path
from agent_graph.runtime.warrants.verify import open_warrant
from agent_graph.views.phrases import describe_plan
from agent_graph.views.report import Report
from guards.core.errors import InputError
from guards.core.verdict import Check
from guards.jobs.explain.standing import RecordState, record_state
from guards.records.warrants.record import ID_PATTERN, document_urn

_OF_THE_CHAIN: Final = ("signature", "trust", "chain")

Reference = Annotated[
    Name, Field(description="A warrant's file or folder, a record's id, or its document's URN.")
]


class Signed(Shape):
    id: str
    kind: str
    about: str | None
    verdict: str | None
    """What was decided. A record in force may well say `blocked`."""
    state: RecordState
    run: str | None
    issued_at: datetime
    expires_at: datetime | None
    approved_by: str | None
    parent: str | None


class ToVerify(Shape):
    warrant: Reference
    folder: Name | None = None
    """Where its files are, if they were moved."""


class Verified(Shape):
    verdict: Literal["valid", "invalid", "unconfirmed"]
    """`unconfirmed`: no check failed, but not every one could be run."""
    message: str
    record: Signed | None
    checks: Sequence[Check]


def verify_warrant(warrant: Warrant, asked: ToVerify) -> Verified:
    """Does a warrant, or a signed bundle, still hold?

    Checks its signature, signer, files, expiry and withdrawal, and its evidence in the catalog.
    """
    with warrant.reading() as context:
        report = _verified(warrant, asked.warrant, asked.folder)
        record = _signed(report, context)
    verdict = _verdict(report.checks)
    unchecked = "; ".join(f"{c.name} ({c.detail})" for c in report.checks if c.state == "not_run")
    message = f"Not checked: {unchecked}." if verdict == "unconfirmed" else report.message
    return Verified(verdict=verdict, message=message, record=record, checks=report.checks)


class Newest(Shape):
    warrant: Reference


class Chain(Shape):
    verdict: Literal["valid", "invalid", "unconfirmed"]
    """Of the links alone. An earlier record that has expired or is stale does not break them."""
    checks: Sequence[Check]
    records: list[Signed]
    """Newest first. If the last has a `parent`, the list stops short of the first record."""


def verify_chain(warrant: Warrant, asked: Newest) -> Chain:
    """Is a record, and every record before it, intact and signed by a trusted key?"""
    with warrant.reading() as context:
        report = _verified(warrant, asked.warrant)
        checks = [check for check in report.checks if check.name in _OF_THE_CHAIN]
        if report.details and not any(check.name == "chain" for check in checks):
            raise InputError("a lease stands in no chain: call `check_lease`")
        records: list[Signed] = []
        record = _signed(report, context)
        while record:
            records.append(record)
            is_listed = record.parent and len(records) < PAGE_ITEMS
            record = _parent(warrant, record, context) if is_listed else None
    return Chain(verdict=_verdict(checks), checks=checks, records=records)


class RecordOrRun(Shape):
    warrant: Reference | None = None
    run: RunId | None = None


class State(Shape):
    state: RecordState | Literal["awaiting_approval", "rejected", "no_record"]
    """Only `in_force` may be relied on."""
    message: str
    record: Signed | None = None


def get_record_state(warrant: Warrant, asked: RecordOrRun) -> State:
    """Where a record stands now: awaiting approval, in force, expired, revoked, stale and so on.

    Give either `warrant` or `run`. With `run`, it tells whether a person has approved it yet.
    """
    if asked.warrant and not asked.run:
        reference = asked.warrant
    elif asked.run and not asked.warrant:
        run = warrant.show(asked.run)
        # Not the copy beside the run's files, which a later run may have replaced.
        kept = kept_path(warrant.settings.home, run.run or "")
        if not kept.exists():
            return _unsigned(run)
        reference = str(kept)
    else:
        raise InputError("give either `warrant` or `run`")
    verified = verify_warrant(warrant, ToVerify(warrant=reference))
    state = record_state(verified.checks)
    return State(state=state, message=verified.message, record=verified.record)


def _unsigned(run: Report) -> State:
    if run.warrant:
        raise InputError(f"run `{run.run}` signed files of its own: give one as `warrant`")
    if run.approval and run.approval.state in ("pending", "rejected"):
        is_pending = run.approval.state == "pending"
        message = approval_of(run) or ""
        return State(state="awaiting_approval" if is_pending else "rejected", message=message)
    ended = run.verdict or run.outcome
    return State(state="no_record", message=f"Run {run.run} ended as {ended}, and signed nothing.")


def _verified(warrant: Warrant, reference: str, folder: str | None = None) -> Report:
    if re.fullmatch(ID_PATTERN, reference):
        reference = document_urn(reference)
    return warrant.verify(reference, Path(folder) if folder else None)


def _parent(warrant: Warrant, record: Signed, context: Context) -> Signed | None:
    try:
        return _signed(_verified(warrant, record.parent or ""), context)
    except InputError:  # It is missing or out of reach, as the chain's check says.
        return None


def _signed(report: Report, context: Context) -> Signed | None:
    """None for a manifest, and for a warrant that is not intact."""
    if not report.details:
        return None
    issued = open_warrant(report.details["file"], context)
    return Signed(
        id=issued.record.id,
        kind=issued.record.kind,
        about=describe_plan(report.plan) or None,
        verdict=issued.record.verdict or None,
        state=record_state(report.checks),
        run=issued.run or None,
        issued_at=issued.issued_at,
        expires_at=issued.expires_at,
        approved_by=issued.approval.by if issued.approval else None,
        parent=issued.record.parent,
    )


def _verdict(checks: Sequence[Check]) -> Literal["valid", "invalid", "unconfirmed"]:
    state = record_state(checks)
    if state == "in_force":
        return "valid"
    return "unconfirmed" if state == "unconfirmed" else "invalid"
