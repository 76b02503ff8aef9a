"""Metadata files, parsed once and kept compressed. An entity is expanded when it is asked for."""

import zlib
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, Final

import msgspec
import orjson

from agent_graph.adapters.atomic import replacing
from agent_graph.adapters.compression import compressed, expanded
from agent_graph.local_catalog.aspects import Json

_EXPANDED_ENTITIES: Final = 512
_CHECKSUM_BYTES: Final = 4


class StoredAspect:
    """Most aspects are only passed on, so the JSON of one is parsed on first use."""

    __slots__ = ("_encoded", "_value", "observed", "version")

    def __init__(self, content: Json | bytes, version: int, observed: int) -> None:
        self._encoded = content if isinstance(content, bytes) else None
        self._value = None if isinstance(content, bytes) else content
        self.version, self.observed = version, observed

    @property
    def value(self) -> Json:
        if self._value is None:
            self._value = orjson.loads(self.encoded)
        return self._value

    @property
    def encoded(self) -> bytes:
        self._encoded = self._encoded or orjson.dumps(self._value)
        return self._encoded


Aspects = dict[str, StoredAspect]


class _Content(msgspec.Struct):
    stamp: str
    entities: dict[str, memoryview]
    summaries: dict[str, memoryview]


_ASPECTS: Final = msgspec.msgpack.Decoder(dict[str, tuple[bytes, int, int]])


class Index:
    def __init__(self) -> None:
        self.entities: dict[str, Any] = {}
        """The compressed aspects of each URN."""
        self._packed: dict[str, Any] = {}
        self._summaries: dict[str, dict[str, Any]] = {}
        self._expand = lru_cache(_EXPANDED_ENTITIES)(_aspects_in)

    def aspects(self, urn: str) -> Aspects:
        """The result is shared, so it must not be changed."""
        return self._expand(self.entities[urn])

    def summary(self, name: str) -> dict[str, Any]:
        """Return, by URN, one thing that was worked out for every entity."""
        if name not in self._summaries:
            packed = self._packed.get(name)
            self._summaries[name] = orjson.loads(expanded(packed)) if packed else {}
        return self._summaries[name]

    def put(self, urn: str, aspects: Aspects | None, summaries: dict[str, Any]) -> None:
        """With no aspects, the entity is removed. An empty summary is left out."""
        if aspects is None:
            self.entities.pop(urn, None)
        else:
            rows = {name: (x.encoded, x.version, x.observed) for name, x in aspects.items()}
            self.entities[urn] = compressed(msgspec.msgpack.encode(rows))
        for name, value in summaries.items():
            if value:
                self.summary(name)[urn] = value
            else:
                self.summary(name).pop(urn, None)

    def save(self, path: Path, stamp: str) -> None:
        packed: dict[str, Any] = {
            n: compressed(orjson.dumps(x)) for n, x in self._summaries.items()
        }
        # From now on it reads as an opened index does, so the first run and the next are alike.
        self._packed, self._summaries = packed, {}
        content = msgspec.msgpack.encode(_Content(stamp, self.entities, packed))
        with suppress(OSError), replacing(path, 0o600) as file:  # Without it, a start is slower.
            file.write(_checksum(content))
            file.write(content)

    @classmethod
    def open(cls, path: Path, stamp: str) -> "Index | None":
        """Return None if the file is missing or damaged, or is that of other metadata."""
        try:
            whole = memoryview(path.read_bytes())
            checksum, rest = whole[:_CHECKSUM_BYTES], whole[_CHECKSUM_BYTES:]
            content = msgspec.msgpack.decode(rest, type=_Content)
        except (OSError, msgspec.DecodeError, UnicodeDecodeError):
            return None
        if content.stamp != stamp or checksum != _checksum(rest):
            return None
        index = cls()
        index.entities, index._packed = content.entities, content.summaries
        return index


def _aspects_in(packed: bytes) -> Aspects:
    return {name: StoredAspect(*row) for name, row in _ASPECTS.decode(expanded(packed)).items()}


def _checksum(content: bytes | memoryview) -> bytes:
    return zlib.crc32(content).to_bytes(_CHECKSUM_BYTES)
