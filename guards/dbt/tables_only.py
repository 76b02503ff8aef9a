"""A project's files, less all that has no part in making its tables."""

from collections.abc import Mapping
from typing import Any, Final

import yaml

from guards.core.yaml_limits import FAST_LOADER
from guards.dbt.files import PACKAGE_LISTS, ProjectFiles, folders_of

_READERS: Final = ("unit_tests", "semantic_models", "metrics", "saved_queries", "exposures")
_LEFT_OUT: Final = ("data_tests", "tests", *_READERS)
_HOLDERS: Final = ("models", "seeds", "snapshots", "sources", "tables", "versions", "columns")


def tables_only(files: Mapping[str, str]) -> dict[str, str]:
    """dbt renders no model until it has parsed every test and found every listed package."""
    tests = folders_of(files)["test"]
    kept = {
        path: text
        for path, text in files.items()
        if path not in PACKAGE_LISTS
        if not (path.startswith(tests) and path.endswith(".sql"))
    }
    for path, _ in ProjectFiles(files).documents:
        document = _without_readers(yaml.load(files[path], FAST_LOADER))
        kept[path] = yaml.safe_dump(document, sort_keys=False) if document else ""
    return kept


def _without_readers(entry: Any) -> Any:
    if isinstance(entry, list):
        return [_without_readers(each) for each in entry]
    if not isinstance(entry, dict):
        return entry
    return {
        key: _without_readers(value) if key in _HOLDERS else value
        for key, value in entry.items()
        if key not in _LEFT_OUT
    }
