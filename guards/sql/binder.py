"""The one column resolver: `bind` says what every name in a script means."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Final

from sqlglot import exp

from guards.sql.expressions import QUERIES, Binding
from guards.sql.parsing import Name, UnresolvedSqlError, is_named, name_parts
from guards.sql.queries import QueryBinder
from guards.sql.relations import UNLISTED, Field, Refs, Relation, Resolve, Scope, named, refs_of
from guards.sql.sources import clauses_of

_HOUSEKEEPING: Final = (
    exp.Analyze, exp.Comment, exp.Commit, exp.Declare, exp.Drop, exp.EndStatement, exp.Grant,
    exp.Rollback, exp.Set, exp.Transaction, exp.TruncateTable, exp.Use,
)  # fmt: skip


@dataclass(frozen=True, slots=True)
class BoundScript:
    binding: Binding
    result: Relation
    """All that its statements select or write, apart from temporary tables."""
    written: Refs
    """The stored columns that it gives values to."""
    defines_columns: bool
    """The result's columns are those of a query, and not those of a table that is already there."""


def bind(
    statements: Sequence[exp.Expr],
    dialect: str,
    resolve: Resolve,
    disguised: frozenset[str] = frozenset(),
) -> BoundScript:
    """No tree is edited. Raises UnresolvedSqlError for a statement of an unfamiliar kind."""
    binder = _ScriptBinder(dialect, resolve, disguised)
    try:
        for statement in statements:
            binder.statement(statement)
    except RecursionError:
        raise UnresolvedSqlError("is nested too deeply to follow") from None
    return BoundScript(binder.binding, binder.result, binder.written, binder.defines_columns)


