"""DDL inside a goal. It says exactly what is meant, so no example and no model is needed."""

import re
from typing import Final

from guards.sql.scripts import NAME

_DDL: Final = re.compile(
    rf"\balter\s+table\s+(?:if\s+exists\s+|only\s+)*{NAME}\s+(?:add|drop|rename|alter|modify|change)\b"
    rf"|\bdrop\s+(?:table|view)\s+(?:if\s+exists\s+)?{NAME}(?:\s+cascade)?\s*(?:;|--|$)",
    re.IGNORECASE,
)


def script_in(goal: str) -> str | None:
    """Return the statements, without the words around them."""
    if (found := _DDL.search(goal)) is None:
        return None
    script = re.split(r"```| <- | \((?:this|that|it)\b", goal[found.start() :])[0].rstrip(" `?\n")
    statements, semicolon, rest = script.rpartition(";")
    return statements if semicolon and not _DDL.search(rest) else script
