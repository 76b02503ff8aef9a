"""The macros by which a project says where its tables go. Only a profile shows their result."""

from collections.abc import Mapping
from typing import Final

from guards.dbt.jinja import blocks_in, spoken, tags_in

_NAMING: Final = ("generate_schema_name", "generate_database_name", "generate_alias_name")


def edited_naming_files(before: Mapping[str, str], after: Mapping[str, str]) -> list[str]:
    """Return the files in which such a macro is new, gone, or changed in more than its layout."""
    changed = [p for p in sorted({*before, *after}) if before.get(p) != after.get(p)]
    old, new = (_macros({p: side[p] for p in changed if p in side}) for side in (before, after))
    differing = (n for n in sorted({*old, *new}) if old.get(n, ("",))[1:] != new.get(n, ("",))[1:])
    return [(new.get(name) or old[name])[0] for name in differing]


def _macros(files: Mapping[str, str]) -> dict[str, tuple[str, ...]]:
    """Return by name each one's file, followed by its words."""
    found = {}
    for path, text in files.items():
        for first, last in blocks_in(text, "macro") if path.endswith(".sql") else ():
            if (name := first.words[1]).endswith(_NAMING):
                body = text[first.start : last.end]
                code = (word.strip("'\"") for tag in tags_in(body) for word in tag.words)
                found[name] = (path, *code, *spoken(body).split())
    return found
