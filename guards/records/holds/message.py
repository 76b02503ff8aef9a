"""What the owners are told when a hold begins or ends."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, Final

from guards.core.snapshot import Snapshot
from guards.core.words import counted, listed, single_line

_OWNERS: Final = 12
_LINE_CHARACTERS: Final = 300
# The first three are Slack's own markup. Its compatible servers take a bare `@all` as a mention.
_AS_TEXT: Final = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "@": "@\u200b"})


def announcement(headline: str, assets: Iterable[str], snapshot: Snapshot) -> tuple[str, ...]:
    """The headline, then a line for each owner, with the most affected first."""
    by_owner: defaultdict[str, list[str]] = defaultdict(list)
    for urn in sorted(set(assets)):
        for owner in [each.name for each in snapshot.owners(urn)] or ["No owner"]:
            by_owner[owner].append(snapshot.assets[urn].title)
    owners = sorted(by_owner, key=lambda owner: (-len(by_owner[owner]), owner))
    lines = [headline, *(f"{owner}: {listed(by_owner[owner], 5)}" for owner in owners[:_OWNERS])]
    if others := owners[_OWNERS:]:
        lines.append(f"And {counted(len(others), 'more owner')}.")
    return tuple(lines)


def chat_body(lines: Sequence[str]) -> dict[str, Any]:
    """For a Slack-compatible incoming webhook."""
    shown = (single_line(line)[:_LINE_CHARACTERS].translate(_AS_TEXT) for line in lines)
    return {"text": "\n".join(shown), "mrkdwn": False, "unfurl_links": False}
