"""The change set that a migration script makes. What cannot be read is a gap with its line."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Final

from sqlglot import exp
from sqlglot.errors import SqlglotError

from guards.core.changes import Change, Operation
from guards.core.snapshot import Gap
from guards.sql.parsing import UnresolvedSqlError, parse_sql
from guards.sql.reads import read_with_faults
from guards.sql.relations import UNLISTED, KnownTable
from guards.sql.scripts import ScriptStatement

# An ALTER that sqlglot cannot read, and that has none of these words, leaves the columns alone.
_RISKY: Final = re.compile(
    r"\b(?:drop|rename|type|modify|change|alter|swap|schema|replace|add (?!constraint)|detach)",
    re.IGNORECASE,
)
_HARMLESS: Final = re.compile(r"rename (?:constraint|index|key) \S+ to \S+", re.IGNORECASE)
_ALTER_HEAD: Final = re.compile(r"alter .*?\b(?:table|view) (?:if exists )?(?:only )?\S+ ", re.I)
_NOT_COLUMNS: Final = ("CONSTRAINT", "INDEX", "FOREIGN KEY", "CHECK")
_GIVES_A_VALUE: Final = (
    exp.DefaultColumnConstraint,
    exp.GeneratedAsIdentityColumnConstraint,
    exp.ComputedColumnConstraint,
    exp.AutoIncrementColumnConstraint,
)
_QUOTED: Final = 100

_Stated = tuple[Operation, str | None, str | None]


class _UnreadError(Exception):
    pass


@dataclass(frozen=True, slots=True)
class StoredTable:
    dialect: str
    columns: tuple[str, ...] = ()


@dataclass(slots=True)
class Script:
    """A change's `dataset` is the table's name before the script, as it was typed."""

    path: str
    changes: list[Change] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    replaced: list[ScriptStatement] = field(default_factory=list)
    """Each `CREATE OR REPLACE`, which is a change only if the table exists."""

    def add_gap(self, line: int | None, problem: str) -> None:
        self.gaps.append(Gap(self.path, f"line {line}: {problem}"))


def read_script(
    statements: Iterable[ScriptStatement], path: str, dialect_of_table: Callable[[str], str]
) -> Script:
    reader = _ScriptReader(Script(path), dialect_of_table)
    for statement in statements:
        try:
            reader.read(statement)
        except _UnreadError:
            quoted = statement.text[:_QUOTED]
            reader.script.add_gap(statement.line, f"the statement `{quoted}` could not be read")
    return reader.script


def resolve_replaced(script: Script, stored: Callable[[str], StoredTable | None]) -> None:
    """Make a drop of each column that a table loses by being made anew. The rest is a gap."""
    for statement in script.replaced:
        name, line = statement.tables[0], statement.line
        if table := stored(name):
            kept = _columns_made(statement.text, table.dialect, stored)
            script.changes += [
                Change(operation="drop", dataset=name, column=column, path=script.path, line=line)
                for column in table.columns
                if kept and column.lower() not in kept and not _is_moved(column, name, script)
            ]
            unknown = "values and types" if kept else "columns"
            script.add_gap(line, f"`{name}` is made anew: compare its {unknown} yourself")
    script.changes.sort(key=lambda change: change.line or 0)


def _columns_made(text: str, dialect: str, stored: Callable[[str], StoredTable | None]) -> set[str]:
    """Return none if they cannot all be told."""

    def resolve(parts: Sequence[str]) -> KnownTable:
        table = stored(".".join(parts))
        return KnownTable(".".join(parts), table.columns if table else ())

    try:
        create = next(iter(parse_sql(text, dialect)), None)
        if not isinstance(create, exp.Create) or create.find(
            exp.LikeProperty, exp.InheritsProperty
        ):
            return set()
        if isinstance(create.this, exp.Schema):
            return {each.name.lower() for each in create.this.expressions}
        query = create.expression
        if not isinstance(query, exp.Query):
            return set()
        names = query.named_selects
        if query.is_star or query.find(exp.Columns):
            names = list(read_with_faults(query.sql(dialect), dialect, resolve).layout)
    except (SqlglotError, UnresolvedSqlError):
        return set()
    return set() if UNLISTED in names else {name.lower() for name in names}


def _is_moved(column: str, table: str, script: Script) -> bool:
    own = (each for each in script.changes if _is_same(each.dataset, table))
    gone = (each.column or "" for each in own if each.operation in ("drop", "rename"))
    return column.lower() in map(str.lower, gone)


class _ScriptReader:
    def __init__(self, script: Script, dialect_of_table: Callable[[str], str]) -> None:
        self.script = script
        self._dialect_of_table = dialect_of_table
        self._former: dict[str, str | None] = {}
        """By a table's present name, the one it had before the script; None for a new table."""

    def read(self, statement: ScriptStatement) -> None:
        if statement.kind == "unknown":
            raise _UnreadError
        for name in statement.tables:
            table = self._former_name(name)
            if statement.kind in ("create", "replace"):
                self._create(name, statement)
            elif statement.kind == "drop" and table:
                self._add(table, statement, [("drop", None, None)])
            elif statement.kind == "alter":
                self._alter(name, table, statement)

    def _create(self, name: str, statement: ScriptStatement) -> None:
        earlier = [each for each in self.script.changes if _is_same(each.dataset, name)]
        drop = next((c for c in earlier if c.operation == "drop" and not c.column), None)
        if drop:  # Dropped and made anew, it is replaced, and its readers may not mind.
            self.script.changes.remove(drop)
        if drop or (statement.kind == "replace" and self._former_name(name)):
            self.script.replaced.append(statement)
        else:
            self._former[name.lower()] = None

    def _alter(self, name: str, table: str | None, statement: ScriptStatement) -> None:
        try:
            stated = list(_altered(statement.text, self._dialect_of_table(table or name)))
        except _UnreadError:
            if table:
                raise
            return
        if table:
            self._add(table, statement, stated)
        for operation, column, to in stated:
            if operation == "rename" and column is None:
                self._former[f"{name.rpartition('.')[0]}.{to}".lstrip(".").lower()] = table

    def _former_name(self, name: str) -> str | None:
        known = (old for new, old in reversed(self._former.items()) if _is_same(new, name))
        return next(known, name)

    def _add(self, table: str, statement: ScriptStatement, stated: Iterable[_Stated]) -> None:
        path, line = self.script.path, statement.line
        self.script.changes += (
            Change(operation=operation, dataset=table, column=column, to=to, path=path, line=line)
            for operation, column, to in stated
        )


