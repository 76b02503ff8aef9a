"""Large values are stored once, by digest. Checkpoints hold only the digest."""

from dataclasses import replace
from functools import cache
from typing import Any, TypeVar, cast

import orjson
from pydantic import TypeAdapter

from guards.core.canonical import canonical_bytes, sha256
from guards.core.case import Evidence
from guards.core.errors import WarrantError

ValueT = TypeVar("ValueT")


class EvidenceStore:
    """Keeps values in memory, for one run. The ledger's subclass also keeps them on disk."""

    def __init__(self) -> None:
        self._contents: dict[str, bytes] = {}
        self._values: dict[str, Any] = {}

    def put(self, content: bytes) -> str:
        key = sha256(content)
        self._write(key, content)
        return key

    def get(self, key: str) -> bytes:
        content = self._read(key)
        if content is None or sha256(content) != key:
            raise WarrantError(f"stored evidence `{key[:12]}` is missing or damaged: run again")
        return content

    def save(self, value: object) -> str:
        key = self.put(encoded(value))
        self._values[key] = value
        return key

    def load(self, key: str, kind: type[ValueT]) -> ValueT:
        if key not in self._values:
            self._values[key] = _adapter(cast(Any, kind)).validate_json(self.get(key))
        value: ValueT = self._values[key]
        return value

    def _write(self, key: str, content: bytes) -> None:
        self._contents[key] = content

    def _read(self, key: str) -> bytes | None:
        return self._contents.get(key)


def encoded(value: object) -> bytes:
    if isinstance(value, Evidence) and value.snapshot.assets:
        # One asset at a time, since all of them as plain values take ten times their JSON.
        assets = {urn: orjson.Fragment(encoded(x)) for urn, x in value.snapshot.assets.items()}
        rest = _plain(replace(value, snapshot=replace(value.snapshot, assets={})))
        return canonical_bytes(rest | {"snapshot": rest["snapshot"] | {"assets": assets}})
    return canonical_bytes(_plain(value))


def _plain(value: object) -> Any:
    # Without defaults, a field added in a later release leaves earlier digests as they were.
    kind: Any = type(value)
    return _adapter(kind).dump_python(value, mode="json", exclude_defaults=True)


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
