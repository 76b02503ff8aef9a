"""What the statements that a pull request adds to its migrations do to tables."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Final

from guards.core.changes import Change
from guards.core.snapshot import Gap
from guards.dbt.project import Model, Project
from guards.sql.ddl import StoredTable, read_script, resolve_replaced
from guards.sql.scripts import ScriptStatement, statements_of

# What undoes a migration is not run when the pull request is merged.
_UNDO_FILE: Final = re.compile(r"(?:^|[/._-])(?:down|undo|rollback)\.sql$|(?:^|/)U\d[\d._]*__")
_UNDO_PART: Final = re.compile(r"^--\s*(?:\+goose\s+|\+?migrate[: ]\s*)down\b", re.I | re.M)
# Such a file is a model or a test of another dbt project in the repository.
_OF_DBT: Final = re.compile(r"^\s*\{\{-?\s*config\s*\(|\{\{-?\s*(?:ref|source)\s*\(", re.M)
# Defining a macro runs nothing, but a statement beside the definition may be a migration's.
_DEFINITION: Final = re.compile(
    r"\{%-?\s*(macro|test|snapshot|materialization)\s.*?(?:\{%-?\s*end\1\s*-?%\})|^\s*\{#.*?#\}",
    re.S | re.M,
)
_UNKNOWN: Final = StoredTable("")

Scripts = Mapping[str, tuple[str, str]]
"""The base and head text of each changed SQL file that is not dbt's."""


@dataclass(slots=True)
class Migrations:
    changes: list[Change] = field(default_factory=list)
    """Each names its table by a model's id."""
    gaps: list[Gap] = field(default_factory=list)
    """Each is about a file."""


def altered_tables(scripts: Scripts, project: Project) -> dict[str, Model]:
    """Return the tables that the scripts name, by id, so that they can be looked up first."""
    statements = (each for _, added in _added(scripts) for each in added if each.kind != "create")
    models = (_model_of(name, project) for each in statements for name in each.tables)
    return {model.id: model for model in models}


def read_migrations(
    scripts: Scripts, project: Project, stored_model: Callable[[str], StoredTable | None]
) -> Migrations:
    """`stored_model` gives None for a table that the catalog does not have."""

    def stored(name: str) -> StoredTable | None:
        return stored_model(_model_of(name, project).id)

    migrations = Migrations()
    for path, statements in _added(scripts):
        script = read_script(statements, path, lambda name: (stored(name) or _UNKNOWN).dialect)
        resolve_replaced(script, stored)
        migrations.gaps += script.gaps
        migrations.changes += (
            _in_project(change, project)
            for change in script.changes
            # Of a table that nobody knows, a new column is not worth a review.
            if change.operation not in ("add", "require") or stored(change.dataset)
        )
    return migrations


def _added(scripts: Scripts) -> Iterator[tuple[str, list[ScriptStatement]]]:
    for path, texts in sorted(scripts.items()):
        if not (_UNDO_FILE.search(path) or _OF_DBT.search(texts[1])):
            before, after = (statements_of(_what_runs(text)) for text in texts)
            known = {statement.text for statement in before}
            yield path, [each for each in after if each.text not in known or each.kind == "create"]


def _what_runs(text: str) -> str:
    """The lines keep their numbers."""
    forward = _UNDO_PART.split(text)[0]
    return _DEFINITION.sub(lambda found: "\n" * found[0].count("\n"), forward)


def _model_of(table: str, project: Project) -> Model:
    schema, name = f".{table}".lower().split(".")[-2:]
    sources = [
        model
        for model in project.values()
        if model.kind == "source" and model.table.lower() == name
        if schema in ("", model.schema.lower())
    ]
    if len(sources) == 1:
        return sources[0]
    return Model(".".join(filter(None, ("table", schema, name))), name, name, schema)


def _in_project(change: Change, project: Project) -> Change:
    """A project's columns are compared in lower case."""
    update = {"dataset": _model_of(change.dataset, project).id}
    if change.column:
        update["column"] = change.column.lower()
    if change.column and change.to and change.operation == "rename":
        update["to"] = change.to.lower()
    return change.model_copy(update=update)
