"""Issuing a warrant. The key and the signature are recorded inputs, so a replay never signs."""

from base64 import b64decode, b64encode
from datetime import datetime, timedelta
from pathlib import Path
from typing import Final

from agent_graph.adapters.atomic import write_whole
from agent_graph.runtime.context import Context
from agent_graph.runtime.warrants.keys import signing_key
from guards.core.canonical import sha256
from guards.records.warrants.envelope import (
    InvalidWarrantError,
    bytes_to_sign,
    key_text,
    seal,
    unseal,
)
from guards.records.warrants.record import Approval, Issued, Record

WARRANT_NAME: Final = "warrant.json"


def sign(
    context: Context,
    record: Record,
    *,
    run: str,
    at: datetime,
    valid_hours: int | None = None,
    approval: Approval | None = None,
) -> str:
    """Return the envelope. Ed25519 is deterministic, so signing again gives the same bytes."""
    exchange, home = context.exchanges.exchange, context.settings.home
    issued = Issued(
        format=1,
        record=record,
        run=run,
        approval=approval,
        issued_at=at,
        expires_at=at + timedelta(hours=valid_hours) if valid_hours else None,
        signer=exchange("key", "public", lambda: key_text(signing_key(home).public_key())),
    )
    statement = issued.statement()
    signature = exchange(
        "signature",
        sha256(statement),
        lambda: b64encode(signing_key(home).sign(bytes_to_sign(statement))).decode(),
    )
    return seal(issued, b64decode(signature))


def keep(context: Context, envelope: str, run: str, out: str | None = None) -> str:
    """Save a run's warrant in the home, and beside its files. Return `out` or `home`."""

    def save() -> str:
        write_whole(kept_path(context.settings.home, run), envelope)
        beside = context.workdir / (out or "") / WARRANT_NAME
        if out is None or not _may_replace(beside):
            return "home"
        write_whole(beside, envelope)
        return "out"

    return context.exchanges.exchange("keep", sha256(envelope.encode()), save)


def keep_notice(context: Context, envelope: str, record_id: str) -> str:
    """Save the notice that withdraws a record, and return the one that stands: the first."""

    def save() -> str:
        path = notice_path(context.settings.home, record_id)
        if not path.exists():
            write_whole(path, envelope)
        return path.read_text(encoding="utf-8")

    return context.exchanges.exchange("keep", sha256(envelope.encode()), save)


def notice_path(home: Path, record_id: str) -> Path:
    return kept_path(home, f"{record_id}-withdrawn")


def warrant_path(place: str, out: Path, home: Path, run: str) -> Path:
    """Where a person finds the warrant that `keep` saved in `place`."""
    return out / WARRANT_NAME if place == "out" else kept_path(home, run)


def kept_path(home: Path, name: str) -> Path:
    return home / "warrants" / f"{name}.json"


def _may_replace(path: Path) -> bool:
    try:
        unseal(path.read_text(encoding="utf-8"))
    except FileNotFoundError:
        return True
    except (InvalidWarrantError, OSError, UnicodeDecodeError):
        return False
    return True
