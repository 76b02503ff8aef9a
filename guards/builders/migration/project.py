"""What the user's own dbt project says, from the files that were read into the evidence."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import yaml

from guards.core.yaml_limits import bounded


@dataclass(frozen=True, slots=True)
class Project:
    files: Mapping[str, str]
    """The files that name the table, by their path in the project, exactly as they are."""
    test_path: str = "tests"

    def model_path(self, name: str) -> str | None:
        return next((p for p in sorted(self.files) if p.split("/")[-1] == f"{name}.sql"), None)

    def source_call(self, schema: str, table: str) -> tuple[str, ...] | None:
        """Return the `source` under which the project declares a warehouse table."""
        for _, document in self._documents():
            for source in _entries(document, "sources"):
                if (_text(source, "schema") or _text(source, "name")).lower() == schema.lower():
                    for entry in _entries(source, "tables"):
                        stored = _text(entry, "identifier") or _text(entry, "name")
                        if stored.lower() == table.lower():
                            return "source", _text(source, "name"), _text(entry, "name")
        return None

    def column_entries(
        self, call: tuple[str, ...], column: str
    ) -> Iterator[tuple[str, yaml.Node, list[yaml.Node]]]:
        """Yield each YAML entry of a column: its file, its node, and the list that holds it."""
        for path, table in self._tables(call):
            for entry in _named(table, "columns", column):
                yield path, entry, _entries(table, "columns")

    def declares(self, call: tuple[str, ...]) -> bool:
        return any(self._tables(call))

    def _tables(self, call: tuple[str, ...]) -> Iterator[tuple[str, yaml.Node]]:
        for path, document in self._documents():
            if call[0] == "ref":
                tables = _named(document, "models", call[1])
            else:
                sources = _named(document, "sources", call[1])
                tables = [t for source in sources for t in _named(source, "tables", call[2])]
            yield from ((path, table) for table in tables)

    def _documents(self) -> Iterator[tuple[str, yaml.Node]]:
        for path, text in sorted(self.files.items()):
            try:
                if not path.endswith(".sql") and (
                    document := yaml.compose(bounded(text), yaml.SafeLoader)
                ):
                    yield path, document
            except yaml.YAMLError:
                continue  # dbt reports it, and no entry of it can be edited.


def child(node: yaml.Node, key: str) -> yaml.Node | None:
    pairs = node.value if isinstance(node, yaml.MappingNode) else ()
    return next((value for name, value in pairs if name.value == key), None)


def _entries(node: yaml.Node, key: str) -> list[yaml.Node]:
    found = child(node, key)
    return list(found.value) if isinstance(found, yaml.SequenceNode) else []


def _named(node: yaml.Node, key: str, name: str) -> list[yaml.Node]:
    return [entry for entry in _entries(node, key) if _text(entry, "name").lower() == name.lower()]


def _text(node: yaml.Node, key: str) -> str:
    found = child(node, key)
    return str(found.value) if isinstance(found, yaml.ScalarNode) else ""
