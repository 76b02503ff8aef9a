"""YAML that would exhaust the loader is refused before anything is built from it."""

import pytest

from guards.core.yaml_limits import MAX_CHARACTERS, MAX_DEPTH, MAX_VALUES, YamlLimitError, bounded


def nested(depth):
    return "[" * depth + "]" * depth


def repeated(value, times):
    return f"[&a {value}{', *a' * (times - 1)}]"


@pytest.mark.parametrize(
    ("text", "most", "cause"),
    [
        (nested, MAX_DEPTH, "nested over"),
        (lambda times: repeated(["x"] * 998, times), MAX_VALUES // 999, "values"),
        (lambda times: repeated("x" * 2**15, times), MAX_CHARACTERS // 2**15, "MiB of text"),
    ],
    ids=["depth", "values", "characters"],
)
def test_each_limit_is_exact_and_counts_what_an_alias_stands_for(text, most, cause):
    assert bounded(text(most)) == text(most)
    with pytest.raises(YamlLimitError, match=cause):
        bounded(text(most + 1))
