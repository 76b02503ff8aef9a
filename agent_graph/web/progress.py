"""One Warrant serves every request, so each step is routed to the request that caused it."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Final

LISTENER: Final[ContextVar[Callable[[str], None] | None]] = ContextVar("listener", default=None)


def report_progress(step: str) -> None:
    """The `progress` of the Warrant that `create_app` is given."""
    if listener := LISTENER.get():
        listener(step)
