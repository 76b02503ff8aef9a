"""A project's own files, read without dbt into the nodes that its manifest would hold."""

import csv
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Final

from jinja2 import nodes as syntax

from guards.core.canonical import sha256
from guards.core.errors import InputError
from guards.dbt.jinja import blocks_in
from guards.dbt.manifest import project_of
from guards.dbt.nodes import PROJECT_FILE, Node, PlacedText, RefTargets, config_of, entries_of
from guards.dbt.project import Project
from guards.dbt.settings import as_list, config_in, document_in, is_folder, merged, version_of

__all__ = [
    "PACKAGE_LISTS",
    "PROJECT_FILE",
    "SETTINGS_FILES",
    "ProjectFiles",
    "folders_of",
    "read_projects",
]

PACKAGE_LISTS: Final = ("packages.yml", "dependencies.yml", "package-lock.yml")
SETTINGS_FILES: Final = (PROJECT_FILE, *PACKAGE_LISTS)

_FOLDERS: Final = ("model", "seed", "snapshot", "test", "macro", "analysis")
_OLDER_KEYS: Final = {"model": "source-paths", "seed": "data-paths"}
_IN_YAML: Final = {
    "unit_tests": "unit_test",
    "semantic_models": "semantic_model",
    "metrics": "metric",
    "saved_queries": "saved_query",
    "exposures": "exposure",
}
_TEST_KEYS: Final = ("data_tests", "tests")
Nodes = Iterator[tuple[str, Node]]


def folders_of(files: Mapping[str, str]) -> dict[str, tuple[str, ...]]:
    """Return where each kind of file lives, as prefixes of paths."""
    settings = document_in(PROJECT_FILE, files.get(PROJECT_FILE, ""))
    folders = {}
    for kind in _FOLDERS:
        names = settings.get(f"{kind}-paths") or settings.get(_OLDER_KEYS.get(kind, ""))
        names = names or ["analyses" if kind == "analysis" else f"{kind}s"]
        if not isinstance(names, list):
            raise InputError(f"`{kind}-paths` in {PROJECT_FILE} is not a list: correct it")
        folders[kind] = tuple(f"{str(name).rstrip('/')}/".removeprefix("./") for name in names)
    return folders


def read_projects(base: Mapping[str, str], head: Mapping[str, str]) -> tuple[Project, Project]:
    """The files are by their path in the project. Raises InputError for YAML that dbt refuses."""
    targets = RefTargets()
    # The commit that mends a file must be able to pass.
    broken = [path for path in base if base[path] != head.get(path) and _is_bad_yaml(path, base)]
    base = {**base, **{path: head.get(path, "") for path in broken}}
    before, after = (
        ProjectFiles(files).read(targets) if PROJECT_FILE in files else {} for files in (base, head)
    )
    return before, after


