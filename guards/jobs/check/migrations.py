"""What the `ALTER TABLE` and `DROP TABLE` statements that a pull request adds do to tables."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Final

from sqlglot import exp
from sqlglot.errors import SqlglotError

from guards.dbt.project import Model, Project
from guards.jobs.check.changes import Found
from guards.sql.parsing import parse_sql

_DIALECTS: Final = ("postgres", "mysql", "snowflake", "bigquery", "tsql")
_COMMENT: Final = re.compile(r"--[^\n]*|/\*.*?\*/", re.DOTALL)
_STATEMENT: Final = re.compile(
    r"\b(?:alter\s+table|drop\s+(?:table|(?:materialized\s+)?view)|rename\s+table|sp_rename)\b"
    r"(?:'[^']*'|[^;])*",
    re.IGNORECASE,
)
_RISKY: Final = re.compile(r"(?:\b|sp_)(?:drop|rename|type|modify|change|alter\s+column)\b", re.I)
# What undoes a migration is not run when the pull request is merged.
_UNDO_FILE: Final = re.compile(r"(?:^|[/._-])(?:down|undo|rollback)\.sql$|(?:^|/)U\d[\d._]*__")
_UNDO_PART: Final = re.compile(r"^--\s*(?:\+goose\s+|\+?migrate[: ]\s*)down\b", re.I | re.M)
_SCRATCH: Final = re.compile(r"\bcreate\s+temp(?:orary)?\s+table\s+(\w+)", re.IGNORECASE)
_VIEW: Final = re.compile(r"\bcreate\s[\w\s]{0,40}?view\s+(?:if not exists\s+)?([^\s(]+)")
_HARMLESS: Final = re.compile(r"alter table \S+ rename (?:constraint|index) \S+ to \S+", re.I)


@dataclass(slots=True)
class Migrations:
    changes: list[Found] = field(default_factory=list)
    tables: dict[str, Model] = field(default_factory=dict)
    """The altered tables that the dbt project does not declare as sources."""
    gaps: list[tuple[str, str]] = field(default_factory=list)
    """The path and the message."""

    def read(self, path: str, before: str, after: str, project: Project) -> None:
        if _UNDO_FILE.search(path):
            return
        known = set(_statements(before))
        scratch = set(_SCRATCH.findall(after.lower()))
        views = {name.rpartition(".")[2].strip('"`') for name in _VIEW.findall(after.lower())}
        for text in _statements(after):
            if text in known or _HARMLESS.fullmatch(text) or not _RISKY.search(text):
                continue
            if (parsed := _parse(text)) is None:
                self.gaps.append((path, f"the statement `{text[:100]}` could not be read"))
                continue
            statement, dialect = parsed
            for table in statement.args.get("tables") or [statement.this]:
                if table.name.lower() in views:
                    message = f"the view `{table.name}` is made anew: compare its columns yourself"
                    self.gaps.append((path, message))
                elif table.name.lower() not in scratch:
                    self.changes += _changes(statement, self._id(table, project), path, dialect)

    def _id(self, table: exp.Table, project: Project) -> str:
        # BigQuery's `project.dataset.table` may be one quoted name.
        schema, name = f"{table.db}.{table.name}".lower().split(".")[-2:]
        sources = [
            model.id
            for model in project.values()
            if model.kind == "source" and model.table.lower() == name
            if schema in ("", model.schema.lower())
        ]
        if len(sources) == 1:
            return sources[0]
        id = ".".join(filter(None, ("table", schema, name)))
        self.tables[id] = Model(id, name, name, schema)
        return id


def _statements(text: str) -> list[str]:
    forward = _COMMENT.sub(" ", _UNDO_PART.split(text)[0])
    return [" ".join(statement.split()) for statement in _STATEMENT.findall(forward)]


def _parse(text: str) -> tuple[exp.Expr, str] | None:
    for dialect in _DIALECTS:
        try:
            statement = next(iter(parse_sql(text, dialect)), None)
        except SqlglotError:
            continue
        if not isinstance(statement, exp.Alter | exp.Drop) or statement.find(exp.Command):
            continue
        # Other dialects take SQL Server's `[name]` for an array.
        if not any(isinstance(each.parent, exp.Drop) for each in statement.find_all(exp.Array)):
            return statement, dialect
    return None


def _changes(statement: exp.Expr, id: str, path: str, dialect: str) -> Iterator[Found]:
    if isinstance(statement, exp.Drop) or statement.find(exp.AlterRename):
        yield Found(id, "delete", path)
    for action in statement.args.get("actions") or ():
        if isinstance(action, exp.RenameColumn):
            old, new = action.this.name, action.args["to"].name
            yield Found(id, "rename", path, (old.lower(),), new.lower())
        elif isinstance(action, exp.Drop) and action.kind == "COLUMN":
            for column in action.args.get("tables") or [action.this]:
                yield Found(id, "drop", path, (column.name.lower(),))
        elif isinstance(action, exp.AlterColumn) and (kind := action.args.get("dtype")):
            yield Found(id, "retype", path, (action.name.lower(),), kind.sql(dialect))
        elif isinstance(action, exp.ModifyColumn):
            name = action.this.name.lower()
            old = (
                action.args["rename_from"].name.lower() if action.args.get("rename_from") else name
            )
            if old != name:
                yield Found(id, "rename", path, (old,), name)
            yield Found(id, "retype", path, (old,), action.this.args["kind"].sql(dialect))
