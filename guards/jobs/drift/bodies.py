"""How two JSON bodies differ, by path. The items of an array share the path `items[]`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Final, Literal

from guards.core.canonical import canonical_bytes

Kind = Literal["order", "value", "shape"]
KINDS: Final[tuple[Kind, ...]] = ("order", "value", "shape")
"""Noise of one kind also covers those before it."""
Noise = Mapping[str, Kind]

_TYPES: Final = {dict: "object", list: "array", str: "string", bool: "boolean", type(None): "null"}


@dataclass(frozen=True, slots=True)
class BodyDifference:
    path: str
    kind: Kind
    before: str
    after: str

    def __str__(self) -> str:
        path = self.path or "the body"
        if self.kind == "order":
            return f"{path} is in another order"
        return f"{path} was {self.before} and is {self.after}"


def changes(before: Any, after: Any, noise: Noise) -> list[BodyDifference]:
    if before == after and canonical_bytes(before) == canonical_bytes(after):
        return []
    found = [change for change in _by_path(before, after) if not _is_noise(change, noise)]
    # Path by path, values that changed places between the items of a shuffled array look the same.
    if not found and _steady(before, "", noise) != _steady(after, "", noise):
        return [BodyDifference("", "value", "one pairing of values", "another")]
    return found


def _is_noise(change: BodyDifference, noise: Noise) -> bool:
    kind = _noise_at(change.path, noise)
    return kind is not None and KINDS.index(change.kind) <= KINDS.index(kind)


def _noise_at(path: str, noise: Noise) -> Kind | None:
    """`*.id` covers an `id` at any depth, and a path whose shape varies covers all below it."""
    for pattern in (pattern for pattern, kind in noise.items() if kind == "shape"):
        start = path.find(pattern[1:]) + 1 if pattern.startswith("*.") else 0
        name = pattern.removeprefix("*.")
        if any(
            path[at:] == name or path[at:].startswith((f"{name}.", f"{name}[")) for at in (0, start)
        ):
            return "shape"
    return noise.get(path)


def _by_path(before: Any, after: Any) -> Iterator[BodyDifference]:
    old, new = _values(before), _values(after)
    reshaped: list[str] = []
    for path in sorted(old.keys() | new.keys()):
        was, now = old.get(path, []), new.get(path, [])
        if was == now or path.startswith(tuple(reshaped)):
            continue
        if {kind for kind, _ in was} != {kind for kind, _ in now}:
            reshaped += (f"{path}.", f"{path}[") if path else ("",)
            yield BodyDifference(path, "shape", _shown(was), _shown(now))
        else:
            kind: Kind = "order" if sorted(was) == sorted(now) else "value"
            yield BodyDifference(path, kind, _shown(was), _shown(now))


def _values(body: Any) -> dict[str, list[tuple[str, str]]]:
    found: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
    pending = [("", body)]
    for path, value in pending:
        kind = _TYPES.get(type(value), "number")
        if isinstance(value, dict):
            pending += ((f"{path}.{key}".removeprefix("."), item) for key, item in value.items())
        elif isinstance(value, list):
            pending += ((f"{path}[]", item) for item in value)
        found[path].append((kind, f"an {kind}" if kind in ("object", "array") else _text(value)))
    return found


def _text(value: Any) -> str:
    whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
    return canonical_bytes(int(value) if whole else value).decode()


def _shown(values: list[tuple[str, str]]) -> str:
    text = ", ".join(text for _, text in values) or "absent"
    return text if len(text) <= 80 else f"{text[:79]}…"


def _steady(value: Any, path: str, noise: Noise) -> str:
    """The value without its noise, and with each array sorted."""
    if isinstance(value, dict):
        paths = ((key, f"{path}.{key}".removeprefix(".")) for key in sorted(value))
        parts = [
            f"{key}:{_steady(value[key], below, noise)}"
            for key, below in paths
            if _noise_at(below, noise) in (None, "order")
        ]
    elif isinstance(value, list):
        is_noisy = _noise_at(f"{path}[]", noise) in ("value", "shape")
        parts = [] if is_noisy else sorted(_steady(item, f"{path}[]", noise) for item in value)
    else:
        return "" if noise.get(path) == "value" else _text(value)
    return f"({','.join(parts)})"
