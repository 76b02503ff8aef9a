"""Whatever goes wrong, the user gets one line, and the exit status is never 0."""

import logging
from collections.abc import Callable

from guards.core.errors import UnavailableError, WarrantError

logger = logging.getLogger(__name__)


def as_warrant_error(error: Exception, redact: Callable[[str], str] = str) -> WarrantError:
    known = error if isinstance(error, WarrantError) else _unforeseen(error, redact)
    if (message := redact(str(known))) == str(known):
        return known
    kind = UnavailableError if isinstance(known, UnavailableError) else WarrantError
    return kind(message, code=known.code)


def _unforeseen(error: Exception, redact: Callable[[str], str]) -> WarrantError:
    from sqlalchemy.exc import OperationalError  # A usage error should not wait for this import.

    if isinstance(error, OperationalError):
        cause = str(error.orig).partition("\n")[0]
        return UnavailableError(f"the database does not answer ({cause}): try again")
    logger.debug("internal error", exc_info=error)
    # Redacted before it is cut, since a part of a secret would not be recognised.
    cause = " ".join(redact(f"{type(error).__name__}: {error}").split())[:300]
    message = f"internal error ({cause}): run again with WARRANT_DEBUG=1 and report it"
    return WarrantError(message, code="internal")
