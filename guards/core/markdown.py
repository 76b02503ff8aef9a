"""Text for Markdown. What a catalog or a user wrote cannot become markup."""

import re
from typing import Final

from guards.core.words import single_line

_MARKDOWN_MARK: Final = re.compile(r"[\\`*\[\]<>|#~&!$]|(?<![^\W_])_|_(?![^\W_])")


def in_markdown(text: str) -> str:
    """On GitHub an `@name` would notify someone, so a word joiner follows each `@`."""
    escaped = _MARKDOWN_MARK.sub(lambda mark: f"\\{mark[0]}", single_line(text))
    return escaped.replace("@", "@&#8288;")


def as_code(text: str) -> str:
    """Return a Markdown code span. It is safe anywhere but in a table."""
    line = single_line(text)
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    padding = " " if "`" in line or not line else ""
    return f"{fence}{padding}{line}{padding}{fence}"


def as_link(label: str, url: str) -> str:
    if not re.fullmatch(r"https?://[^\s<>\\]+", url):
        return in_markdown(label)
    return f"[{in_markdown(label)}](<{url}>)"
