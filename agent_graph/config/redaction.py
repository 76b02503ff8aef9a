"""Finding the secrets inside a setting, and keeping them out of what libraries log."""

import logging
import re
import shlex
import traceback
from base64 import b64encode
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, Final
from urllib.parse import quote, unquote, unquote_plus

_SECRET_NAME: Final = re.compile(r"token|secret|pass|pwd|key|auth|sig|cred|header", re.IGNORECASE)
# Not urlsplit: an address that it refuses or misreads may still hold a password.
_USER: Final = re.compile(r"(?:(?P<scheme>[\w+]+)://|^)(?P<user>[^:/@]*)(?::(?P<password>.*))?@")
_SHORTEST_PART: Final = 8


def secrets_in_url(url: str) -> Iterator[str]:
    """Yield each as it was typed, and as a library may spell it again."""
    address, _, query = url.partition("?")
    pairs = (pair.partition("=") for pair in query.split("&"))
    named = [value for name, _, value in pairs if _SECRET_NAME.search(name)]
    found = [query.partition("#")[0], *(value for value in named if len(value) >= _SHORTEST_PART)]
    if login := _USER.match(address):
        # In a web address, a user with no password is a token.
        is_token = (login["scheme"] or "").startswith("http") and len(
            login["user"]
        ) >= _SHORTEST_PART
        found.append(login["password"] or (login["user"] if is_token else ""))
        if found[-1]:  # As it goes into a header, which a server's error may quote.
            yield b64encode(unquote(f"{login['user']}:{login['password'] or ''}").encode()).decode()
    for secret in filter(None, found):
        yield from (secret, unquote(secret), unquote_plus(secret), quote(unquote(secret), safe=""))


def secrets_in_command(command: str) -> Iterator[str]:
    """Yield what follows `--token` or `TOKEN=` and their like, and the secrets of its URLs."""
    words = command.split()
    with suppress(ValueError):
        words = shlex.split(command)
    for before, word in zip(["", *words], words, strict=False):
        name, _, value = word.partition("=")
        if url := re.search(r"\w++://.*", word):
            yield from secrets_in_url(url[0])
        elif before.startswith("-") and "=" not in before and _SECRET_NAME.search(before):
            yield from (each for each in [word] if len(each) >= _SHORTEST_PART)
        elif len(value) >= _SHORTEST_PART and _SECRET_NAME.search(name):
            yield value


class _Redactor:
    """It works on each record as it is made, since libraries bring handlers of their own."""

    def __init__(self) -> None:
        self.redact: Callable[[str], str] = str
        self._make = logging.getLogRecordFactory()

    def start(self, redact: Callable[[str], str]) -> None:
        self.redact = redact
        logging.setLogRecordFactory(self._record)

    def _record(self, *arguments: Any, **options: Any) -> logging.LogRecord:
        record = self._make(*arguments, **options)
        if isinstance(record.msg, dict):  # Warrant's own, whose fields `logs.py` redacts.
            return record
        try:
            text = record.getMessage()
        except (TypeError, ValueError):
            text = str(record.msg)
        if record.exc_info:
            text += "\n" + "".join(traceback.format_exception(*record.exc_info))
        if (redacted := self.redact(text)) != text:
            record.msg, record.args, record.exc_info = redacted, (), None
        return record


REDACTOR: Final = _Redactor()