def _is_same(first: str, second: str) -> bool:
    """One of the two may leave out the schema."""
    parts = (reversed(name.lower().split(".")) for name in (first, second))
    return all(one == other for one, other in zip(*parts, strict=False))


def _altered(text: str, dialect: str) -> Iterator[_Stated]:
    head = _ALTER_HEAD.match(text)
    actions = text[head.end() :] if head else ""
    if head and (_HARMLESS.fullmatch(actions) or not _RISKY.search(actions)):
        return
    try:
        statement = next(iter(parse_sql(f"ALTER TABLE t {actions}", dialect)), None)
    except SqlglotError:
        raise _UnreadError from None
    if not isinstance(statement, exp.Alter) or statement.find(exp.Command):
        raise _UnreadError
    for action in statement.actions:
        yield from _changes_in(action, dialect)


def _changes_in(action: exp.Expr, dialect: str) -> Iterator[_Stated]:
    match action:
        case exp.AlterRename():
            yield "rename", None, action.this.name
        case exp.RenameColumn():
            yield "rename", _column(action.this), action.args["to"].name
        case exp.Drop() if action.kind in ("COLUMN", "COLUMNS"):
            for named in action.args.get("tables") or [action.this]:
                for column in named.expressions if isinstance(named, exp.Schema) else [named]:
                    yield "drop", _column(column), None
        case exp.Schema():
            for definition in action.expressions:
                yield from _changes_in(definition, dialect)
        case exp.ColumnDef():
            yield "add", action.name, action.kind.sql(dialect) if action.kind else None
            if _is_required(action) and not action.find(*_GIVES_A_VALUE):
                yield "require", action.name, None
        case exp.AlterColumn():
            if kind := action.args.get("dtype"):
                yield "retype", action.name, kind.sql(dialect)
            if action.args.get("allow_null") is False:
                yield "require", action.name, None
        case exp.ModifyColumn():
            name, old = action.this.name, action.args.get("rename_from")
            if old and old.name.lower() != name.lower():
                yield "rename", old.name, name
            yield "retype", name, action.this.args["kind"].sql(dialect)
            if _is_required(action.this):
                yield "require", name, None
        case exp.Drop() if action.kind in _NOT_COLUMNS:
            pass
        case exp.AddConstraint() | exp.DropPrimaryKey():
            pass
        case _:
            raise _UnreadError


def _column(node: exp.Expr) -> str:
    if isinstance(node, exp.Column):
        return ".".join(part.name for part in node.parts)
    if not isinstance(node, exp.Identifier):  # Such as another dialect's `[name]`.
        raise _UnreadError
    return node.name


def _is_required(definition: exp.Expr) -> bool:
    constraint = definition.find(exp.NotNullColumnConstraint)
    return constraint is not None and not constraint.args.get("allow_null")
