"""Has real dbt render the models that use more Jinja than `ref` and `source`.

There is no warehouse. A macro that asks for a table's columns is answered from what is known of
them, and a query of no table by an empty DuckDB. A model that reads a table is left out, and so is
one that lists them, which the empty database would answer wrongly and without complaint.
"""

import re
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Final

import orjson

from agent_graph.adapters.dbt import TIMEOUT_SECONDS, complaint, events_of, has_dbt, run_dbt
from agent_graph.adapters.output import write_texts
from guards.dbt.files import folders_of
from guards.dbt.manifest import project_of
from guards.dbt.project import Model, Project, aligned
from guards.dbt.shapes import Columns, Shapes
from guards.dbt.tables_only import tables_only
from guards.sql.relations import UNLISTED
from guards.sql.spelling import jinja_string

_MOST_ATTEMPTS: Final = 6
_MOST_ROUNDS: Final = 3
_OFFLINE: Final = (
    "--no-populate-cache", "--no-version-check", "--indirect-selection", "empty",
    "--log-level", "debug",
)  # fmt: skip
_INCREMENTAL: Final = re.compile(r"(?<!macro )\bis_incremental\(\)")
_FAILED_NODE: Final = re.compile(r"Error in (?:model|snapshot) (\w+)")
_NO_TABLE: Final = re.compile(r"Table with name .* does not exist|Catalog \S+ does not exist")
_LISTS_TABLES: Final = re.compile(r"information_schema|pg_catalog|duckdb_\w+|\bshow\s", re.I)
_QUERIES: Final = "it queries the warehouse meanwhile: compare two compiled manifests instead"
_ASKED: Final = "warrant is asked for "
_ANSWERS: Final = """
{% macro duckdb__get_columns_in_relation(relation) %}
    {% set tables = fromjson(TABLES) %}
    {% set whole = (relation.schema ~ '.' ~ relation.identifier) | lower %}
    {% set name = whole if whole in tables else relation.identifier | lower %}
    {% do log(ASKED ~ name, info=true) %}
    {% set columns = [] %}
    {% for column, type in tables.get(name, {}).items() %}
        {% do columns.append(api.Column(column, type or 'varchar')) %}
    {% endfor %}
    {% do return(columns) %}
{% endmacro %}
{% macro duckdb__list_relations_without_caching(schema) %}
    {% set rows = [] %}
    {% for name in fromjson(TABLES) if '.' not in name %}
        {% do rows.append([schema.database, name, schema.schema, 'table']) %}
    {% endfor %}
    {% do return(rows) %}
{% endmacro %}
"""
Tables = Mapping[str, Mapping[str, str]]
"""Each table's columns with their types, under `name`, and for a source `schema.name` too."""


@dataclass(slots=True)
class Rendering:
    models: dict[str, Model] = field(default_factory=dict)
    """Those that were waiting, and the models of packages that they read."""
    asked: dict[str, set[str]] = field(default_factory=dict)
    """By a model's id, the tables whose columns it asked for."""


def render_models(
    project: Project,
    ids: Collection[str],
    files: Mapping[str, str],
    packages: Path,
    stored: Columns,
    dialect: str,
) -> Rendering:
    """A model's columns may be known only once it is rendered, so this can take several rounds."""
    waiting = {id: project[id] for id in sorted(ids) if id in project and project[id].needs_dbt}
    rendering, given = Rendering(), None
    for _ in range(_MOST_ROUNDS if waiting else 0):
        asked = set().union(*rendering.asked.values())
        if given is not None and not asked:
            break
        tables = _tables({**project, **rendering.models}, ids, stored, dialect)
        if given is not None and all(tables.get(name) == given.get(name) for name in asked):
            break
        rendering, given = _render(project, waiting, files, packages, tables), tables
    for id, names in rendering.asked.items():
        if id in waiting and (unknown := [n for n in names if not (given or {}).get(n)]):
            reason = f"it asks for the columns of `{min(unknown)}`, which the catalog lacks"
            remedy = "run `dbt docs generate`"
            rendering.models[id] = replace(waiting[id], render_error=f"{reason}: {remedy}")
    return rendering


