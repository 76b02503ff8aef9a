"""The parts of a table's name."""

import re

from guards.core.urns import entity_type, name_of


def segments(name: str) -> list[str]:
    return [part for part in re.split(r"[./]", name) if part]


def leaf(name: str) -> str:
    """The table's own name, from a qualified name or a URN."""
    return (segments(name_of(name) if entity_type(name) else name) or [name])[-1]
