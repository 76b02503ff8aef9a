"""A dbt test as a query for the rows that fail it, if its failure would stop a build."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, Final

from guards.dbt.jinja import without_jinja
from guards.dbt.project import DbtTest, Model, Project
from guards.jobs.incident.dbt_results import as_assertion
from guards.jobs.incident.rule import parse_rule, rule_of, tested_columns

_CONFIG_CALL: Final = re.compile(r"\{\{-?\s*config\s*\(.*?\}\}", re.DOTALL)
_SETTING: Final = re.compile(
    r"""\b(severity|enabled|error_if|fail_calc|limit)["']?\s*[=:]\s*(?:["']([^"']*)["']|(\w+))"""
)
_ANY_FAILURE: Final = ("!=0", "<>0", ">0", ">=1")


def failing_rows(test: DbtTest, model: Model, project: Project, dialect: str) -> str | None:
    """Return None for a test that only warns, or that only dbt could turn into SQL."""
    config = _config(test)
    stops = (
        str(config.get("severity", "error")).lower() == "error"
        and str(config.get("enabled", True)).lower() == "true"
        and str(config.get("error_if", "!=0")).replace(" ", "") in _ANY_FAILURE
        and str(config.get("fail_calc", "count(*)")).replace(" ", "").lower() == "count(*)"
        and str(config.get("limit")) != "0"
    )
    if not stops:
        return None
    if test.sql:
        return without_jinja(test.sql, lambda call, names: _relation(project, call, names))
    metadata = {"name": test.name.rpartition(".")[2], "kwargs": _plain(test.arguments)}
    assertion = as_assertion(test.name, metadata, test.column.strip('"`') or None)
    rule = rule_of(assertion, tested_columns(assertion), dialect)
    if rule is None:
        return None
    rows = f"(select * from {model.relation} where {config.get('where') or 'true'})"
    return parse_rule(rule, dialect, ()).bad_rows(rows, dialect)


def _config(test: DbtTest) -> dict[str, Any]:
    calls = " ".join(_CONFIG_CALL.findall(test.sql))
    written = {name: quoted or bare for name, quoted, bare in _SETTING.findall(calls)}
    given = {**test.arguments, **(test.arguments.get("config") or {})}
    return {key: value for key, value in given.items() if value is not None} | written


def _plain(arguments: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in arguments.items() if key != "config"}


def _relation(project: Project, call: str, names: Sequence[str]) -> str:
    ending = "." + ".".join(names if call == "source" else names[-1:])
    fitting = (
        m
        for m in project.values()
        if m.id.endswith(ending) and (m.kind == "source") == (call == "source")
    )
    return next((model.relation for model in fitting), "not_in_the_project")
