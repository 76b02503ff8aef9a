"""The received events, their history, and their attempts in DBOS's queue.

The queue's tables lie in the ledger's database, so an event and its next attempt are stored in one
transaction: neither can exist without the other.
"""

import logging
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Any, Final, get_args

import structlog
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions
from sqlalchemy import Connection, Executable, bindparam, func, insert, text, update
from sqlalchemy.exc import IntegrityError
from sqlmodel import col, select

from agent_graph.audit.hold_moves import moves_beside
from agent_graph.audit.tables import EventState, ReceivedEvent, Run, Stage
from agent_graph.runtime.engine import Engine
from agent_graph.runtime.records import EVENT_SENDER
from agent_graph.runtime.request import Request
from agent_graph.runtime.standing import as_they_stand, hold_in
from guards.core.errors import InputError
from guards.core.plan import Plan
from guards.core.urns import name_of
from guards.core.words import listed
from guards.jobs.incident.event import Event

APPLICATION: Final = "warrant"
QUEUE: Final = "events"
WORKFLOW: Final = "attempt"
ENDED: Final = ("done", "dead")
# DBOS hands work only to the version that queued it, so this changes only with the arguments.
WORKFLOW_VERSION: Final = "1"
# DBOS's default is pickle, which would let whoever can write to the database run code.
SERIALIZER: Final = DBOSPortableJSONSerializer()
# Built once, so that SQLAlchemy need not find their compiled form anew for each event.
_INSERT_EVENT: Final = insert(ReceivedEvent)
_INSERT_RUN: Final = insert(Run)

log = structlog.wrap_logger(logging.getLogger(__name__))
# DBOS would otherwise print through a handler of its own, past the redaction of secrets.
_dbos_log = logging.getLogger("dbos")
_dbos_log.handlers, _dbos_log.propagate = [logging.NullHandler()], True


class OvertakenError(Exception):
    """Another worker ended the attempt. This one's lock had ended with its connection."""


