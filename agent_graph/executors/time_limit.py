"""SQL that someone else wrote may never end."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

from guards.probes.sandbox import Connection


@contextmanager
def time_limit(connection: Connection, seconds: float) -> Iterator[None]:
    """Past the limit, each query is cut off with the cause `time`."""
    done = Event()

    def watch() -> None:
        done.wait(seconds)
        while not done.wait(0.1):
            connection.interrupt()

    watcher = Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
