"""Standard output and error: the console, the spinner, JSON, and a pipe that closes."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from rich.console import Console

_PIPED_WIDTH = 100
_CLOSED_PIPE_STATUS = 141


class _Progress:
    """A spinner on stderr. Piped, there is none: a log has no use for it."""

    def __init__(self) -> None:
        self._status: Any = None

    @contextmanager
    def shown(self) -> Iterator[None]:
        with console(stderr=True).status("Starting") as self._status:
            yield

    def update(self, step: str) -> None:
        from agent_graph.views.text import one_line

        if self._status:
            self._status.update(one_line(step))


PROGRESS = _Progress()


class _Console(Console):
    def on_broken_pipe(self) -> NoReturn:
        _leave_closed_pipe()


def _leave_closed_pipe() -> NoReturn:
    """Exit as a shell's own tools do. The libraries would exit 1, which here means "blocked"."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    raise SystemExit(_CLOSED_PIPE_STATUS)


def console(*, stderr: bool = False) -> Console:
    piped = not (sys.stderr if stderr else sys.stdout).isatty() and "COLUMNS" not in os.environ
    return _Console(stderr=stderr, highlight=False, width=_PIPED_WIDTH if piped else None)


def print_json(value: object) -> None:
    import json

    # ASCII only, so that no catalog text can reach a terminal as a control sequence.
    try:
        print(json.dumps(value), flush=True)
    except BrokenPipeError:
        _leave_closed_pipe()
