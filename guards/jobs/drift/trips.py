"""What happened when a workflow ran against one service."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Final

REDACTED: Final = "[redacted]"
_SECRET_KEY: Final = re.compile(
    r"token|secret|passw(?:or)?d|api.?key|authorization|cookie|credential|session.?id",
    re.IGNORECASE,
)
_ABOUT_A_SECRET: Final = re.compile(r"(type|status)$", re.IGNORECASE)
_SECRET_PARAMETER: Final = re.compile(rf"((?:{_SECRET_KEY.pattern})=)[^&\s\"']+", re.IGNORECASE)
_SCHEME: Final = re.compile(r"^(bearer|basic|token) ", re.IGNORECASE)
_SHORTEST_SECRET: Final = 6


@dataclass(frozen=True, slots=True)
class ServiceReply:
    step: str
    status: int
    body: Any
    failed: tuple[str, ...] = ()
    """The step's assertions that did not hold."""


@dataclass(frozen=True, slots=True)
class Trip:
    answers: tuple[ServiceReply, ...]
    outage: str = ""
    """Why it could not go on: no answer, too slow, or too large."""
    dead_end: str = ""
    """Why the client gave up, although the service was answering."""

    @property
    def route(self) -> list[str]:
        return [answer.step for answer in self.answers]


def redacted(trip: Trip, secrets: Iterable[str]) -> Trip:
    """Hide these secrets, and whatever any answer gave under a secret's name, everywhere."""
    given = secrets_in([answer.body for answer in trip.answers])
    hidden = sorted({*secrets, *given}, key=len, reverse=True)
    return replace(
        trip, answers=tuple(replace(a, body=_hide(a.body, hidden)) for a in trip.answers)
    )


def secrets_in(value: Any) -> set[str]:
    """Return the text that stands under a secret's name, without a scheme such as `Bearer`."""
    found = (_SCHEME.sub("", text) for text in _named_secrets(value))
    return {text for text in found if len(text) >= _SHORTEST_SECRET}


def without_secrets(value: Any) -> Any:
    return _hide(value, [])


def _named_secrets(value: Any, *, is_secret: bool = False) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _named_secrets(item, is_secret=_is_secret(key, inside_one=is_secret))
    elif isinstance(value, list):
        for item in value:
            yield from _named_secrets(item, is_secret=is_secret)
    elif is_secret and isinstance(value, str):
        yield value


def _is_secret(key: str, *, inside_one: bool) -> bool:
    return bool(inside_one or _SECRET_KEY.search(key)) and not _ABOUT_A_SECRET.search(key)


def _hide(value: Any, secrets: list[str], *, is_secret: bool = False) -> Any:
    if isinstance(value, dict):
        return {
            _hide(key, secrets): _hide(
                item, secrets, is_secret=_is_secret(key, inside_one=is_secret)
            )
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [_hide(item, secrets, is_secret=is_secret) for item in value]
    if not isinstance(value, str):
        return value
    for secret in secrets:
        value = value.replace(secret, REDACTED)
    return REDACTED if is_secret else _SECRET_PARAMETER.sub(rf"\1{REDACTED}", value)
