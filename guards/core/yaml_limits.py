"""Bounds on YAML, checked on the stream of its events, before anything is built from it."""

from typing import Any, Final

import yaml

FAST_LOADER: Final[Any] = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
MAX_DEPTH: Final = 100
MAX_VALUES: Final = 1_000_000
MAX_CHARACTERS: Final = 32 * 2**20


class YamlLimitError(yaml.YAMLError):
    """The message completes "the file …"."""


def bounded(text: str, most_values: int = MAX_VALUES) -> str:
    """Return the text, or raise YAMLError.

    An alias counts as all that it stands for. Nesting would overflow libyaml's stack.
    """
    values = characters = 0
    opened: list[tuple[str | None, int, int]] = []
    anchors: dict[str | None, tuple[int, int]] = {}
    for event in yaml.parse(text, FAST_LOADER):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values, characters))
            anchors[event.anchor] = (most_values, 0)  # An alias inside it would have no end.
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, values_before, characters_before = opened.pop()
            anchors[anchor] = (values - values_before, characters - characters_before)
        elif isinstance(event, yaml.ScalarEvent | yaml.AliasEvent):
            if isinstance(event, yaml.ScalarEvent):
                anchors[event.anchor] = (1, len(event.value))
            size = anchors.get(event.anchor, (1, 0))
            values, characters = values + size[0], characters + size[1]
        if len(opened) > MAX_DEPTH:
            raise YamlLimitError(f"is nested over {MAX_DEPTH} deep: flatten it")
        if values > most_values:
            raise YamlLimitError(f"holds over {most_values:,} values: split it")
        if characters > MAX_CHARACTERS:
            raise YamlLimitError(f"stands for over {MAX_CHARACTERS // 2**20} MiB of text: split it")
    return text
