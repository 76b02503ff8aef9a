"""A project as its own files describe it, read without dbt."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Final

import yaml

from guards.core.canonical import sha256
from guards.core.errors import InputError
from guards.core.yaml_limits import FAST_LOADER, YamlLimitError, bounded
from guards.dbt.project import DbtTest, Model, Project, place_of
from guards.dbt.template import rendered

PROJECT_FILE: Final = "dbt_project.yml"
Entry = Mapping[str, Any]

_FOLDERS: Final = ("model", "seed", "snapshot", "test", "macro", "analysis")
_COMMENT: Final = re.compile(r"\{#.*?#\}", re.DOTALL)
_CALL: Final = re.compile(r"\b(ref|source)\s*\(([^(){}]*)\)")
_LONE_CALL: Final = re.compile(rf"\{{\{{-?\s*{_CALL.pattern}\s*-?\}}\}}")
_ARGUMENTS: Final = re.compile(
    r"""\s*['"]([^'"]+)['"]\s*(?:,\s*['"]([^'"]+)['"]\s*)?"""
    r"""(?:,\s*v(?:ersion)?\s*=\s*['"]?([\w.]+)['"]?\s*)?,?\s*"""
)
_CONFIG: Final = re.compile(r"\bconfig\s*\(.*?\)\s*-?\}\}", re.DOTALL)
_SETTING: Final = re.compile(
    r"""\b(alias|materialized|enabled|schema|database)['"]?\s*[=:]\s*['"]?([\w$-]+)"""
)
_SNAPSHOT: Final = re.compile(
    r"\{%-?\s*snapshot\s+(\w+)\s*-?%\}(.*?)\{%-?\s*endsnapshot", re.DOTALL
)


class RefTargets:
    """What each `ref` and `source` means."""

    def __init__(self) -> None:
        self._models: dict[tuple[str, str, str], Model] = {}
        self.unknown: dict[str, Model] = {}
        """Named, but not defined here: a package's model, or one that was deleted."""

    def add(self, model: Model, source: object, version: object, latest: object) -> None:
        self._models[str(source or ""), model.name, str(version or "")] = model
        if version and str(version) == str(latest):
            self._models["", model.name, ""] = model

    def find(self, call: re.Match[str]) -> Model | None:
        if not (arguments := _ARGUMENTS.fullmatch(call[2])):
            return None
        first, second, version = arguments.groups("")
        source, name = first if call[1] == "source" else "", second or first
        if known := self._models.get((source, name, version)):
            return known
        id = ".".join(filter(None, ("external", source, name, version)))
        return self.unknown.setdefault(id, Model(id, name, name))


def render(template: str, targets: RefTargets) -> tuple[str | None, tuple[str, ...]]:
    """Return the SQL, or None if only dbt can render it, and the ids of the parents."""

    def relation(call: re.Match[str]) -> str:
        return parent.relation if (parent := targets.find(call)) else call[0]

    text = _COMMENT.sub("", template)
    parents = {parent.id for parent in map(targets.find, _CALL.finditer(text)) if parent}
    return rendered(_LONE_CALL.sub(relation, text), ""), tuple(sorted(parents))


def folders_of(files: Mapping[str, str]) -> dict[str, tuple[str, ...]]:
    """Return where each kind of file lives, as prefixes of paths."""
    settings = _document(files, PROJECT_FILE) if PROJECT_FILE in files else {}
    folders = {}
    for kind in _FOLDERS:
        names = settings.get(f"{kind}-paths") or ["analyses" if kind == "analysis" else f"{kind}s"]
        if not isinstance(names, list):
            raise InputError(f"`{kind}-paths` in {PROJECT_FILE} is not a list: correct it")
        folders[kind] = tuple(f"{str(name).rstrip('/')}/".removeprefix("./") for name in names)
    return folders


def read_projects(base: Mapping[str, str], head: Mapping[str, str]) -> tuple[Project, Project]:
    """The files are by their path in the project. Raises InputError for YAML that dbt refuses."""
    # One set of targets for both, so that a `ref` to a deleted model still means that model.
    targets = RefTargets()
    try:
        before = _Reader(base, targets).project()
        return before, _Reader(head, targets).project()
    except (TypeError, AttributeError, ValueError) as error:  # The YAML may hold anything.
        message = "a setting in the project's YAML has the wrong form: run `dbt parse` to see which"
        raise InputError(message) from error


class _Reader:
    def __init__(self, files: Mapping[str, str], targets: RefTargets) -> None:
        self._files, self._targets = files, targets
        self._settings = _document(files, PROJECT_FILE) if PROJECT_FILE in files else {}
        self._package = str(self._settings.get("name"))
        self._folders = folders_of(files)

    def project(self) -> Project:
        if not self._settings:
            return {}
        documents = [
            (path, _document(self._files, path))
            for kind in ("model", "seed", "snapshot")
            for path in self._paths(kind, ".yml", ".yaml")
        ]
        models = [*self._sources(documents), *self._nodes([each for _, each in documents])]
        singular = defaultdict(list)
        for path in self._paths("test", ".sql"):
            for parent in render(self._files[path], self._targets)[1]:
                singular[parent].append(DbtTest(_stem(path), sql=self._files[path]))
        project = {}
        for model in models:
            sql, parents = render(model.template, self._targets) if model.is_query else (None, ())
            sql = None if model.path.endswith(".py") else sql
            tests = (*model.tests, *singular[model.id])
            project[model.id] = replace(model, sql=sql, parents=parents, tests=tests)
        return self._targets.unknown | project

    def _paths(self, kind: str, *endings: str) -> list[str]:
        inside = (path for path in self._files if path.startswith(self._folders[kind]))
        return sorted(path for path in inside if path.endswith(endings))

    def _sources(self, documents: Sequence[tuple[str, Entry]]) -> Iterator[Model]:
        for path, document in documents:
            for source in _entries(document, "sources"):
                schema = str(source.get("schema") or source.get("name"))
                for entry in _entries(source, "tables"):
                    name = str(entry.get("name"))
                    id = f"source.{self._package}.{source.get('name')}.{name}"
                    table = str(entry.get("identifier") or name)
                    where = f"{source.get('database', '')}.{schema}"
                    model = Model(id, name, table, schema, path, where, tests=_tests(entry))
                    self._targets.add(model, source.get("name"), None, None)
                    yield model

    def _nodes(self, documents: Sequence[Entry]) -> Iterator[Model]:
        described: dict[str, tuple[Entry, Entry]] = {}
        for key in ("models", "seeds", "snapshots"):
            for entry in (entry for each in documents for entry in _entries(each, key)):
                name, versions = str(entry.get("name")), _entries(entry, "versions")
                described[name] = entry, {}
                for version in versions:
                    stem = version.get("defined_in") or f"{name}_v{version.get('v')}"
                    described[stem] = entry, version
                    if version.get("v") == _latest(entry):  # Its file may have no suffix.
                        described[name] = entry, version
        for kind, stem, path, text in self._definitions():
            entry, version = described.get(stem, ({}, {}))
            config = self._config(kind, path, stem)
            config |= (entry.get("config") or {}) | (version.get("config") or {})
            config |= dict(_SETTING.findall(" ".join(_CONFIG.findall(_COMMENT.sub("", text)))))
            if str(config.get("enabled")).lower() != "false":
                model = self._model(kind, stem, path, text, entry, version.get("v"), config)
                self._targets.add(model, None, version.get("v"), _latest(entry))
                yield model

    def _definitions(self) -> Iterator[tuple[str, str, str, str]]:
        for kind, endings in (("model", (".sql", ".py")), ("seed", (".csv",))):
            for path in self._paths(kind, *endings):
                if self._files[path].strip():  # dbt builds nothing from an empty file.
                    yield kind, _stem(path), path, self._files[path]
        for path in self._paths("snapshot", ".sql"):
            for name, text in _SNAPSHOT.findall(self._files[path]):
                yield "snapshot", name, path, text

    def _config(self, kind: str, path: str, stem: str) -> dict[str, Any]:
        """What dbt_project.yml sets for each folder on the way to the file, the nearest last."""
        folder = next(each for each in self._folders[kind] if path.startswith(each))
        steps = [f"{kind}s", self._package, *path.removeprefix(folder).split("/")[:-1], stem]
        config: dict[str, Any] = {}
        level: Any = self._settings
        for step in steps:
            if not isinstance(level := level.get(step), dict):
                break
            config |= {str(key).removeprefix("+"): value for key, value in level.items()}
        return config

    def _model(
        self, kind: str, stem: str, path: str, text: str, entry: Entry, v: object, config: Entry
    ) -> Model:
        name = str(entry.get("name", stem))
        types = dict(config.get("column_types") or {})
        if (config.get("contract") or {}).get("enforced"):
            types = {c.get("name"): c.get("data_type", "") for c in _entries(entry, "columns")}
        header: list[str] = []
        if kind == "seed":
            header = next(csv.reader(text.splitlines(), delimiter=config.get("delimiter", ",")), [])
            text = sha256(text.strip().partition("\n")[2].encode())
        return Model(
            id=f"{kind}.{self._package}.{name}" + (f".v{v}" if v else ""),
            name=name,
            table=str(config.get("alias") or (f"{name}_v{v}" if v else name)),
            path=path,
            template=text,
            columns=tuple(column.strip().lower() for column in header),
            types={str(column).lower(): str(each) for column, each in types.items()},
            ephemeral=config.get("materialized") == "ephemeral",
            tests=_tests(entry),
            place=place_of(config),
        )


def _document(files: Mapping[str, str], path: str) -> Entry:
    try:
        document = yaml.load(bounded(files[path]), FAST_LOADER) or {}
    except YamlLimitError as error:
        raise InputError(f"`{path}` {error}") from None
    except (yaml.YAMLError, ValueError):
        document = None
    if not isinstance(document, dict):
        raise InputError(f"`{path}` is not YAML that dbt can read: run `dbt parse` to see why")
    return document


def _entries(parent: Entry, key: str) -> list[Entry]:
    found = parent.get(key)
    return [each for each in found if isinstance(each, dict)] if isinstance(found, list) else []


def _latest(entry: Entry) -> object:
    numbers = [version.get("v") for version in _entries(entry, "versions")]
    return entry.get("latest_version") or max(
        numbers, key=lambda v: (len(str(v)), str(v)), default=None
    )


def _tests(entry: Entry) -> tuple[DbtTest, ...]:
    tests = []
    for holder in (entry, *_entries(entry, "columns")):
        column = "" if holder is entry else str(holder.get("name"))
        for test in filter(None, holder.get("data_tests") or holder.get("tests") or ()):
            name, given = next(iter(test.items())) if isinstance(test, dict) else (test, {})
            given = given if isinstance(given, dict) else {}
            arguments = given | (given.get("arguments") or {})
            arguments.pop("arguments", None)
            tests.append(DbtTest(str(name), arguments.pop("column_name", column), arguments))
    return tuple(tests)


def _stem(path: str) -> str:
    return path.rpartition("/")[2].rpartition(".")[0]
