"""Ctrl-C, remembered: DuckDB and some imports turn KeyboardInterrupt into an ordinary error."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final, NoReturn

STATUS: Final = 130
_PATIENCE_SECONDS: Final = 2
_presses = 0
_open_blocks: list[threading.Event] = []


def presses() -> int:
    return _presses


@contextmanager
def counted() -> Iterator[None]:
    """For the command line. A process that was started with Ctrl-C ignored keeps it so."""
    global _presses
    if not _is_main_thread() or signal.getsignal(signal.SIGINT) != signal.default_int_handler:
        yield
        return
    signal.signal(signal.SIGINT, _count)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        _presses = 0


@contextmanager
def honoured() -> Iterator[None]:
    """End in KeyboardInterrupt if Ctrl-C came meanwhile, whatever the block made of it."""
    if not _is_main_thread():
        yield
        return
    before, left = _presses, threading.Event()
    _open_blocks.append(left)
    try:
        yield
    finally:
        left.set()
        _open_blocks.remove(left)
        if _presses != before:
            raise KeyboardInterrupt


def _count(*_: object) -> NoReturn:
    global _presses
    _presses += 1
    if _open_blocks:
        threading.Thread(target=_repeat_unless, args=(_open_blocks[-1],), daemon=True).start()
    raise KeyboardInterrupt


def _repeat_unless(left: threading.Event) -> None:
    """A library may swallow the first one, or clean up by waiting for a thread that never ends."""
    if not left.wait(_PATIENCE_SECONDS):
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()