@dataclass(frozen=True)
class ProjectFiles:
    files: Mapping[str, str]
    """By their path in the project."""
    test_path: str = "tests"
    """Where a new test goes."""

    def read(self, targets: RefTargets | None = None) -> Project:
        try:
            found = (*self._sources(), *self._tables(), *self._scripts(), *self._declared())
            nodes = {id: node for id, node in found if _is_enabled(node)}
            return project_of({"nodes": nodes, "macros": dict(self._macros())}, targets)
        except (TypeError, AttributeError, ValueError, LookupError, syntax.Impossible) as error:
            # The YAML may hold anything.
            raise InputError(
                "a setting in the project's YAML has the wrong form: run `dbt parse` to see which"
            ) from error

    @cached_property
    def project(self) -> Project:
        return self.read()

    @property
    def name(self) -> str:
        return str(self._settings.get("name"))

    def model_path(self, name: str) -> str | None:
        return next((p for p in sorted(self.files) if p.split("/")[-1] == f"{name}.sql"), None)

    def source_call(self, schema: str, table: str) -> tuple[str, ...] | None:
        """Return the `source` under which the project declares a warehouse table."""
        for model in self.project.values():
            if (model.schema.lower(), model.table.lower()) == (schema.lower(), table.lower()):
                return "source", model.id.split(".")[2], model.name
        return None

    @cached_property
    def _settings(self) -> Node:
        return document_in(PROJECT_FILE, self.files.get(PROJECT_FILE, ""))

    @cached_property
    def _folders(self) -> dict[str, tuple[str, ...]]:
        return folders_of(self.files)

    @cached_property
    def documents(self) -> list[tuple[str, Node]]:
        paths = (p for p in sorted(self.files) if p.endswith((".yml", ".yaml")))
        documents = []
        for path in (path for path in paths if path not in SETTINGS_FILES):
            try:
                documents.append((path, document_in(path, self.files[path])))
            except InputError:
                if path.startswith(tuple(each for own in self._folders.values() for each in own)):
                    raise  # Elsewhere, dbt does not read it either.
        return documents

    def _texts(self, kind: str, *endings: str) -> Iterator[PlacedText]:
        for path, text in sorted(self.files.items()):
            # dbt builds nothing from an empty file.
            if path.startswith(self._folders[kind]) and path.endswith(endings) and text.strip():
                yield PlacedText.at(text, path, 1)

    def _described(self, key: str) -> Iterator[tuple[str, Node]]:
        return ((path, e) for path, document in self.documents for e in entries_of(document, key))

    def _node(self, kind: str, name: object, path: str, node: Node) -> tuple[str, Node]:
        return f"{kind}.{self.name}.{name}", {
            **node,
            "package_name": self.name,
            "original_file_path": path,
        }

    def _sources(self) -> Nodes:
        for path, source in self._described("sources"):
            for entry in entries_of(source, "tables"):
                node = {**source, **entry, "source_name": source["name"], "tables": None}
                node["schema"] = source.get("schema") or source["name"]
                node["config"] = {**config_of(source), **config_of(entry)}
                name = f"{source['name']}.{entry['name']}"
                yield from self._with_tests(*self._node("source", name, path, node))

    def _properties(self) -> dict[str, Node]:
        """What YAML says of each model, seed and snapshot, by the stem of its file."""
        described: dict[str, Node] = {}
        for _, entry in (
            e for key in ("models", "seeds", "snapshots") for e in self._described(key)
        ):
            name, versions = str(entry.get("name")), entries_of(entry, "versions")
            numbers = sorted(
                (each.get("v") for each in versions), key=lambda v: (len(str(v)), str(v))
            )
            described[name] = entry
            for version in versions:
                node = version_of(entry, version, entry.get("latest_version") or numbers[-1])
                described[version.get("defined_in") or f"{name}_v{node['version']}"] = node
                if node["version"] == node["latest_version"]:  # Its file may have no suffix.
                    described[name] = node
        return described

    def _tables(self) -> Nodes:
        described = self._properties()
        for kind, stem, text in self._definitions():
            node = {"name": stem, **described.get(stem, {}), "raw_code": text, "relation": None}
            in_code = {} if kind == "seed" else config_in(text)
            config = merged(*self._folder_configs(kind, text.path, stem), config_of(node), in_code)
            version = node.get("version")
            node["alias"] = config.get("alias") or (f"{node['name']}_v{version}" if version else "")
            node["config"] = node["unrendered_config"] = config
            node["language"] = "python" if text.path.endswith(".py") else "sql"
            if kind == "seed":
                header, _, rows = text.strip().partition("\n")
                names = next(csv.reader([header], delimiter=config.get("delimiter", ",")))
                node["header"] = [name.strip().lower() for name in names]
                node["raw_code"], node["checksum"] = "", {"checksum": sha256(rows.encode())}
            name = f"{node['name']}.v{version}" if version else node["name"]
            yield from self._with_tests(*self._node(kind, name, text.path, node))

    def _definitions(self) -> Iterator[tuple[str, str, PlacedText]]:
        for kind, endings in (("model", (".sql", ".py")), ("seed", (".csv",))):
            yield from ((kind, _stem(text.path), text) for text in self._texts(kind, *endings))
        for text in self._texts("snapshot", ".sql"):
            for first, last in blocks_in(text, "snapshot"):
                yield "snapshot", first.words[1], text.part(first.end, last.start)
        for path, entry in self._described("snapshots"):
            if relation := entry.get("relation"):
                query = f"select * from {{{{ {relation} }}}}"
                yield "snapshot", entry["name"], PlacedText.at(query, path, relation.line)

    def _folder_configs(self, kind: str, path: str, stem: str) -> Iterator[Node]:
        """What dbt_project.yml sets for each folder on the way to the file, the nearest last."""
        folder = next((each for each in self._folders[kind] if path.startswith(each)), "")
        steps = [f"{kind}s", self._settings.get("name"), *path.removeprefix(folder).split("/")[:-1]]
        level: Any = self._settings
        for step in (*steps, stem):
            if not isinstance(level := level.get(step), dict):
                return
            yield {
                key.removeprefix("+"): value
                for key, value in level.items()
                if isinstance(key, str) and not is_folder(key, value)
            }

    def _with_tests(self, id: str, node: Node) -> Nodes:
        yield id, node
        holders = (node, *entries_of(node, "columns")) if _is_enabled(node) else ()
        listed = ((h, t) for h in holders for key in _TEST_KEYS for t in h.get(key) or () if t)
        for number, (holder, test) in enumerate(listed):
            name, given = next(iter(test.items())) if isinstance(test, dict) else (test, None)
            if isinstance(test, dict) and "test_name" in test:
                name, given = test["test_name"], {**test, "test_name": None}
            given = dict(given) if isinstance(given, dict) else {}
            given |= given.pop("arguments", None) or {}
            yield f"test.{id}.{number}", {
                "attached_node": id,
                "column_name": given.get("column_name") if holder is node else holder.get("name"),
                "config": given.pop("config", None),
                "test_metadata": {"name": name, "kwargs": given},
                "package_name": node["package_name"],
            }  # fmt: skip

    def _scripts(self) -> Nodes:
        for text in self._texts("test", ".sql"):
            if "/fixtures/" not in text.path:
                node = {"name": _stem(text.path), "raw_code": text, "config": config_in(text)}
                yield self._node("test", node["name"], text.path, node)
        for key in ("on-run-start", "on-run-end"):
            for number, hook in enumerate(as_list(self._settings.get(key))):
                yield self._node("operation", f"{key}-{number}", PROJECT_FILE, {"raw_code": hook})

    def _declared(self) -> Nodes:
        for key, kind in _IN_YAML.items():
            for path, entry in self._described(key):
                node: dict[str, Any] = dict(entry)
                name = entry["name"]
                if kind == "exposure":
                    calls = as_list(node.pop("depends_on", None))
                    node["raw_code"] = "".join(f"{{{{ {call} }}}}" for call in calls)
                if kind == "unit_test":
                    node["given"] = list(map(self._with_rows, entries_of(node, "given")))
                    node["expect"], name = (
                        self._with_rows(node["expect"]),
                        f"{node['model']}.{name}",
                    )
                for measure in entries_of(node, "measures"):
                    if measure.get("create_metric"):
                        metric = {
                            "name": measure["name"],
                            "type_params": {"measure": measure["name"]},
                        }
                        yield self._node("metric", measure["name"], path, metric)
                yield self._node(kind, name, path, node)

    def _with_rows(self, fixture: Node) -> Node:
        texts = self._texts("test", ".csv", ".sql") if "fixture" in fixture else ()
        rows = (text for text in texts if _stem(text.path) == fixture["fixture"])
        return {**fixture, "rows": next(rows, fixture.get("rows"))}

    def _macros(self) -> Nodes:
        for text in (*self._texts("macro", ".sql"), *self._texts("test", ".sql")):
            for first, last in blocks_in(text, "macro", "test"):
                keyword, name = first.words[:2]
                name = f"test_{name}" if keyword == "test" else name
                node = {"name": name, "macro_sql": text.part(first.start, last.end)}
                yield self._node("macro", name, text.path, node)


def _is_bad_yaml(path: str, files: Mapping[str, str]) -> bool:
    try:
        document_in(path, files[path] if path.endswith((".yml", ".yaml")) else "")
    except InputError:
        return True
    return False


def _is_enabled(node: Node) -> bool:
    """A test may have the setting among its arguments."""
    given = (node.get("test_metadata") or {}).get("kwargs", {})
    return str({**given, **config_of(node)}.get("enabled")).lower() != "false"


def _stem(path: str) -> str:
    return path.rpartition("/")[2].rpartition(".")[0]
