"""Column names, which a catalog spells in several ways."""

import re
from collections.abc import Iterable

_V2_TOKEN = re.compile(r"\[(?:version|type|key)=.*?(\](?:\.|$)|\Z)", re.DOTALL)


def column_name(field_path: str) -> str:
    """Drop the type tokens of a v2 field path: `[version=2.0].[type=string].email` is `email`."""
    if not field_path.startswith("[version="):
        return field_path
    # A token that never ends is matched too, and kept, so that the rest is searched only once.
    return _V2_TOKEN.sub(lambda token: "" if token[1] else token[0], field_path).rstrip(".")


def matching_names(name: str, names: Iterable[str]) -> list[str]:
    """Return the exact name, or else all that differ in case alone. Several means ambiguous."""
    folded = name.lower()
    found = [other for other in dict.fromkeys(names) if other.lower() == folded]
    return [name] if name in found else found


def overlaps(first: str, second: str) -> bool:
    """Whether two names are one column, or a struct and something inside it."""
    return first == second or first.startswith(f"{second}.") or second.startswith(f"{first}.")
