"""Results that a caller keeps for the guards. A guard answers the same without them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Protocol, TypeVar

ValueT = TypeVar("ValueT")


class Memory(Protocol):
    def recall(self, question: object, kind: Any, work_out: Callable[[], ValueT]) -> ValueT:
        """`question` holds all that the result depends on. An exception is returned, not kept."""


_MEMORY: ContextVar[Memory | None] = ContextVar("memory", default=None)


@contextmanager
def remembering(memory: Memory) -> Iterator[None]:
    token = _MEMORY.set(memory)
    try:
        yield
    finally:
        _MEMORY.reset(token)


def recalled(kind: Any, work_out: Callable[..., ValueT], *arguments: object) -> ValueT:
    """Call a pure function whose result is of this type, unless that result is remembered."""
    if (memory := _MEMORY.get()) is None:
        return work_out(*arguments)
    return memory.recall((work_out.__name__, arguments), kind, lambda: work_out(*arguments))
