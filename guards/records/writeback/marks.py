"""The names of Warrant's own marks in a catalog, and its block in a description."""

import re
from collections.abc import Collection
from typing import Final

from guards.core.canonical import digest
from guards.core.markdown import as_code, in_markdown
from guards.records.warrants.record import ID_PATTERN

TAG_PREFIX: Final = "urn:li:tag:Warrant-"
INCIDENT_PREFIX: Final = "urn:li:incident:warrant-"
PROPERTY_PREFIX: Final = "urn:li:structuredProperty:warrant."
STATUS, SCORE, PASSPORT, VALID_UNTIL = (
    PROPERTY_PREFIX + name for name in ("status", "score", "passport", "valid_until")
)
PROTECTIONS: Final = PROPERTY_PREFIX + "protections"
"""The only one with several values: the certificate of each past incident on the table."""
QUARANTINE: Final = "Quarantine"
HOLD: Final = "Hold-"
PROPERTIES: Final = {
    PROTECTIONS: ("Warrant protections", "string", "Past incidents that pull requests replay."),
    STATUS: ("Warrant status", "string", "Warrant's latest approved decision on this asset."),
    SCORE: ("Warrant score", "number", "The risk of that change, from 0 to 100."),
    # An id and not a URN: a URN in a property's value has been seen to break lineage reads.
    PASSPORT: ("Warrant passport", "string", "The id of the document with the signed record."),
    # DataHub's date type has no time of day.
    VALID_UNTIL: ("Warrant valid until", "string", "When the passport expires, in UTC."),
}

# One visible paragraph, since DataHub's editor and MCP server both drop HTML comments.
_BLOCK = re.compile(rf"(?:\n\n)?\*\*Warrant\*\* on (`.*?`): .*? \(record {ID_PATTERN}\)")


def incident_urn(asset: str, key: str, occurrence: int) -> str:
    return INCIDENT_PREFIX + digest([asset, key, occurrence])[:32]


def is_taken_off(tag: str, tags: Collection[str], description: str = "") -> bool:
    """Another incident's quarantine stays, and so does the tag of another approved change."""
    if tag == TAG_PREFIX + QUARANTINE and any(each.startswith(TAG_PREFIX + HOLD) for each in tags):
        return True
    return tag not in tags or (tag.endswith("-Approved") and bool(_BLOCK.search(description)))


def description_block(about: str, text: str, record_id: str) -> str:
    return f"**Warrant** on {as_code(about)}: {in_markdown(text)} (record {record_id})"


def with_block(description: str, block: str) -> str:
    """Replace the block about the same thing, or add this one. Human text stays as it is."""
    new = _BLOCK.fullmatch(block)
    for old in _BLOCK.finditer(description):
        if new and old[1] == new[1]:
            start = old.end() - len(old[0].lstrip("\n"))
            return description[:start] + block + description[old.end() :]
    return f"{description}\n\n{block}" if description else block


def with_text(description: str, text: str) -> str:
    """Replace the human text, and keep Warrant's blocks."""
    return (text + "".join(f"\n\n{b[0].lstrip()}" for b in _BLOCK.finditer(description))).strip()


def without_block(description: str, record_id: str) -> str:
    def unless_own(block: re.Match[str]) -> str:
        return "" if block[0].endswith(f"(record {record_id})") else block[0]

    kept = _BLOCK.sub(unless_own, description)
    return kept if kept == description else kept.lstrip("\n")


def without_blocks(description: str) -> str:
    return _BLOCK.sub("", description).strip()
