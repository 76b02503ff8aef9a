"""What a query's clauses say of its joins, its groups and its conditions."""

from collections.abc import Iterator, Sequence

from sqlglot import exp

from guards.sql.relations import Field

_SUBTOTALS = (exp.Rollup, exp.Cube, exp.GroupingSets)


def group_keys(query: exp.Expr, outputs: Sequence[Field]) -> list[exp.Expr | Field] | None:
    """Return None unless there is a GROUP BY with one row for each set of values."""
    group = query.args.get("group")
    if not group or group.find(*_SUBTOTALS) or group.args.get("totals"):
        return None
    if group.args.get("all"):
        return [each for each in outputs if not (each.node and _is_aggregate(each.node))]
    return list(group.expressions)


def partition_of_first_rows(query: exp.Select) -> list[exp.Expr]:
    """Return the `a` of `QUALIFY row_number() OVER (PARTITION BY a …) = 1`."""
    test = query.args["qualify"].this if query.args.get("qualify") else None
    if not (isinstance(test, exp.EQ) and isinstance(test.left, exp.Window) and test.right.is_int):
        return []
    is_numbering = isinstance(test.left.this, exp.RowNumber)
    return list(test.left.args.get("partition_by") or ()) if is_numbering else []


def own_joins(query: exp.Select) -> Iterator[exp.Join]:
    return (join for join in query.find_all(exp.Join) if join.parent_select is query)


def operands(condition: exp.Expr | None, connector: type[exp.Expr]) -> list[exp.Expr]:
    """A chain of AND, or of OR, is one list wherever its brackets stand."""
    found: list[exp.Expr] = []
    pending = [condition] if condition else []
    while pending:
        side = pending.pop()
        while isinstance(side, exp.Paren):
            side = side.this
        if type(side) is connector:
            pending += (side.this, side.expression)
        else:
            found.append(side)
    return found


def _is_aggregate(value: exp.Expr) -> bool:
    own = value.walk(prune=lambda node: isinstance(node, exp.Subquery))
    return any(isinstance(node, exp.AggFunc | exp.Window) for node in own)
