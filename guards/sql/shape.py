"""What a query gives, in a form that its layout, its aliases and its CTEs do not change."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Final

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.annotate_types import annotate_types
from sqlglot.optimizer.qualify import qualify
from sqlglot.optimizer.scope import Scope, traverse_scope
from sqlglot.schema import MappingSchema

from guards.core.canonical import digest
from guards.impact.sql_reads import UnresolvedSqlError, parse_statement
from guards.sql.column_types import declared_type, keeping_lengths

_NOT_ROWS: Final = ("expressions", "from_", "joins", "with_", "windows", "this", "expression")
_UNKNOWN_NAME: Final = "names a column that its inputs do not have, or that two of them have"


@dataclass(frozen=True, slots=True)
class Value:
    formula: str
    """Equal for two columns that are computed alike, apart from the casts around them."""
    casts: tuple[str, ...] = ()
    type: str = ""


@dataclass(frozen=True, slots=True)
class Shape:
    columns: Mapping[str, Value]
    """By lower-case name; empty when they are not known."""
    rows: str = ""
    """Equal for two queries with the same joins, filters and groupings."""
    sql: str | None = None
    """The query with each `*` spelt out, if the columns of all its inputs are known."""
    former_names: Mapping[str, str] = field(default_factory=dict)
    """For each column that the pull request renames, its name in the base."""


def shape_of(sql: str, dialect: str, inputs: Mapping[str, Shape]) -> Shape:
    """`inputs` are by the first part of their `relation`. Raises UnresolvedSqlError."""
    query = normalised(sql, dialect)
    if query.find(exp.Pivot, exp.MatchRecognize, exp.Columns):
        raise UnresolvedSqlError("picks its columns by pivot or pattern")
    lower_case = Dialect.get_or_raise(f"{dialect}, normalization_strategy=lowercase")
    tables: dict[str, object] = {
        table.db: {table.name: _types(inputs[table.db], dialect)}
        for table in query.find_all(exp.Table)
        if table.db in inputs and inputs[table.db].columns
    }
    schema = MappingSchema(tables, dialect=lower_case, normalize=False)
    excluded = {c.name for star in query.find_all(exp.Star) for c in star.find_all(exp.Column)}
    known = {name for shape in inputs.values() for name in shape.columns}
    known |= {alias.alias for alias in query.find_all(exp.Alias)}
    is_checkable = all(table.db in tables for table in query.find_all(exp.Table) if table.db)
    if excluded - known and is_checkable:
        raise UnresolvedSqlError(_UNKNOWN_NAME)  # The warehouse refuses this; sqlglot would not.
    try:
        query = qualify(
            query,
            dialect=lower_case,
            schema=schema,
            quote_identifiers=False,
            validate_qualify_columns=is_checkable,
        )
        # Beside a table with unknown columns, a lost column would be taken for one of those.
        spelt_out = query.sql(dialect, comments=False) if is_checkable else None
        annotate_types(query, schema=schema, dialect=lower_case)
        scopes = traverse_scope(query)
        formulas = _Formulas(scopes, inputs, dialect)
        columns = dict(formulas.outputs(scopes[-1]))
        if "*" in columns:
            raise UnresolvedSqlError("selects `*` from a table whose columns are not known")
        return Shape(columns, formulas.rows(scopes[-1]), spelt_out)
    except (SqlglotError, RecursionError):
        raise UnresolvedSqlError(_UNKNOWN_NAME) from None


def normalised(sql: str, dialect: str) -> exp.Expr:
    query = parse_statement(keeping_lengths(sql, dialect), dialect)
    if not isinstance(query, exp.Query):
        raise UnresolvedSqlError("is not a query")
    for name in query.find_all(exp.Identifier):
        name.set("this", name.name.lower())
    return query.unnest().copy()


def _types(shape: Shape, dialect: str) -> dict[str, exp.DataType]:
    unknown = exp.DataType.build("unknown")
    return {name: declared_type(v.type, dialect) or unknown for name, v in shape.columns.items()}


class _Formulas:
    """Each column and each set of rows, as a digest of everything that it is made from."""

    def __init__(self, scopes: Sequence[Scope], inputs: Mapping[str, Shape], dialect: str) -> None:
        self._scopes = {id(scope.expression): scope for scope in scopes}
        self._inputs, self._dialect = inputs, dialect
        self._outputs: dict[int, list[tuple[str, Value]]] = {}
        self._rows: dict[int, str] = {}

    def outputs(self, scope: Scope) -> list[tuple[str, Value]]:
        query = scope.expression
        if id(query) not in self._outputs:
            self._outputs[id(query)] = self._find_outputs(query, scope)
        return self._outputs[id(query)]

    def rows(self, scope: Scope) -> str:
        query = scope.expression
        if id(query) not in self._rows:
            self._rows[id(query)] = self._find_rows(query, scope)
        return self._rows[id(query)]

    def _find_outputs(self, query: exp.Expr, scope: Scope) -> list[tuple[str, Value]]:
        if isinstance(query, exp.Select):
            return [
                ("*" if each.is_star else each.alias_or_name, self._value(each, scope))
                for each in query.selects
            ]
        if not isinstance(query, exp.SetOperation):  # UNNEST, LATERAL or VALUES.
            return [("", Value(self._formula(query, scope)))]
        left, right = (self.outputs(side) for side in self._sides(query))
        if query.args.get("by_name"):
            first, second = dict(left), dict(right)
            left = list((second | first).items())
            right = [(name, second.get(name, Value(""))) for name, _ in left]
        if len(left) != len(right):
            raise UnresolvedSqlError("unites queries with different columns")
        return [
            (name, Value(digest([a.formula, b.formula]), (*a.casts, *b.casts), _shared(a, b)))
            for (name, a), (_, b) in zip(left, right, strict=True)
        ]

    def _find_rows(self, query: exp.Expr, scope: Scope) -> str:
        if isinstance(query, exp.SetOperation):
            parts = [query.key, *map(self.rows, self._sides(query))]
        elif isinstance(query, exp.Select):
            parts = [self._source_rows(s, scope) for _, s in scope.selected_sources.values()]
            for join in query.args.get("joins") or ():
                kind = "" if join.kind in ("INNER", "OUTER") else join.kind
                parts += [join.side, kind, join.method, self._formula(join.args.get("on"), scope)]
        else:
            return self._formula(query, scope)
        clauses = {k: v for k, v in query.args.items() if v and k not in _NOT_ROWS}
        if not clauses.keys() & {"limit", "offset", "distinct"}:
            clauses.pop("order", None)
        parts += (f"{key} {self._formula(v, scope)}" for key, v in sorted(clauses.items()))
        if "distinct" in clauses or ("group" in clauses and clauses["group"].args.get("all")):
            parts += sorted(value.formula for _, value in self.outputs(scope))
        return parts[0] if len(parts) == 1 else digest(parts)

    def _sides(self, query: exp.SetOperation) -> list[Scope]:
        return [self._scopes[id(side.unnest())] for side in (query.left, query.right)]

    def _source_rows(self, source: exp.Table | Scope, scope: Scope) -> str:
        if isinstance(source, Scope):
            # A recursive CTE refers to itself through a scope that is not among the query's.
            is_own = self._scopes.get(id(source.expression)) is source
            return self.rows(source) if is_own else "itself"
        if not isinstance(source.this, exp.Identifier):
            return self._formula(source.this, scope)
        name = source.db if source.db in self._inputs else exp.table_name(source)
        picks = [each for key in ("sample", "when", "version") if (each := source.args.get(key))]
        return self._formula([name, *picks], scope) if picks else name

    def _value(self, node: exp.Expr, scope: Scope) -> Value:
        if isinstance(node, exp.Alias | exp.Paren):
            return self._value(node.this, scope)
        if type(node) is exp.Cast:
            inner = self._value(node.this, scope)
            to = node.to.sql("" if node.to.is_type("varchar") else self._dialect)
            return Value(inner.formula, (*inner.casts, to), to)
        if isinstance(node, exp.Column) and not node.is_star:
            path = ".".join(part.name for part in node.parts[:-1])
            return self._column(path, node.name, scope)
        inferred = node.type
        is_known = inferred and not inferred.is_type("unknown", "null")
        kind = inferred.sql(self._dialect) if inferred and is_known else ""
        return Value(self._formula(node, scope), type=kind)

    def _column(self, table: str, name: str, scope: Scope) -> Value:
        if not table and len(scope.selected_sources) == 1 and name not in _aliases(scope):
            (table,) = scope.selected_sources  # Behind a `*` that could not be spelt out.
        owner: Scope | None = scope
        while owner and table not in owner.sources:
            owner = owner.parent
        if owner is None and table:  # A field of a struct that no known schema lists.
            struct, _, inside = table.partition(".")
            wholes = [self._column(each, struct, scope) for each in scope.selected_sources]
            return Value(digest([[[v.formula, v.casts] for v in wholes] or struct, inside, name]))
        if owner is None:  # ORDER BY names one of the query's own outputs.
            named = _aliases(scope).get(name)
            return self._value(named, scope) if named else Value(name)
        source = owner.sources[table]
        origin = self._source_rows(source, owner)
        if isinstance(source, Scope):
            outputs = dict(self.outputs(source))
            if "*" in outputs and name not in outputs and len(source.selected_sources) == 1:
                return self._column(next(iter(source.selected_sources)), name, source)
            value = outputs.get(name) or Value(digest([origin, name]))
        else:
            shape = self._inputs.get(source.db, Shape({}))
            # Following a rename upstream is no change of logic.
            formula = f"{origin}.{shape.former_names.get(name, name)}"
            value = Value(formula, type=shape.columns.get(name, Value("")).type)
        # In a self-join or a correlated subquery, only its place tells a column from its twin.
        twins = [a for a, (_, s) in owner.selected_sources.items() if _same(s, source)]
        place = twins.index(table) if table in twins else 0
        mark = "#" * place + "^" * (owner is not scope)
        return replace(value, formula=value.formula + mark)

    def _formula(self, node: object, scope: Scope) -> str:
        if isinstance(node, list):
            return digest([self._formula(each, scope) for each in node])
        if not isinstance(node, exp.Expr):
            return str(node)
        if (inner := self._scopes.get(id(node))) and inner is not scope:
            values = [[v.formula, v.casts] for _, v in self.outputs(inner)]
            return digest([self.rows(inner), values])
        is_column = isinstance(node, exp.Column) and not node.is_star
        if is_column or isinstance(node, exp.Paren) or type(node) is exp.Cast:
            value = self._value(node, scope)
            return "::".join((value.formula, *value.casts))
        if isinstance(node, exp.Identifier | exp.Var):
            return node.name.lower()
        if isinstance(node, exp.And | exp.Or | exp.EQ | exp.NEQ):  # Their order means nothing.
            return digest([node.key, sorted(self._formula(s, scope) for s in _operands(node))])
        parts = {k: self._formula(v, scope) for k, v in node.args.items() if v and k != "alias"}
        if isinstance(node, exp.Anonymous):
            parts["this"] = node.name.lower()
        if isinstance(node, exp.Window) and (name := node.args.get("alias")):
            windows = scope.expression.args.get("windows") or ()
            named = [w for w in windows if w is not node and w.name == name.name]
            parts["window"] = self._formula(named, scope)
        return digest([node.key, parts])


def _aliases(scope: Scope) -> dict[str, exp.Expr]:
    """Leaves out an output that names itself, which can only mean an input's column."""
    own = scope.expression.selects if isinstance(scope.expression, exp.Select) else ()
    return {
        each.alias: each
        for each in own
        if not any(c.name == each.alias and not c.table for c in each.find_all(exp.Column))
    }


def _operands(node: exp.Binary) -> list[exp.Expr]:
    """A chain of AND, or of OR, is one list wherever its brackets stand."""
    found: list[exp.Expr] = []
    pending = [node.left, node.right]
    while pending:
        side = pending.pop()
        inner = side.unnest() if isinstance(side, exp.Paren) else side
        if isinstance(inner, exp.Connector) and type(inner) is type(node):
            pending += (inner.left, inner.right)
        else:
            found.append(side)
    return found


def _shared(left: Value, right: Value) -> str:
    return left.type if left.type == right.type else ""


def _same(first: exp.Table | Scope, second: exp.Table | Scope) -> bool:
    if isinstance(first, Scope) or isinstance(second, Scope):
        return first is second
    return first.parts == second.parts
