"""Whatever goes wrong, the user gets one line, and the exit status is never 0."""

import errno
import logging
import sqlite3
from collections.abc import Callable
from typing import Final

from guards.core.errors import UnavailableError, WarrantError

_NO_ROOM: Final = "free some disk space and repeat the command; `warrant prune` can then free more"
_NO_RIGHT: Final = "set WARRANT_HOME to a folder that you can write to"
_DAMAGED: Final = "restore it, or move it away and run again what was waiting"
_SQLITE_REMEDIES: Final = {
    sqlite3.SQLITE_FULL: _NO_ROOM,
    sqlite3.SQLITE_IOERR: _NO_ROOM,
    sqlite3.SQLITE_READONLY: _NO_RIGHT,
    sqlite3.SQLITE_CANTOPEN: _NO_RIGHT,
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_NOTADB: _DAMAGED,
}
_FILE_REMEDIES: Final[dict[int | None, str]] = {
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT, errno.EFBIG), _NO_ROOM),
    **dict.fromkeys((errno.EROFS, errno.EACCES), "check its permissions, and WARRANT_HOME"),
}

logger = logging.getLogger(__name__)


def as_warrant_error(error: Exception, redact: Callable[[str], str] = str) -> WarrantError:
    known = error if isinstance(error, WarrantError) else _unforeseen(error, redact)
    if (message := redact(str(known))) == str(known):
        return known
    kind = UnavailableError if isinstance(known, UnavailableError) else WarrantError
    return kind(message, code=known.code)


def _unforeseen(error: Exception, redact: Callable[[str], str]) -> WarrantError:
    from sqlalchemy.exc import OperationalError  # A usage error should not wait for this import.

    if known := _of_storage(getattr(error, "orig", error)):
        return known
    if isinstance(error, OperationalError):
        cause = str(error.orig).partition("\n")[0]
        return UnavailableError(f"the database does not answer ({cause}): try again")
    logger.debug("internal error", exc_info=error)
    # Redacted before it is cut, since a part of a secret would not be recognised.
    cause = " ".join(redact(f"{type(error).__name__}: {error}").split())[:300]
    message = f"internal error ({cause}): run again with WARRANT_DEBUG=1 and report it"
    return WarrantError(message, code="internal")


def _of_storage(error: BaseException) -> WarrantError | None:
    if isinstance(error, sqlite3.Error):
        file = next(iter(getattr(error, "__notes__", ())), None)
        # The low byte is the kind of failure, and the rest its detail.
        cause, remedy = (
            str(error),
            _SQLITE_REMEDIES.get(getattr(error, "sqlite_errorcode", 0) % 256),
        )
    elif isinstance(error, OSError):
        file, cause, remedy = error.filename, str(error.strerror), _FILE_REMEDIES.get(error.errno)
    else:
        return None
    if remedy is None:
        return None
    subject = f"`{file}`" if file else "a file"
    return UnavailableError(f"cannot use {subject} ({cause.lower()}): {remedy}", code="storage")
