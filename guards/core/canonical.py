"""The one encoder behind every digest and signature: sorted keys, no spaces, UTF-8."""

import hashlib
from typing import Any

import orjson
from pydantic_core import to_jsonable_python


def plain(value: object) -> Any:
    """Return models, dataclasses, enums and tuples as plain JSON values."""
    return to_jsonable_python(value)


def canonical_bytes(value: object) -> bytes:
    options = orjson.OPT_SORT_KEYS | orjson.OPT_PASSTHROUGH_DATACLASS | orjson.OPT_UTC_Z
    return orjson.dumps(value, default=plain, option=options)


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def digest(value: object) -> str:
    return sha256(canonical_bytes(value))
