"""Each column and each set of rows of a bound query, as a digest of all that it is made from."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from sqlglot import exp
from sqlglot.optimizer.annotate_types import annotate_types

from guards.core.canonical import digest
from guards.sql.column_types import declared_type
from guards.sql.dialects import facts_of
from guards.sql.expressions import QUERIES, Binding
from guards.sql.grouping import group_keys, operands, own_joins, partition_of_first_rows
from guards.sql.parsing import name_parts
from guards.sql.relations import UNLISTED, Field, FromItem, Meaning, Scope
from guards.sql.shape_types import Key, Shape, Value
from guards.sql.sources import clauses_of


class Formulas:
    def __init__(
        self, binding: Binding, inputs: Mapping[str, Shape], dialect: str, unbound_mark: str = ""
    ) -> None:
        self._binding, self._inputs, self._dialect = binding, inputs, dialect
        self._unbound_mark = unbound_mark
        self._values: dict[Field, Value] = {}
        self._rows: dict[int, str] = {}
        self._marks: dict[FromItem, str] = {}
        self._keys: dict[int, list[Key]] = {}

    def outputs(self, query: exp.Expr) -> list[tuple[str, Value]]:
        scope, fields = self._binding.scopes[id(query)], self._binding.relations[id(query)].fields
        return [(each.name, self._field(each, scope)) for each in fields]

    def keys(self, query: exp.Expr) -> list[Key]:
        """Return the sets of outputs that are unique, by its grouping or by its input's keys."""
        if id(query) not in self._keys:
            self._keys[id(query)] = []
            names = {_text(value): name for name, value in self.outputs(query)}
            whole = (key for key in self._unique_formulas(query.unnest()) if key <= names.keys())
            self._keys[id(query)] = [frozenset(names[each] for each in key) for key in whole]
        return self._keys[id(query)]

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

    def _field(self, each: Field, seen_from: Scope) -> Value:
        value, item = self._own(each), each.item
        if item is None:
            return value
        reach = "" if item.scope is seen_from else "^"
        return replace(value, formula=value.formula + self._mark(item) + reach)

    def _mark(self, item: FromItem) -> str:
        """Two joined items may hand on one stored column, from different rows."""
        if item not in self._marks:
            earlier = item.scope.items[: item.scope.items.index(item)]
            self._marks[item] = "@itself" if earlier else ""
            if earlier:
                source, join = self._source(item), self._lookup(item)
                twins = sum(self._source(other) == source for other in earlier)
                self._marks[item] = f"@{digest([source, self._condition(join) if join else twins])}"
        return self._marks[item]

    def _lookup(self, item: FromItem) -> exp.Join | None:
        """Return the item's join if it is a left one on a key, which adds and drops no row."""
        join = item.node.parent
        if not isinstance(join, exp.Join) or join.side != "LEFT" or join.kind not in ("", "OUTER"):
            return None
        matched = {each.name.lower() for each in join.args.get("using") or ()}
        for test in operands(join.args.get("on"), exp.And):
            sides = [test.this, test.expression] if isinstance(test, exp.EQ) else []
            for own, other in zip(sides, reversed(sides), strict=True):
                if self._is_of(own, item) and not any(self._is_of(n, item) for n in other.walk()):
                    matched.add(own.name.lower())
        return join if any(key <= matched for key in self._keys_of(item)) else None

    def _is_of(self, node: exp.Expr, item: FromItem) -> bool:
        meaning = self._binding.meanings.get(id(node)) if isinstance(node, exp.Column) else None
        return bool(meaning and any(each.item is item for each in meaning.fields))

    def _keys_of(self, item: FromItem) -> Sequence[Key]:
        node, table = item.relation.node, item.relation.table
        is_relabelled = any(n and n.alias_column_names for n in (item.node, node and node.parent))
        if is_relabelled or item.node.args.get("pivots"):
            return ()
        if id(node) in self._binding.scopes and node:
            return self.keys(node)
        return self._inputs[table.key].keys if table else ()

    def _unique_formulas(self, query: exp.Expr) -> Iterator[frozenset[str]]:
        if not isinstance(query, exp.Select) or any(s.find(exp.Explode) for s in query.selects):
            return
        scope = self._binding.scopes[id(query)]
        if query.args.get("distinct") and not query.args["distinct"].args.get("on"):
            yield frozenset(_text(value) for _, value in self.outputs(query))
        if partition := partition_of_first_rows(query):
            yield frozenset(map(self._formula, partition))
        if query.args.get("group"):
            yield from filter(None, [frozenset(self._grouped_by(query) or ())])
        elif scope.items and all(map(self._lookup, scope.items[1:])):
            own = {f.name: _text(self._field(f, scope)) for f in scope.items[0].fields}
            keys = (key for key in self._keys_of(scope.items[0]) if key <= own.keys())
            yield from (frozenset(own[name] for name in key) for key in keys)

    def _grouped_by(self, query: exp.Expr) -> list[str] | None:
        scope, fields = self._binding.scopes[id(query)], self._binding.relations[id(query)].fields
        keys = group_keys(query, fields)
        if keys is None:
            return None
        outputs = {_text(self._field(each, scope)) for each in keys if isinstance(each, Field)}
        return sorted(outputs | {self._formula(k) for k in keys if isinstance(k, exp.Expr)})

    def _find_own(self, each: Field) -> Value:
        if each.item and each.item.relation.node is None:
            return self._stored(each, each.item)
        if each.node and not each.inputs:
            value = self._value(each.node)
            is_part = not isinstance(each.node.parent, exp.Select | exp.Star)
            return Value(digest([value.formula, each.name])) if is_part else value
        inputs = each.inputs
        right = inputs[-1].item if len(inputs) == 2 and not each.item else None
        # The column of a USING has the value of the side whose rows are all kept.
        if right and isinstance(join := right.node.parent, exp.Join) and join.side != "FULL":
            is_using = right.scope is getattr(inputs[0].item, "scope", None)
            inputs = (inputs[1:] if join.side == "RIGHT" else inputs[:1]) if is_using else inputs
        return _joined([self._field(i, i.item.scope) if i.item else self._own(i) for i in inputs])

    def _stored(self, each: Field, item: FromItem) -> Value:
        shape = self._inputs[item.relation.table.key] if item.relation.table else Shape({})
        name = each.origin[1] if each.origin else each.name
        if shape.is_inlined and name in shape.columns:
            return shape.columns[name]
        if shape.is_inlined and (rest := shape.columns.get(UNLISTED)) and ".*" in rest.formula:
            return Value(rest.formula.replace(".*", f".{name}"))
        # Following a rename upstream is no change of logic.
        formula = f"{self._table(item)}.{shape.former_names.get(name, name)}"
        return Value(formula, type=shape.columns.get(name, Value("")).type)

    def _find_rows(self, query: exp.Expr) -> str:
        if isinstance(query, exp.SetOperation):
            manner = [query.key, *(str(bool(query.args.get(k))) for k in ("distinct", "by_name"))]
            parts = [*manner, self.rows(query.left), self.rows(query.right)]
        elif isinstance(query, exp.Select):
            items = [i for i in self._binding.scopes[id(query)].items if not self._lookup(i)]
            parts = list(map(self._source, items))
            for join in own_joins(query):
                if (item := self._binding.items.get(id(join.this))) is None or item in items:
                    kind = "" if join.kind in ("INNER", "OUTER") else join.kind
                    parts += [join.side, kind, self._condition(join)]
        elif isinstance(query, exp.Subquery):
            parts = [self.rows(query.this) if isinstance(query.unnest(), QUERIES) else ""]
        else:
            return self._formula(query)
        clauses = dict(clauses_of(query))
        if not clauses.keys() & {"limit", "offset", "distinct"}:
            clauses.pop("order", None)
        if (keys := self._grouped_by(query)) is not None:
            del clauses["group"]
            parts.append(digest(["group", keys]))
        parts += (f"{key} {self._formula(query.args[key])}" for key in sorted(clauses))
        if query.args.get("distinct") or (keys is not None and query.args["group"].args.get("all")):
            outputs = self.outputs(query)
            parts += sorted(_text(value) for _, value in outputs if query.args.get("distinct"))
            if any(name == UNLISTED for name, _ in outputs):
                parts += (self._formula(star) for star in query.expressions if star.is_star)
        return parts[0] if len(parts) == 1 else digest(parts)

    def _condition(self, join: exp.Join) -> str:
        """USING comes out as the ON that it is short for."""
        using = self._binding.meanings.get(id(join))
        if not (using and using.fields):
            return self._formula([part for _, part in clauses_of(join)])
        pairs = ([_text(self._field(i, using.scope)) for i in f.inputs] for f in using.fields)
        equal = sorted(digest(["eq", sorted(pair)]) for pair in pairs)
        is_unbound = any(len(each.inputs) < 2 for each in using.fields)
        mark = self._unbound_mark if is_unbound else ""
        return digest([equal[0] if len(equal) == 1 else digest(["and", equal])]) + mark

    def _source(self, item: FromItem) -> str:
        relation = item.relation
        if relation.node or not isinstance(item.node, exp.Table):
            return self.rows(relation.node or item.node)
        shape = self._inputs[relation.table.key] if relation.table else Shape({})
        rows = shape.rows if shape.is_inlined else self._table(item)
        picks = [part for _, part in clauses_of(item.node)]
        return self._formula([rows, *picks]) if picks else rows

    def _table(self, item: FromItem) -> str:
        if table := item.relation.table:
            return table.key
        return ".".join(name_parts(item.node)) if isinstance(item.node, exp.Table) else ""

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
        if not meaning or isinstance(node, QUERIES):
            return None
        if isinstance(node, exp.Column) and (meaning.is_ambiguous or not meaning.fields):
            return Value(node.name.lower() + self._unbound_mark)
        if not meaning.fields:
            return None
        values = (self._field(each, meaning.scope) for each in self._meant(meaning))
        value = _joined(list(dict.fromkeys(values)))
        inside = name_parts(node)[meaning.position + 1 :] if isinstance(node, exp.Column) else ()
        return Value(digest([_text(value), inside])) if inside else value

    def _meant(self, meaning: Meaning) -> Sequence[Field]:
        """`x / 100 as x` shows that the input has an `x`, which a later `x` then means."""
        if len(meaning.fields) == 1 or facts_of(self._dialect).aliases_hide_columns:
            return meaning.fields
        kept = [each for each in meaning.fields if not _shadows_its_input(each)]
        return kept or meaning.fields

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
            return digest([self.rows(node), [_text(value) for _, value in self.outputs(node)]])
        if isinstance(node, exp.Paren) or type(node) is exp.Cast:
            return _text(self._value(node))
        if value := self._named(node):
            return _text(value)
        if isinstance(node, exp.Identifier | exp.Var):
            return node.name.lower()
        if isinstance(node, exp.And | exp.Or | exp.EQ | exp.NEQ):  # Their order means nothing.
            is_chain = isinstance(node, exp.Connector)
            sides = operands(node, type(node)) if is_chain else [node.left, node.right]
            return digest([node.key, sorted(map(self._formula, sides))])
        parts = {k: self._formula(v) for k, v in node.args.items() if v and k != "alias"}
        if isinstance(node, exp.Anonymous):
            parts["this"] = node.name.lower()
        if isinstance(node, exp.Window) and (
            scope := self._binding.scopes.get(id(node.parent_select))
        ):
            parts["window"] = self._formula(scope.windows.get(node.alias.lower()))
        return digest([node.key, parts])


def _joined(values: Sequence[Value]) -> Value:
    if len(values) == 1:
        return values[0]
    types = {value.type for value in values}
    casts = tuple(cast for value in values for cast in value.casts)
    return Value(digest([v.formula for v in values]), casts, types.pop() if len(types) == 1 else "")


def _text(value: Value) -> str:
    return "::".join((value.formula, *value.casts))


def _shadows_its_input(each: Field) -> bool:
    columns = each.node.find_all(exp.Column) if isinstance(each.node, exp.Alias) else ()
    return any(column.name.lower() == each.name for column in columns)
