"""Settings as a project's YAML and `config` calls state them, each string with its place."""

from typing import Any, Final

import yaml
from jinja2 import nodes as syntax

from guards.core.errors import InputError
from guards.core.yaml_limits import FAST_LOADER, YamlLimitError, bounded
from guards.dbt.jinja import calls_in
from guards.dbt.nodes import PROJECT_FILE, Node, PlacedText, config_of, entries_of

_HOOKS: Final = ("pre_hook", "post_hook", "pre-hook", "post-hook")


def document_in(path: str, text: str) -> Node:
    class PlacingLoader(FAST_LOADER):  # type: ignore[misc]
        pass

    def placed(_: object, node: yaml.ScalarNode) -> PlacedText:
        below = 2 if node.style in ("|", ">") else 1
        return PlacedText.at(node.value, path, node.start_mark.line + below)

    PlacingLoader.add_constructor("tag:yaml.org,2002:str", placed)
    try:
        document = yaml.load(bounded(text), PlacingLoader) or {}
    except YamlLimitError as error:
        raise InputError(f"`{path}` {error}") from None
    except (yaml.YAMLError, ValueError):
        document = None
    if not isinstance(document, dict):
        raise InputError(f"`{path}` is not YAML that dbt can read: run `dbt parse` to see why")
    return document


def configures_tests(project_file: str) -> bool:
    return bool(document_in(PROJECT_FILE, project_file).keys() & {"tests", "data_tests"})


def config_in(code: PlacedText) -> Node:
    return merged(*(_arguments(code, call) for call in calls_in(code, "config")))


def _arguments(text: PlacedText, call: syntax.Call) -> Node:
    """Return what a `config` call sets. A computed value is known by its names and strings."""

    def value_of(node: syntax.Node) -> Any:
        if isinstance(node, syntax.Dict):
            return {value_of(pair.key): value_of(pair.value) for pair in node.items}
        if isinstance(node, syntax.List | syntax.Tuple):
            return list(map(value_of, node.items))
        if isinstance(node, syntax.Const) and not isinstance(node.value, str):
            return node.value
        names = (f"{{{{ {each.name} }}}}" for each in node.find_all(syntax.Name))
        constants = [node] if isinstance(node, syntax.Const) else node.find_all(syntax.Const)
        written = " ".join([*names, *(str(each.value) for each in constants)])
        return PlacedText.at(written, text.path, text.line + node.lineno - 1)

    given = (value_of(each) for each in call.args if isinstance(each, syntax.Dict))
    return merged(*given, {keyword.key: value_of(keyword.value) for keyword in call.kwargs})


def merged(*configs: Node) -> dict[str, Any]:
    """A later setting replaces an earlier one, except that hooks and column types add up."""
    settings: dict[str, Any] = {}
    for key, value in (pair for config in configs for pair in config.items()):
        if key in _HOOKS:
            settings[key] = [*settings.get(key, ()), *as_list(value)]
        elif key == "column_types":
            settings[key] = {**settings.get(key, {}), **(value or {})}
        else:
            settings[key] = value
    return settings


def version_of(entry: Node, version: Node, latest: object) -> Node:
    own = entries_of(version, "columns")
    choice = next((each for each in own if "name" not in each), {})
    included, excluded = choice.get("include", "all"), choice.get("exclude") or ()
    columns = {
        column["name"]: column
        for column in entries_of(entry, "columns")
        if (included in ("all", "*") or column["name"] in included)
        and column["name"] not in excluded
    } | {column["name"]: column for column in own if "name" in column}
    return {**entry, **version, "v": None, "defined_in": None} | {
        "version": version.get("v"),
        "latest_version": latest,
        "columns": list(columns.values()),
        "config": merged(config_of(entry), config_of(version)),
    }


def is_folder(key: str, value: object) -> bool:
    """A setting whose value is a mapping may be written without its `+`."""
    settings = (*_HOOKS, "column_types", "contract", "partition_by")
    return isinstance(value, dict) and not key.startswith("+") and key not in settings


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else list(filter(None, [value]))
