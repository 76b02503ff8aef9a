"""DataHub URNs, which nest: `urn:li:schemaField:(urn:li:dataset:(…,…,…),column)`.

A URN is never rewritten: its own escapes stay in it, and are undone only in the names read from it.
"""

import re
from typing import NamedTuple

from guards.core.errors import InputError

_PREFIX = "urn:li:"
_PLAIN_FIELD = re.compile(r"urn:li:schemaField:\((urn:li:dataset:\([^()]*\)),([^()%]*)\)")
_ESCAPES = {",": "%2C", "(": "%28", ")": "%29", "␟": "%E2%90%9F"}


class DatasetKey(NamedTuple):
    platform: str
    name: str
    environment: str


def entity_type(urn: str) -> str:
    """Return `dataset`, `chart` and so on, or "" for text that is no URN."""
    parts = urn.split(":", 3)
    return parts[2] if len(parts) == 4 and urn.startswith(_PREFIX) else ""


def key_parts(urn: str) -> list[str]:
    """Return the top-level parts of the key, still escaped."""
    key = urn.split(":", 3)[-1]
    if not (key.startswith("(") and key.endswith(")")):
        return [key]
    parts: list[list[str]] = []
    depth = 0
    for piece in key[1:-1].split(","):
        if depth > 0:
            parts[-1].append(piece)
        else:
            parts.append([piece])
        depth += piece.count("(") - piece.count(")")
    return [",".join(pieces) for pieces in parts]


def dataset_key(urn: str) -> DatasetKey:
    parts = key_parts(urn)
    if entity_type(urn) != "dataset" or len(parts) < 3:
        raise InputError(f"`{urn}` is not a dataset URN: copy it from DataHub, or give a name")
    # Some emitters leave commas in the name unescaped; the platform and environment have none.
    name = _unescape(",".join(parts[1:-1]))
    return DatasetKey(parts[0].rpartition(":")[2], name, parts[-1])


def dataset_urn(platform: str, name: str, environment: str = "PROD") -> str:
    return f"{_PREFIX}dataset:({_PREFIX}dataPlatform:{platform},{_escape(name)},{environment})"


def tag_urn(name: str) -> str:
    return f"{_PREFIX}tag:{_escape(name)}"


def in_lower_case(urn: str) -> str:
    """Return the URN that a dataset would have if its name were lower case."""
    platform, name, environment = dataset_key(urn)
    return dataset_urn(platform, name.lower(), environment)


def field_urn(parent: str, path: str) -> str:
    return f"{_PREFIX}schemaField:({parent},{_escape(path)})"


def split_field_urn(urn: str) -> tuple[str, str] | None:
    """Return the parent's URN and the field path, or None if this names no column."""
    if plain := _PLAIN_FIELD.fullmatch(urn):  # A large catalog has a million of these.
        return plain[1], plain[2]
    parts = key_parts(urn)
    if entity_type(urn) != "schemaField" or len(parts) < 2:
        return None
    return parts[0], _unescape(",".join(parts[1:]))


def platform_of(urn: str) -> str:
    """Return the platform or tool that the URN names, or ""."""
    parts = key_parts(urn)
    if len(parts) > 1 and entity_type(parts[0]) in ("dataFlow", "dataset"):
        urn, parts = parts[0], key_parts(parts[0])
    if len(parts) < 2 or entity_type(urn) == "mlFeature":
        return ""
    return parts[0].rpartition(":")[2]


def name_of(urn: str) -> str:
    """Return the most telling part of the key, for an asset that has no display name."""
    parts = key_parts(urn)
    ends_in_environment = len(parts) >= 3 and entity_type(urn) != "schemaField"
    return _unescape(",".join(parts[1:-1]) if ends_in_environment else parts[-1])


def _escape(text: str) -> str:
    for character, escape in _ESCAPES.items():
        text = text.replace(character, escape)
    return text


def _unescape(text: str) -> str:
    if "%" in text:
        for character, escape in _ESCAPES.items():
            text = text.replace(escape, character)
    return text