class EventQueue:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.ledger = engine.ledger
        self.url = self.ledger.engine.url.render_as_string(hide_password=False)
        with self.ledger.lock("ledger"):
            DBOS.migrate(self.url)
        self._client = DBOSClient(
            system_database_engine=self.ledger.engine,
            serializer=SERIALIZER,
            application_name=APPLICATION,
        )

    def accept(self, event_id: str, body_sha256: str, event: Event) -> str:
        """Return the event's run once it is durably stored. A repeat gets the same run."""
        inputs = {"event": event.model_dump(mode="json", exclude_defaults=True)}
        stated = self.engine.stated(Request(plan=Plan(job="incident"), inputs=inputs))
        run = self.engine.new_run(
            _goal(stated["inputs"]["event"]), self.engine.settings, EVENT_SENDER
        )
        run_id: str = run["id"]
        row = {"id": event_id, "body_sha256": body_sha256, "run": run_id, "request": stated}
        try:
            self._store(row, run)
        except IntegrityError:
            if earlier := self.repeat_of(event_id, body_sha256):
                return earlier
            raise
        return run_id

    def repeat_of(self, event_id: str, body_sha256: str) -> str | None:
        """Return the run of the event that came with this id, or raise if its body was another."""
        for earlier in self.ledger.rows(select(ReceivedEvent).where(ReceivedEvent.id == event_id)):
            if earlier.body_sha256 == body_sha256:
                return str(earlier.run)
            message = "this `webhook-id` came before with another body: give each event its own id"
            raise InputError(message, code="event_conflict")
        return None

    def event_of(self, run_id: str) -> ReceivedEvent:
        found = self.ledger.rows(select(ReceivedEvent).where(ReceivedEvent.run == run_id))
        if not found:
            message = f"no event started run `{run_id}`: see `warrant events`"
            raise InputError(message, code="unknown_run")
        event: ReceivedEvent = found[0]
        return event

    def record(self, event: ReceivedEvent, stage: str, detail: str, state: EventState) -> None:
        with self.ledger.engine.begin() as connection:
            self._record(connection, event, stage, detail, state=state)

    def try_again(self, event: ReceivedEvent, detail: str, seconds: float) -> None:
        with self.ledger.engine.begin() as connection:
            following = event.attempt + 1
            self._record(connection, event, "failed", detail, state="retrying", attempt=following)
            self._enqueue(connection, event.run, following, seconds)

    def retry(self, reference: str, by: str) -> str:
        """Give a dead letter all its attempts again, and return its run."""
        run_id = self.ledger.find(reference).id
        with self.ledger.lock(event_lock(run_id)), self.ledger.engine.begin() as connection:
            event = self.event_of(run_id)
            if event.state != "dead":
                message = f"run `{run_id}` is {event.state}: only a dead letter can be retried"
                raise InputError(message, code="not_waiting")
            attempts = dict.fromkeys(("attempt", "first_attempt"), event.attempt + 1)
            self._record(connection, event, "retried", f"by {by}", state="queued", **attempts)
            self._enqueue(connection, run_id, event.attempt + 1)
        return run_id

    def stages(self, run_ids: Sequence[str]) -> Sequence[Stage]:
        found = select(Stage).where(col(Stage.run).in_(run_ids))
        return self.ledger.rows(found.order_by(col(Stage.number)))

    def listing(
        self, limit: int, state: EventState | None = None, run_id: str | None = None
    ) -> dict[str, Any]:
        """The latest events with their history, and how many are in each state, as JSON."""
        wanted = select(ReceivedEvent, Run).join(Run, col(Run.id) == ReceivedEvent.run)
        if run_id:
            wanted = wanted.where(Run.id == self.event_of(self.ledger.find(run_id).id).run)
        elif state:
            wanted = wanted.where(ReceivedEvent.state == state)
        rows = self.ledger.rows(wanted.order_by(col(Run.started).desc()).limit(limit))
        runs = as_they_stand([run for _, run in rows], self.ledger, self.engine.now())
        moves = moves_beside(self.ledger, [run.id for run in runs])
        holds = {run.id: hold_in(moves, run.id) for run in runs}
        events = {
            run.id: event.model_dump(include={"id", "run", "state", "attempt"})
            | run.model_dump(include={"goal", "verdict", "approval"})
            | {"stages": [{"attempt": 1, "at": run.started, "name": "received", "detail": ""}]}
            | {"hold": hold.state if (hold := holds[run.id]) else None}
            | {"waits": event.state == "done" and run.approval == "pending"}
            for event, run in rows
        }
        for stage in self.stages(list(events)):
            events[stage.run]["stages"].append(stage.model_dump(exclude={"number", "run"}))
        by_state = select(ReceivedEvent.state, func.count()).group_by(col(ReceivedEvent.state))
        counts = dict.fromkeys(get_args(EventState), 0) | dict(self.ledger.rows(by_state))
        return {"format": 1, "counts": counts, "events": list(events.values())}

    def _store(self, event: dict[str, Any], run: dict[str, Any]) -> None:
        with self.ledger.engine.connect() as connection:
            if connection.dialect.name == "postgresql":
                connection.execution_options(isolation_level="AUTOCOMMIT")
                # SQLAlchemy fills in no default inside a WITH clause.
                event = event | {"state": "queued", "attempt": 1, "first_attempt": 1}
                values = {f"event_{name}": value for name, value in event.items()}
                values |= {f"run_{name}": value for name, value in run.items()}
                connection.execute(_one_statement(tuple(event), tuple(run)), values)
            else:
                connection.execute(_INSERT_EVENT, event)
                connection.execute(_INSERT_RUN, run)
                self._enqueue(connection, run["id"], 1)
                connection.commit()

    def _record(
        self, connection: Connection, event: ReceivedEvent, stage: str, detail: str, **changes: Any
    ) -> None:
        detail = self.engine.settings.redact(detail).replace("\0", "")
        line = {"run": event.run, "attempt": event.attempt, "detail": detail}
        as_read = update(ReceivedEvent).filter_by(id=event.id, attempt=event.attempt)
        if event.state not in ENDED:
            as_read = as_read.where(col(ReceivedEvent.state).not_in(ENDED))
        if not connection.execute(as_read.values(changes)).rowcount:
            raise OvertakenError
        connection.execute(
            insert(Stage), line | {"name": stage, "at": datetime.now(UTC).isoformat()}
        )
        (log.warning if stage in ("failed", "dead") else log.info)(f"event {stage}", **line)

    def _enqueue(
        self, connection: Connection, run_id: str, attempt: int, seconds: float = 0
    ) -> None:
        options: EnqueueOptions = {
            "workflow_name": WORKFLOW,
            "queue_name": QUEUE,
            "workflow_id": f"{run_id}-{attempt}",
            "app_version": WORKFLOW_VERSION,
        }
        if seconds:
            options["delay_seconds"] = seconds
        self._client.enqueue_in_transaction(connection, options, run_id, attempt)


def event_lock(run_id: str) -> str:
    """Held for as long as a worker is at the event."""
    return f"{run_id}-event"


@cache
def _one_statement(event: tuple[str, ...], run: tuple[str, ...]) -> Executable:
    """Both inserts and the first `_enqueue`, which saves PostgreSQL five round trips of seven."""
    call = text(
        "dbos.enqueue_workflow(:workflow, :queue, ARRAY[to_json(CAST(:run_id AS text)), '1'],"
        " workflow_id => :run_id || '-1', app_version => :version, application_name => :name)"
    ).bindparams(workflow=WORKFLOW, queue=QUEUE, version=WORKFLOW_VERSION, name=APPLICATION)
    return select(call).add_cte(
        _INSERT_EVENT.values({name: bindparam(f"event_{name}") for name in event}).cte(),
        _INSERT_RUN.values({name: bindparam(f"run_{name}") for name in run}).cte(),
    )


def _goal(event: dict[str, Any]) -> str:
    places = (
        ".".join(filter(None, (name_of(each["dataset"]), each.get("column"))))
        for each in event["failures"]
        if each.get("dataset") and each.get("state") != "ignored"
    )
    return f"contain {listed(list(dict.fromkeys(places)), 3) or 'what an event reports'}"[:300]
