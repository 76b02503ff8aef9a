"""Reads a workflows file, with errors that give the line."""

import re
from collections.abc import Sequence
from copy import deepcopy
from typing import Any, Final

import yaml
from pydantic import ValidationError

from agent_graph.adapters.inputs import respelt
from guards.core.errors import InputError
from guards.core.yaml_limits import FAST_LOADER, YamlLimitError, bounded
from guards.jobs.drift.trips import without_secrets
from guards.jobs.drift.workflows import Workflows, loose_ends

MAX_VALUES: Final = 200_000
_JSON_SCALAR: Final = re.compile(
    r"true|false|-?(0|[1-9]\d{0,300})(\.\d+)?(e[-+]?\d+)?", re.IGNORECASE
)


class _Loader(FAST_LOADER):  # type: ignore[misc]
    """Requests are sent as JSON, so a date, `NO`, `01234` and `12:30` stay as they were typed."""


def _scalar(loader: yaml.SafeLoader, node: yaml.Node) -> Any:
    is_json = isinstance(node.value, str) and _JSON_SCALAR.fullmatch(node.value)
    return yaml.SafeLoader.yaml_constructors[node.tag](loader, node) if is_json else node.value


for _kind in ("timestamp", "bool", "int", "float"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_kind}", _scalar)


def traceable(text: str, path: str) -> str:
    """Return the file as a trace may hold it: without a credential that was typed into it."""
    typed = parse_workflows(text, path).model_dump(
        mode="json", by_alias=True, exclude_defaults=True
    )
    kept = deepcopy(typed)
    for workflow in kept["workflows"]:
        for holder in (workflow, *workflow["steps"]):
            sent = holder.keys() & {"headers", "variables", "request"}
            holder |= {key: without_secrets(holder[key]) for key in sent}
    return text if kept == typed else yaml.safe_dump(kept)


def parse_workflows(text: str, path: str) -> Workflows:
    try:
        root = yaml.compose(bounded(text, MAX_VALUES), _Loader)
        if root is None:
            raise InputError(f"`{path}` is empty: list its `workflows`, as in docs/drift.md")
        _check_keys(root, path)
        workflows = Workflows.model_validate(respelt(_values(root), Workflows))
    except YamlLimitError as error:
        raise InputError(f"`{path}` {error}") from None
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None)
        line = f", line {mark.line + 1}" if mark else ""
        if mark and text[mark.index : mark.index + 1] == "\t":
            problem = "indent with spaces, not tabs"
        raise InputError(f"in `{path}`{line}: not valid YAML ({problem or 'unreadable'})") from None
    except ValidationError as error:
        errors = error.errors(include_input=False)
        # A misspelt key also makes the right one missing, and is the one to show.
        first = min(errors, key=lambda each: each["type"] != "extra_forbidden")
        problem = (
            first["msg"]
            .removeprefix("Value error, ")
            .replace("Extra inputs are not permitted", "no such key")
        )
        key = next((part for part in reversed(first["loc"]) if isinstance(part, str)), "workflows")
        message = f"`{key}`: {problem[0].lower()}{problem[1:]}"
        raise InputError(f"in `{path}`, line {_line(root, first['loc'])}: {message}") from None
    for number, workflow in enumerate(workflows.workflows):
        for place, problem in loose_ends(workflow):
            line_number = _line(root, ("workflows", number, *place))
            raise InputError(f"in `{path}`, line {line_number}: {problem}")
    return workflows


def _values(root: yaml.Node) -> Any:
    try:
        return _Loader("").construct_document(root)
    except (ValueError, LookupError):
        raise yaml.MarkedYAMLError(problem="a value does not fit its `!!` tag") from None


def _check_keys(root: yaml.Node, path: str) -> None:
    """Of two equal keys, YAML drops the first."""
    pending = [root]
    for node in pending:
        if isinstance(node, yaml.MappingNode):
            pending += (value for _, value in node.value)
            seen = set()
            for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
                if key.value in seen:
                    line = key.start_mark.line + 1
                    raise InputError(f"in `{path}`, line {line}: `{key.value}` is given twice")
                seen.add(key.value)
        elif isinstance(node, yaml.SequenceNode):
            pending += node.value


def _line(node: yaml.Node | None, place: Sequence[str | int]) -> int:
    line = 1
    for part in place:
        if isinstance(node, yaml.MappingNode):
            key, node = next(
                (pair for pair in node.value if str(pair[0].value).lower() == str(part).lower()),
                (None, None),
            )
            line = key.start_mark.line + 1 if key else line
        elif isinstance(node, yaml.SequenceNode) and isinstance(part, int):
            node = item = node.value[part]
            line = item.start_mark.line + 1
    return line
