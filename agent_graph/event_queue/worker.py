"""A worker: takes attempts from DBOS's queue, and puts back those whose worker died."""

import os
import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Final

from dbos import DBOS

from agent_graph.event_queue import queue as names
from agent_graph.event_queue.attempt import BACK_OFF_SECONDS, attempt
from agent_graph.event_queue.queue import EventQueue, event_lock, log

AT_ONCE: Final = 4
"""Attempts that one worker runs at a time. They mostly wait for DataHub."""
_POLL_SECONDS: Final = 0.1
_WATCH_SECONDS: Final = 2
_GRACE_SECONDS: Final = 30


@contextmanager
def working(queue: EventQueue, back_off: Sequence[float] = BACK_OFF_SECONDS) -> Iterator[None]:
    """Work in the background. DBOS allows one worker in a process."""
    name = f"{socket.gethostname()}:{os.getpid()}"

    @DBOS.workflow(name=names.WORKFLOW)
    def workflow(run_id: str, number: int) -> None:
        step(run_id, number)

    # An attempt raises only if the database is away, and it may be for hours.
    @DBOS.step(retries_allowed=True, interval_seconds=5, backoff_rate=1, max_attempts=2**20)
    def step(run_id: str, number: int) -> None:
        attempt(queue, run_id, number, name, back_off)

    DBOS(
        config={
            "name": names.APPLICATION,
            "system_database_url": queue.url,
            "application_version": names.WORKFLOW_VERSION,
            "executor_id": name,
            "serializer": names.SERIALIZER,
            "log_level": "WARNING",
        }
    )
    stopping = threading.Event()
    watcher = threading.Thread(target=_watch, args=(queue, stopping), daemon=True)
    try:
        DBOS.launch()
        DBOS.register_queue(
            names.QUEUE, worker_concurrency=AT_ONCE, polling_interval_sec=_POLL_SECONDS
        )
        watcher.start()
        log.info("worker started", worker=name, database=queue.ledger.database.place)
        yield
    finally:
        stopping.set()
        deadline = threading.Timer(_GRACE_SECONDS, _abandon)
        deadline.daemon = True
        deadline.start()
        DBOS.destroy(destroy_registry=True, workflow_completion_timeout_sec=2 * _GRACE_SECONDS)
        deadline.cancel()


def _abandon() -> None:
    """Python would wait for the attempts' threads, and those for a database that is away."""
    log.warning("worker stopped before its attempts ended: the next one continues them")
    os._exit(1)


def _watch(queue: EventQueue, stopping: threading.Event) -> None:
    """An attempt that is under way, and whose lock nobody held twice in a row, lost its worker."""
    suspects: set[str] = set()
    while not stopping.wait(_WATCH_SECONDS):
        try:
            unheld = set(_unheld(queue))
            for workflow in unheld & suspects:
                log.warning("attempt lost its worker", run=workflow.partition("-")[0])
                DBOS.resume_workflow(workflow, queue_name=names.QUEUE)
            suspects = unheld - suspects
        except Exception as error:  # The watcher must outlive an outage of the database.
            log.warning("cannot look for lost attempts", cause=type(error).__name__)


def _unheld(queue: EventQueue) -> Iterator[str]:
    for each in DBOS.list_workflows(status="PENDING", load_input=False, load_output=False):
        if not queue.ledger.database.is_locked(event_lock(each.workflow_id.partition("-")[0])):
            yield each.workflow_id
