"""The edits of what names a column and is no query: YAML, configs, hooks and unit tests' rows.

Each mention is spelt as a word of its own, and the project is read again. Its readers then say
which of those words are the column, by the same rules with which the gate finds them.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Final

import yaml

from guards.dbt.files import PROJECT_FILE, ProjectFiles, folders_of
from guards.dbt.project import Model
from guards.sql.mentions import mentions
from guards.sql.statement import Edit, Source

_IN_A_CALL: Final = re.compile(r"""\b(?:ref|source)\s*\([^()]*\Z""")
_COLUMNS_AS_KEYS: Final = ("rows", "column_types", "+column_types")
_DESCRIBED: Final = (
    ("models", "columns", "name"),
    ("models", "versions", "columns", "name"),
    ("sources", "tables", "columns", "name"),
)


@dataclass(frozen=True, slots=True)
class Mention:
    path: str
    start: int
    end: int
    keys: tuple[str, ...] = ()
    """In YAML, the keys above it."""
    holders: tuple[yaml.MappingNode, ...] = ()

    def setting(self, key: str, depth: int = -1) -> yaml.Node | None:
        return next((value for name, value in self.holders[depth].value if name.value == key), None)

    def describes_column_of(self, table: Model) -> bool:
        if self.keys not in _DESCRIBED or self.keys[0] != f"{table.kind}s":
            return False
        names = [getattr(self.setting("name", depth), "value", "") for depth in (1, 2)]
        return (
            names == table.id.split(".")[2:] if table.kind == "source" else names[0] == table.name
        )


@dataclass(frozen=True, slots=True)
class SettingEdit:
    mention: Mention
    edit: Edit
    reader: str
    """Its name, such as `the unit test totals`; empty for the column's own description."""


def edit_settings(
    files: Mapping[str, str], tables: Collection[str], old: str, new: str, left: Collection[str]
) -> Iterator[SettingEdit]:
    """`tables` are the ids of those that have the new name. The files in `left` are passed over."""
    found = [each for path in sorted(files) if path not in left for each in _in(path, files, old)]
    words = {f"mention_{number}_": each for number, each in enumerate(found)}
    edits = defaultdict(list)
    for word, each in words.items():
        edits[each.path].append(Edit(each.start, each.end, word))
    marked = {path: Source(files[path], "").edited(own) for path, own in edits.items()}
    project = ProjectFiles({**files, **marked}).project
    readers: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for model in project.values():
        for reader in model.readers:
            if not reader.id or reader.id.startswith("semantic_model."):
                for word in words.keys() & reader.columns.keys():
                    readers[word][model.id] = reader.name
    shared = (PROJECT_FILE, *folders_of(files)["macro"])
    for word, each in words.items():
        own = [name for id, name in readers[word].items() if id in tables]
        if each.path.startswith(shared) and len(own) < len(readers[word]):
            continue  # Other tables need the old name there.
        if own or any(each.describes_column_of(project[id]) for id in tables if id in project):
            yield SettingEdit(each, _edit(each, files[each.path], new), next(iter(own), ""))


def added_to_contract(described: Mention, text: str, new: str) -> Edit | None:
    """Return an entry for the new column before the old one's, while the model has both."""
    entry, kind = described.holders[-1], described.setting("data_type")
    if kind is None:
        return None
    written, start = text[kind.start_mark.index : kind.end_mark.index], entry.start_mark.index
    dash = text[text.rfind("\n", 0, start) + 1 : start]
    if entry.flow_style:
        between = f"\n{dash}" if dash.strip() == "-" else ", "
        return Edit(start, start, f"{{name: {new}, data_type: {written}}}{between}")
    return Edit(start, start, f"name: {new}\n{' ' * len(dash)}data_type: {written}\n{dash}")


def _edit(mention: Mention, text: str, new: str) -> Edit:
    """A measure or a dimension keeps its name, which metrics and their users go by."""
    if mention.keys[:1] != ("semantic_models",) or mention.keys[-1] != "name":
        return Edit(mention.start, mention.end, new)
    holder, name = mention.holders[-1], mention.setting("name")
    end = name.end_mark.index if name else mention.end
    if holder.flow_style:
        return Edit(end, end, f", expr: {new}")
    end += len(re.split(r"\r?\n", text[end:], maxsplit=1)[0])
    return Edit(end, end, f"\n{' ' * holder.start_mark.column}expr: {new}")


def _in(path: str, files: Mapping[str, str], old: str) -> Iterator[Mention]:
    text = files[path]
    places = [Mention(path, 0, len(text))] if mentions(text, old) else []
    if places and path.endswith((".yml", ".yaml")):
        try:
            places = list(_scalars(path, yaml.compose(text, yaml.SafeLoader), (), (), set()))
        except yaml.YAMLError:
            return  # dbt does not read it either.
    for place in places:
        for found in mentions(text[place.start : place.end], old):
            start, end = place.start + found.start(), place.start + found.end()
            if not _IN_A_CALL.search(text, max(0, start - 200), start):
                yield Mention(path, start, end, place.keys, place.holders)


def _scalars(
    path: str,
    node: yaml.Node | None,
    keys: tuple[str, ...],
    holders: tuple[yaml.MappingNode, ...],
    seen: set[int],
) -> Iterator[Mention]:
    """Yield each value, and each key that is a column's name. An anchor's is yielded once."""
    if node is None or id(node) in seen:
        return
    seen.add(id(node))
    if isinstance(node, yaml.MappingNode):
        for key, value in node.value:
            if keys and keys[-1] in _COLUMNS_AS_KEYS:
                yield from _scalars(path, key, keys, holders, seen)
            yield from _scalars(path, value, (*keys, str(key.value)), (*holders, node), seen)
    elif isinstance(node, yaml.SequenceNode):
        for each in node.value:
            yield from _scalars(path, each, keys, holders, seen)
    else:
        yield Mention(path, node.start_mark.index, node.end_mark.index, keys, holders)
