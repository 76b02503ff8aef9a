"""What a query gives, in a form that its layout, its aliases and its CTEs do not change."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.annotate_types import annotate_types

from guards.core.canonical import digest
from guards.sql.binder import bind
from guards.sql.column_types import declared_type, keeping_lengths
from guards.sql.expressions import QUERIES, Binding
from guards.sql.mentions import lost_words
from guards.sql.parsing import UnresolvedSqlError, is_named, name_parts, shared_parse
from guards.sql.procedures import plain_sql
from guards.sql.reads import UnboundSqlError
from guards.sql.relations import UNLISTED, Field, FromItem, KnownTable, Scope
from guards.sql.sources import clauses_of
from guards.sql.spelling import sql_name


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

    def resolve(parts: Sequence[str]) -> KnownTable | None:
        key = parts[-2] if len(parts) > 1 else ""
        return KnownTable(key, list(inputs[key].columns)) if key in inputs else None

    sql = plain_sql(keeping_lengths(sql, dialect), dialect)
    query = _one_query(sql, dialect)
    binding = bind([query], dialect, resolve, lost_words(sql, dialect, [query])).binding
    if binding.obstacles or binding.faults:
        raise binding.obstacles[0] if binding.obstacles else UnboundSqlError(binding.faults)
    result, formulas = binding.relations[id(query)], _Formulas(binding, inputs, dialect)
    if any(each.name == UNLISTED for each in result.fields):
        raise UnresolvedSqlError("selects `*` from a table whose columns are not known")
    try:
        columns = {f.name: formulas.field(f, binding.scopes[id(query)]) for f in result.fields}
        return Shape(columns, formulas.rows(query), _spelt_out(query, binding, dialect))
    except (SqlglotError, RecursionError):
        raise UnresolvedSqlError("is nested too deeply to follow") from None


def normalised(sql: str, dialect: str) -> exp.Expr:
    query = _one_query(plain_sql(keeping_lengths(sql, dialect), dialect), dialect).unnest().copy()
    for name in query.find_all(exp.Identifier):
        name.set("this", name.name.lower())
    return query


def _one_query(sql: str, dialect: str) -> exp.Expr:
    statements = shared_parse(sql, dialect)
    if len(statements) != 1:
        raise UnresolvedSqlError("is not a single statement")
    if not isinstance(statements[0], QUERIES):
        raise UnresolvedSqlError("is not a query")
    return statements[0]


def _spelt_out(query: exp.Expr, binding: Binding, dialect: str) -> str | None:
    """Beside a table with unknown columns, a lost column would be taken for one of those."""
    stored = (item for item in binding.items.values() if is_named(item.node))
    if any(each.name == UNLISTED for item in stored for each in item.fields):
        return None

    def spelt(each: Field) -> exp.Expr:
        if each.node:
            return each.node.copy()
        if not each.item and len(each.inputs) == 1:  # It comes from `* RENAME`.
            return exp.Alias(this=spelt(each.inputs[0]), alias=sql_name(each.name, dialect))
        table = sql_name(each.item.alias, dialect) if each.item and each.item.alias else None
        return exp.Column(this=sql_name(each.name, dialect), table=table)

    copy = query.copy()
    for node, twin in list(zip(query.walk(), copy.walk(), strict=True)):
        star, meaning = binding.stars.get(id(node)), binding.meanings.get(id(node))
        if star and all(each.name != UNLISTED for each in star.fields):
            twin.replace([spelt(each) for each in star.fields])
        elif meaning and meaning.origin and isinstance(node, exp.Column) and not node.table:
            item = meaning.fields[0].item
            if item and item.alias and is_named(item.node) and node.arg_key != "except_":
                twin.set("table", sql_name(item.alias, dialect))
    return copy.sql(dialect, comments=False)


class _Formulas:
    """Each column and each set of rows, as a digest of everything that it is made from."""

    def __init__(self, binding: Binding, inputs: Mapping[str, Shape], dialect: str) -> None:
        self._binding, self._inputs, self._dialect = binding, inputs, dialect
        self._values: dict[Field, Value] = {}
        self._rows: dict[int, str] = {}

    def field(self, each: Field, seen_from: Scope) -> Value:
        """In a self-join or a correlated subquery, only its place tells a column from its twin."""
        value, item = self._own(each), each.item
        if item is None:
            return value
        twins = [other for other in item.scope.items if _is_same(other, item)]
        place = f"#{twins.index(item)}" if twins[0] is not item else ""
        reach = "" if item.scope is seen_from else "^"
        return replace(value, formula=value.formula + place + reach)

    def rows(self, query: exp.Expr) -> str:
        if id(query) not in self._rows:
            self._rows[id(query)] = "itself"  # What a recursive CTE finds.
            self._rows[id(query)] = self._find_rows(query)
        return self._rows[id(query)]

    def _own(self, each: Field) -> Value:
        if each not in self._values:
            self._values[each] = Value("itself")
            self._values[each] = self._find_own(each)
        return self._values[each]

    def _find_own(self, each: Field) -> Value:
        if each.item and each.item.relation.node is None:
            table = each.item.relation.table
            shape = self._inputs[table.key] if table else Shape({})
            name = each.origin[1] if each.origin else each.name
            # Following a rename upstream is no change of logic.
            formula = f"{self._source(each.item)}.{shape.former_names.get(name, name)}"
            return Value(formula, type=shape.columns.get(name, Value("")).type)
        if each.node and not each.inputs:
            value = self._value(each.node)
            is_part = not isinstance(each.node.parent, exp.Select | exp.Star)
            return Value(digest([value.formula, each.name])) if is_part else value
        sides = [self.field(i, i.item.scope) if i.item else self._own(i) for i in each.inputs]
        return _joined(sides)

    def _find_rows(self, query: exp.Expr) -> str:
        if isinstance(query, exp.SetOperation):
            manner = [query.key, *(str(bool(query.args.get(k))) for k in ("distinct", "by_name"))]
            parts = [*manner, self.rows(query.left), self.rows(query.right)]
        elif isinstance(query, exp.Select):
            parts = [self._source(item) for item in self._binding.scopes[id(query)].items]
            for join in query.find_all(exp.Join):
                if join.parent_select is query:
                    kind = "" if join.kind in ("INNER", "OUTER") else join.kind
                    parts += [join.side, kind, self._condition(join)]
        elif isinstance(query, exp.Subquery):
            parts = [self.rows(query.this) if isinstance(query.unnest(), QUERIES) else ""]
        else:
            return self._formula(query)
        clauses = dict(clauses_of(query))
        if not clauses.keys() & {"limit", "offset", "distinct"}:
            clauses.pop("order", None)
        parts += (f"{key} {self._formula(query.args[key])}" for key in sorted(clauses))
        is_grouped_by_all = "group" in clauses and clauses["group"].args.get("all")
        if query.args.get("distinct") or is_grouped_by_all:
            parts += sorted(value.formula for value in self._outputs(query))
            if any(each.name == UNLISTED for each in self._binding.relations[id(query)].fields):
                parts += (self._formula(star) for star in query.expressions if star.is_star)
        return parts[0] if len(parts) == 1 else digest(parts)

    def _condition(self, join: exp.Join) -> str:
        """USING comes out as the ON that it is short for."""
        using = self._binding.meanings.get(id(join))
        if not (using and using.fields):
            return self._formula([part for _, part in clauses_of(join)])
        pairs = ([_text(self.field(i, using.scope)) for i in f.inputs] for f in using.fields)
        equal = sorted(digest(["eq", sorted(pair)]) for pair in pairs)
        return digest([equal[0] if len(equal) == 1 else digest(["and", equal])])

    def _outputs(self, query: exp.Expr) -> list[Value]:
        scope = self._binding.scopes[id(query)]
        return [self.field(each, scope) for each in self._binding.relations[id(query)].fields]

    def _source(self, item: FromItem) -> str:
        relation = item.relation
        if relation.node or not isinstance(item.node, exp.Table):
            return self.rows(relation.node or item.node)
        name = relation.table.key if relation.table else ".".join(name_parts(item.node))
        picks = [part for _, part in clauses_of(item.node)]
        return self._formula([name, *picks]) if picks else name

    def _value(self, node: exp.Expr) -> Value:
        if isinstance(node, exp.Alias | exp.Paren):
            return self._value(node.this)
        if type(node) is exp.Cast:
            inner = self._value(node.this)
            to = node.to.sql("" if node.to.is_type("varchar") else self._dialect)
            return Value(inner.formula, (*inner.casts, to), to)
        return self._named(node) or Value(self._formula(node), type=self._inferred_type(node))

    def _named(self, node: exp.Expr) -> Value | None:
        meaning = self._binding.meanings.get(id(node))
        if not (meaning and meaning.fields) or isinstance(node, QUERIES):
            return None
        value = _joined(list(dict.fromkeys(self.field(f, meaning.scope) for f in meaning.fields)))
        inside = name_parts(node)[meaning.position + 1 :] if isinstance(node, exp.Column) else ()
        return Value(digest([_text(value), inside])) if inside else value

    def _inferred_type(self, node: exp.Expr) -> str:
        copy = exp.Paren(this=node.copy())
        for part, twin in list(zip(node.walk(), copy.this.walk(), strict=True)):
            value = self._named(part) if isinstance(part, exp.Column) else None
            if value and (kind := declared_type(value.type, self._dialect)):
                twin.replace(exp.Cast(this=exp.Null(), to=kind))
        inferred = annotate_types(copy, dialect=self._dialect).type
        is_known = inferred and not inferred.is_type("unknown", "null")
        return inferred.sql(self._dialect) if inferred and is_known else ""

    def _formula(self, node: object) -> str:
        if isinstance(node, list):
            return digest([self._formula(each) for each in node])
        if not isinstance(node, exp.Expr):
            return str(node)
        if id(node) in self._binding.scopes:
            return digest([self.rows(node), list(map(_text, self._outputs(node)))])
        if isinstance(node, exp.Paren) or type(node) is exp.Cast:
            return _text(self._value(node))
        if value := self._named(node):
            return _text(value)
        if isinstance(node, exp.Identifier | exp.Var):
            return node.name.lower()
        if isinstance(node, exp.And | exp.Or | exp.EQ | exp.NEQ):  # Their order means nothing.
            return digest([node.key, sorted(map(self._formula, _operands(node)))])
        parts = {k: self._formula(v) for k, v in node.args.items() if v and k != "alias"}
        if isinstance(node, exp.Anonymous):
            parts["this"] = node.name.lower()
        if isinstance(node, exp.Window) and (
            scope := self._binding.scopes.get(id(node.parent_select))
        ):
            parts["window"] = self._formula(scope.windows.get(node.alias.lower()))
        return digest([node.key, parts])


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


def _joined(values: Sequence[Value]) -> Value:
    if len(values) == 1:
        return values[0]
    types = {value.type for value in values}
    casts = tuple(cast for value in values for cast in value.casts)
    return Value(digest([v.formula for v in values]), casts, types.pop() if len(types) == 1 else "")


def _text(value: Value) -> str:
    return "::".join((value.formula, *value.casts))


def _is_same(first: FromItem, second: FromItem) -> bool:
    if first.relation.node or second.relation.node:
        return first.relation is second.relation
    return (first.relation.table, first.node.name) == (second.relation.table, second.node.name)
