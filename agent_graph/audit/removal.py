"""Taking runs out of the ledger, and the evidence that no run needs any more."""

from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime

from sqlalchemy import delete, exists, func
from sqlmodel import col, select

from agent_graph.audit.ledger import Ledger
from agent_graph.audit.tables import EvidenceUse, ReceivedEvent, Run, Stage, StoredEvidence


def runs_before(ledger: Ledger, moment: datetime) -> Sequence[Run]:
    before = moment.astimezone(UTC).isoformat(timespec="microseconds")
    return ledger.rows(select(Run).where(Run.started < before).order_by(col(Run.started)))


def run_ids(ledger: Ledger) -> Sequence[str]:
    return ledger.rows(select(Run.id))


def has_open_event(ledger: Ledger, run_id: str) -> bool:
    states = ledger.rows(select(ReceivedEvent.state).where(ReceivedEvent.run == run_id))
    return any(state != "done" for state in states)


def unused_evidence(ledger: Ledger, going: Collection[str], held: set[str]) -> dict[str, int]:
    """Return the size of each piece that is needed neither by a run that stays nor in `held`."""
    # Read first, so that what a run stores meanwhile is not taken for unused.
    sizes = ledger.rows(select(StoredEvidence.digest, func.length(StoredEvidence.content)))
    uses = [
        *ledger.rows(select(EvidenceUse.run, EvidenceUse.digest)),
        *ledger.rows(select(Run.id, Run.report)),
    ]
    gone = set(going)
    needed = held.union(digest for run, digest in uses if run not in gone)
    return {digest: size for digest, size in sizes if digest not in needed}


def remove_run(ledger: Ledger, run_id: str) -> None:
    """Its moves stay, since the state of a hold follows from those of every run."""
    with ledger.engine.begin() as connection:
        for table in (EvidenceUse, Stage, ReceivedEvent):
            connection.execute(delete(table).where(col(table.run) == run_id))
        connection.execute(delete(Run).where(col(Run.id) == run_id))


def remove_evidence(ledger: Ledger, digests: Iterable[str]) -> None:
    """A run may have stored the same again by now, and then it stays."""
    is_used = exists().where(col(EvidenceUse.digest) == StoredEvidence.digest)
    with ledger.engine.begin() as connection:
        for digest in digests:
            is_it = col(StoredEvidence.digest) == digest
            connection.execute(delete(StoredEvidence).where(is_it, ~is_used))