def _tables(project: Project, ids: Collection[str], stored: Columns, dialect: str) -> Tables:
    shapes, tables = Shapes(project, dialect, stored), {}
    models = (project[id] for id in sorted(ids) if id in project)
    for model in sorted(models, key=lambda model: model.kind != "source"):
        known, found = stored.get(model.id, {}), shapes.of(model.id).columns
        columns = {name: known.get(name) or value.type for name, value in found.items()}
        tables[model.table.lower()] = dict(known) if UNLISTED in columns else columns
        if model.kind == "source":
            tables[f"{model.schema}.{model.table}".lower()] = columns
    return tables


def _render(
    project: Project, waiting: Project, files: Mapping[str, str], packages: Path, tables: Tables
) -> Rendering:
    if not has_dbt():
        error = "dbt is not installed: install `datahub-warrant[dbt]`"
        return Rendering({id: replace(m, render_error=error) for id, m in waiting.items()})
    answers = _ANSWERS.replace("ASKED", jinja_string(_ASKED))
    answers = answers.replace("TABLES", jinja_string(orjson.dumps(tables).decode()))
    texts = {path: _INCREMENTAL.sub("false", text) for path, text in tables_only(files).items()}
    texts[f"{folders_of(files)['macro'][0]}warrant_answers.sql"] = answers
    with TemporaryDirectory() as scratch:
        home = Path(scratch).resolve()
        write_texts(home / "project", texts)
        if packages.is_dir():
            copy = home / "project" / packages.name
            shutil.copytree(packages, copy, symlinks=True, dirs_exist_ok=True)
        compiled, errors, asked = _compile(home, {model.name for model in waiting.values()})
    # A model that keeps its table under a new name goes by its old id.
    compiled = aligned(compiled, project)
    models = {}
    for id, model in waiting.items():
        if id in compiled and model.name not in errors:
            models[id] = replace(model, sql=compiled[id].sql, parents=compiled[id].parents)
        else:
            models[id] = replace(model, render_error=errors.get(model.name, "dbt has it disabled"))
    # A package's model is a table whose columns the catalog knows.
    packaged = {id for model in models.values() for id in model.parents} - project.keys()
    for id in packaged & compiled.keys():
        models[id] = replace(compiled[id], template="", sql=None, parents=())
    return Rendering(models, asked)


def _compile(home: Path, names: set[str]) -> tuple[Project, dict[str, str], dict[str, set[str]]]:
    """dbt stops at the first model that fails, so it is run again without that one."""
    errors: dict[str, str] = {}
    error, store = f"dbt did not finish in {TIMEOUT_SECONDS} seconds", home / "scratch.duckdb"
    for _ in range(_MOST_ATTEMPTS):
        wanted = names - errors.keys()
        arguments = ("compile", *_OFFLINE, "--select", *sorted(wanted))
        try:
            finished = run_dbt(home / "project", store, arguments, TIMEOUT_SECONDS, is_sealed=True)
        except subprocess.TimeoutExpired:
            break
        if not finished.returncode:
            asked = defaultdict(set)
            for event in events_of(finished):
                node, said = event["data"].get("node_info") or {}, event["info"]["msg"]
                if said.startswith(_ASKED) and node:
                    asked[node["unique_id"]].add(said.removeprefix(_ASKED))
                if _LISTS_TABLES.search(event["data"].get("sql", "")) and node:
                    errors[node["node_name"]] = _QUERIES
            manifest = orjson.loads((home / "target" / "manifest.json").read_bytes())
            return project_of(manifest), errors, dict(asked)
        said = complaint(finished, home)
        error = _QUERIES if _NO_TABLE.search(said) else f"dbt says: {said}"
        failed = wanted & set(_FAILED_NODE.findall(finished.stdout))
        errors |= dict.fromkeys(failed, error)
        if failed in (set(), wanted):
            break
    return {}, dict.fromkeys(names, error) | errors, {}
