"""dbt's nodes, as a manifest holds them, and what the names in them refer to."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Any, Final, Self

from guards.core.snapshot import StoredText
from guards.dbt.jinja import RelationCall, has_jinja, relations_in, spoken, tags_in
from guards.dbt.project import Model

Node = Mapping[str, Any]

PROJECT_FILE: Final = "dbt_project.yml"
TABLE_KINDS: Final = ("model", "seed", "snapshot", "source")
READER_KINDS: Final = ("semantic_model", "metric", "saved_query", "exposure")
_PYTHON_CALL: Final = re.compile(r"\bdbt\.((?:ref|source)\([^()]*\))")
_SECTIONS: Final = (
    *("nodes", "sources", "unit_tests"),
    *("semantic_models", "metrics", "saved_queries", "exposures"),
)


class PlacedText(str):
    """A string that knows where in the project's files it stands."""

    __slots__ = ("line", "path")
    path: str
    line: int

    @classmethod
    def at(cls, text: str, path: str, line: int) -> Self:
        placed = cls(text)
        placed.path, placed.line = path, line
        return placed

    def part(self, start: int, end: int) -> Self:
        line = self.line and self.line + self.count("\n", 0, start)
        return self.at(self[start:end], self.path, line)


def placed(text: str, node: Node) -> PlacedText:
    """A manifest knows the file that a node's code is from, but no line of it."""
    if isinstance(text, PlacedText):
        return text
    return PlacedText.at(text, node.get("original_file_path") or "", 0)


def nodes_of(manifest: Node, *kinds: str) -> dict[str, Node]:
    every = (pair for section in _SECTIONS for pair in (manifest.get(section) or {}).items())
    return {id: node for id, node in every if id.partition(".")[0] in kinds}


def code_of(node: Node) -> str:
    return node.get("raw_code") or node.get("raw_sql") or ""


def config_of(node: Node) -> Node:
    return node.get("config") or {}


def entries_of(parent: Node, key: str) -> list[Node]:
    """A manifest keeps by name what a YAML file lists."""
    found = parent.get(key)
    if isinstance(found, dict):
        return [{"name": name, **entry} for name, entry in found.items()]
    return [each for each in found if isinstance(each, dict)] if isinstance(found, list) else []


def strings_in(
    value: object, skipped: Collection[str], keys: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], str]]:
    """Yield each string at any depth, with the keys above it, unless one of those is skipped."""
    if isinstance(value, str):
        yield keys, value
    elif isinstance(value, list):
        for each in value:
            yield from strings_in(each, skipped, keys)
    elif isinstance(value, dict):
        for key, each in value.items():
            if each and key not in skipped:
                yield from strings_in(each, skipped, (*keys, str(key)))


class RefTargets:
    """What each `ref` and `source` means."""

    def __init__(self) -> None:
        self._models: dict[tuple[str, str, str], Model] = {}
        self.unknown: dict[str, Model] = {}
        """Named, but not defined here: a package's model, or one that was deleted."""

    def add(self, model: Model, node: Node) -> None:
        version = str(node.get("version") or "")
        self._models[node.get("source_name") or "", model.name, version] = model
        if version == str(node.get("latest_version")):
            self._models["", model.name, ""] = model

    def find(self, call: RelationCall) -> Model:
        source, name = call.names[0] if call.function == "source" else "", call.names[-1]
        if known := self._models.get((source, name, call.version)):
            return known
        id = ".".join(filter(None, ("external", source, name, call.version)))
        return self.unknown.setdefault(id, Model(id, name, name))

    def stand_in(self, id: str) -> Model:
        """For a model that only an earlier commit had."""
        name = next((model.name for model in self._models.values() if model.id == id), id)
        return Model(f"external.{name}", name, name)

    def ids_in(self, text: str) -> list[str]:
        """In YAML, a call may stand without its braces."""
        is_bare = "(" in text and not has_jinja(text)
        calls = relations_in(f"{{{{ {text} }}}}" if is_bare else text)
        return list(dict.fromkeys(self.find(call).id for call in calls))

    def parents_of(self, node: Node) -> tuple[str, ...]:
        if "depends_on" in node:
            return tuple(dict.fromkeys(node["depends_on"].get("nodes") or ()))
        code = code_of(node)
        if node.get("language") == "python":
            code = "".join(f"{{{{ {call} }}}}" for call in _PYTHON_CALL.findall(code))
        return tuple(sorted(self.ids_in(code)))


class Macros:
    """The project's own. Those of dbt and of a package know no column of this project."""

    def __init__(self, manifest: Node) -> None:
        self._root = (manifest.get("metadata") or {}).get("project_name")
        self._by_name: defaultdict[str, list[Node]] = defaultdict(list)
        for macro in (manifest.get("macros") or {}).values():
            # `adapter.dispatch` finds `postgres__cents` by the name `cents`.
            self._by_name[macro["name"].rpartition("__")[2]].append(macro)

    def _called_by(self, text: str, node: Node) -> list[Node]:
        found: dict[int, Node] = {}
        pending = [text]
        while pending:
            words = {word.strip("'\"") for tag in tags_in(pending.pop()) for word in tag.words}
            for word in sorted(words):
                for macro in self._by_name.get(word.rpartition("__")[2], ()):
                    is_own = macro["package_name"] in (self._root, node.get("package_name"))
                    if is_own and id(macro) not in found:
                        found[id(macro)] = macro
                        pending.append(macro["macro_sql"])
        return list(found.values())

    def bodies(self, text: str, node: Node) -> list[PlacedText]:
        """Of the macros that the node's text calls, at any depth."""
        return [placed(macro["macro_sql"], macro) for macro in self._called_by(text, node)]

    def texts(self, node: Node) -> tuple[StoredText, ...]:
        return tuple(
            StoredText(f"the macro {macro['name']} ({macro['original_file_path']})", text)
            for macro in self._called_by(code_of(node), node)
            if (text := spoken(macro["macro_sql"]).strip())
        )