class _ScriptBinder(QueryBinder):
    def __init__(self, dialect: str, resolve: Resolve, disguised: frozenset[str]) -> None:
        super().__init__(dialect, resolve, disguised)
        self.result = Relation([])
        self.written: Refs = frozenset()
        self.defines_columns = False
        self._temporary: set[Name] = set()
        self._variables = Scope()

    def statement(self, node: exp.Expr) -> None:
        if isinstance(node, QUERIES):
            into = node.args.get("into")
            self._create(node, into.this if into else None, self.query(node, self._variables))
            return
        self.ctes(node, self._variables)
        if isinstance(node, exp.Create) and node.kind in ("TABLE", "VIEW") and node.expression:
            self._create(node, node.this, self.query(node.expression, self._variables))
        elif isinstance(node, exp.Create) and _lists_columns(node):
            columns = node.this.find_all(exp.ColumnDef)
            empty = [Field(column.name.lower(), frozenset()) for column in columns]
            self._make(node, node.this.this, Relation(empty))
        elif isinstance(node, exp.Insert):
            self._insert(node)
        elif isinstance(node, exp.Update | exp.Delete | exp.Merge):
            self._edit(node)
        elif _is_housekeeping(node):
            # A variable can be used for anything, so what it is set from may decide rows.
            for each in node.walk(prune=lambda n: isinstance(n, QUERIES)):
                if isinstance(each, QUERIES):
                    self.result.rows |= self.values.refs(each, Scope(self._variables))
                elif isinstance(each.parent, exp.DeclareItem) and isinstance(each, exp.Identifier):
                    self._variables.fields.append(Field(each.name.lower(), frozenset()))
        else:
            raise UnresolvedSqlError("has a statement that is neither a query nor a write")

    def _create(self, node: exp.Expr, target: exp.Expr | None, relation: Relation) -> None:
        names = [column.name for column in target.expressions] if target else []
        if target and names:
            self._land([name.lower() for name in names], relation.fields)
            relation = replace(relation, fields=self.labelled(target, relation.fields, names))
        table = target.find(exp.Table) if target else None
        if table:
            self._make(node, table, relation)
        if not (table and name_parts(table) in self._temporary):
            self.defines_columns = not self.result.fields
            self.result.node = relation.node
            self._give(relation.fields, relation.rows)

    def _make(self, statement: exp.Expr, table: exp.Table, relation: Relation) -> None:
        name = name_parts(table)
        if _is_temporary(statement, table):
            self._temporary.add(name)
        if name in self._temporary or not self.resolve(name):
            self.made[name] = relation

    def _insert(self, node: exp.Insert) -> None:
        table = node.this.this if isinstance(node.this, exp.Schema) else node.this
        if not is_named(table) or not node.expression:
            raise UnresolvedSqlError("has an INSERT of an unfamiliar form")
        source, target = self.query(node.expression, self._variables), self.stored(table)
        names = [each.name.lower() for each in node.this.expressions or target.fields]
        fields = source.fields
        if names != [UNLISTED] and not node.args.get("by_name"):
            self._land(names, fields)
            if len(names) == len(fields):
                fields = self.labelled(node, fields, names)
        else:
            self._land([each.name for each in fields], fields)
        scope, rows = Scope(self._variables), source.rows
        if node.args.get("conflict") or node.args.get("returning"):
            self.source(table, scope)
            scope.items.append(replace(scope.items[0], alias="excluded", fields=fields))
            scope.parent = self.binding.scopes.get(id(node.expression))
        for _, clause in clauses_of(node):
            rows |= self.values.refs(clause, scope)
        self._write(table, fields, rows)

    def _edit(self, node: exp.Update | exp.Delete | exp.Merge) -> None:
        using, start = node.args.get("using") or [], node.args.get("from_")
        tables = [
            *(using if isinstance(using, list) else [using]),
            *([start.this] if start else []),
        ]
        # In T-SQL the target may be only an alias from the FROM clause.
        twins = (t for each in tables for t in each.find_all(exp.Table) if t.parent_select is None)
        twin = next((t for t in twins if _is_named_by(t, node.this)), None)
        target = twin or node.this
        if not is_named(target):
            raise UnresolvedSqlError("writes to something other than a table")
        scope = Scope(self._variables)
        rows = frozenset().union(
            *(self.source(each, scope)[1] for each in (tables if twin else [target, *tables]))
        )
        fields = self._assigned(node.expressions, scope)
        for key, clause in clauses_of(node):
            if key not in ("using", "whens", "tables"):
                rows |= self.values.refs(clause, scope)
        for when in node.args["whens"].expressions if node.args.get("whens") else ():
            # A row with no match has only the columns of its own side.
            is_new = not when.args.get("matched") and not when.args.get("source")
            own = [each for item in scope.items[1:] for each in item.fields]
            seen = Scope(self._variables, scope.items, own) if is_new else scope
            action = when.args["then"]
            for clause in (when.args.get("condition"), action.args.get("where")):
                rows |= self.values.refs(clause, seen)
            fields += self._merged(action, self.stored(target), own, seen)
        self._write(target, fields, rows)

    def _merged(
        self, action: exp.Expr, target: Relation, source: list[Field], scope: Scope
    ) -> list[Field]:
        if isinstance(action, exp.Var):  # DELETE or DO NOTHING.
            return []
        if isinstance(action, exp.Insert) and isinstance(action.expression, exp.Tuple):
            names = [
                c.name.lower() for c in (action.this.expressions if action.this else target.fields)
            ]
            for column in action.this.expressions if action.this else ():
                self.values.mean(column, (), scope)
            values = [self.values.value(each, scope, "") for each in action.expression.expressions]
            return self.labelled(action, values, names)
        if action.expressions and not action.expressions[0].is_star:
            return self._assigned(action.expressions, scope)
        self.values.mean(action, source, scope)  # `UPDATE SET *`, `INSERT *` or `INSERT ROW`.
        return source

    def _assigned(self, assignments: Iterable[exp.Expr], scope: Scope) -> list[Field]:
        fields = []
        for assignment in assignments:
            if not isinstance(assignment, exp.EQ):
                raise UnresolvedSqlError("has an assignment of an unfamiliar form")
            for column in assignment.this.find_all(exp.Column):
                self.values.mean(column, (), scope)
                fields.append(self.values.value(assignment.expression, scope, column.name.lower()))
            if not assignment.this.find(exp.Column):  # A variable.
                self.result.rows |= self.values.refs(assignment.expression, scope)
        return fields

    def _land(self, names: Sequence[str], fields: Sequence[Field]) -> None:
        """Record which value goes to which column, so that a shift shows as a new pair."""
        for name, value in zip_longest(names, fields):
            column = frozenset({("", name or "")})
            self.binding.pairs.add((column, value.refs if value else frozenset()))

    def _write(self, table: exp.Table, fields: list[Field], rows: Refs) -> None:
        target = self.stored(table)
        if name_parts(table) in self.made:
            is_lined_up = all(named(target.fields, each.name) for each in fields)
            filled = [
                Field(f.name, f.refs | refs_of(named(fields, f.name) if is_lined_up else fields))
                for f in target.fields
            ]
            self.made[name_parts(table)] = Relation(filled, target.rows | rows)
        elif target.table:
            self.written |= {(target.table.key, each.name) for each in fields}
        if name_parts(table) not in self._temporary:
            self.defines_columns = False
            self._give(fields, rows)

    def _give(self, fields: list[Field], rows: Refs) -> None:
        self.result.fields += fields
        self.result.rows |= rows


def _is_housekeeping(node: exp.Expr) -> bool:
    """A function counts if its body was parsed, so that any query in it is seen."""
    kind = node.kind if isinstance(node, exp.Create) else None
    is_text = isinstance(node.args.get("expression"), exp.Literal | exp.Heredoc | exp.RawString)
    is_parsed = kind in ("INDEX", "SCHEMA", "FUNCTION") and not is_text
    return is_parsed or isinstance(node, _HOUSEKEEPING)


def _lists_columns(create: exp.Create) -> bool:
    return isinstance(create.this, exp.Schema) and not create.find(exp.LikeProperty)


def _is_temporary(statement: exp.Expr, table: exp.Table) -> bool:
    marked = (table.this, table.parent)
    is_marked = any(each and each.args.get("temporary") for each in marked)
    return is_marked or bool(statement.find(exp.TemporaryProperty))


def _is_named_by(table: exp.Table, target: exp.Expr) -> bool:
    return not target.alias and table.alias_or_name.lower() == target.name.lower()
