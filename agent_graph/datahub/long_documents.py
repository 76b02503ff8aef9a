"""DataHub indexes a document's text as one term, and leaves out a document whose term is too long.

Holds are found through that index, so the rest of a long text goes into the document's properties.
"""

from typing import Any, Final

MOST_INDEXED_BYTES: Final = 32_766
_CHARACTERS_A_PART: Final = 8_000
"""A character takes up to four bytes, and a property's name is part of its term."""
_CONTINUED: Final = "continued-"


def as_contents(text: str) -> dict[str, Any]:
    """Return the fields of `documentInfo` that hold the text."""
    if len(text.encode()) <= MOST_INDEXED_BYTES:
        return {"contents": {"text": text}}
    fitting = text.encode()[:MOST_INDEXED_BYTES].decode(errors="ignore")
    shown = fitting.rpartition("\n\n")[0] or fitting
    starts = range(len(shown), len(text), _CHARACTERS_A_PART)
    parts = {
        f"{_CONTINUED}{number:05}": text[start : start + _CHARACTERS_A_PART]
        for number, start in enumerate(starts, 1)
    }
    return {"contents": {"text": shown}, "customProperties": parts}


def whole_text(info: dict[str, Any]) -> str:
    properties = sorted((info.get("customProperties") or {}).items())
    parts = (part for name, part in properties if name.startswith(_CONTINUED))
    return "".join([(info.get("contents") or {}).get("text") or "", *parts])
