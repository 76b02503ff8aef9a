"""dbt source that uses only `config`, `ref` and `source` can be read without dbt."""

import re
from collections.abc import Callable, Sequence

# What never closes is matched to the end and kept, so that the rest is searched only once.
_IGNORED = re.compile(
    r"\{#.*?#\}|\{\{-?\s*+config\s*+\(.*?\)\s*+-?\}\}|(?P<open>(?:\{#|\{\{-?\s*+config\s*+\().*)",
    re.DOTALL,
)
_RELATION = re.compile(r"\{\{-?\s*(ref|source)\s*\(([^(){}]*)\)\s*-?\}\}")
_ARGUMENT = re.compile(r"""(?:^|,)\s*(?:'([^']*)'|"([^"]*)")""")


def has_jinja(text: str) -> bool:
    return "{{" in text or "{%" in text


def without_jinja(text: str, relation: Callable[[str, Sequence[str]], str]) -> str | None:
    """Return plain SQL, or None if only dbt can render it.

    `relation` is given `ref` or `source` with the call's arguments, and returns the table's SQL.
    """

    def render(call: re.Match[str]) -> str:
        arguments = [single or double for single, double in _ARGUMENT.findall(call[2])]
        return relation(call[1], arguments) if arguments else call[0]

    rendered = _RELATION.sub(render, _IGNORED.sub(lambda piece: piece["open"] or "", text))
    return None if has_jinja(rendered) else rendered
