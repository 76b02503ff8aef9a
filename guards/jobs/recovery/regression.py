"""Made-up rows that break the rule, so that an incident can be replayed without its data."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal
from itertools import islice, product
from typing import Any, Final

import duckdb
from sqlglot import exp

from guards.jobs.incident.rule import RowRule
from guards.probes.sandbox import Connection, identifier, open_sandbox

Row = dict[str, str | None]

_MOST_TRIES: Final = 400
_MOST_PARTS: Final = 6
_ANY_TYPE: Final = (
    "-1", "0", "1", "99999", "not a value", "", "1900-01-01", "2999-01-01", "true", "false", None,
)  # fmt: skip
_FAR: Final = ("-99999", "99999", "-99", "99", "1900-01-01", "2999-01-01")


def regression_case(rule: RowRule, types: Mapping[str, str]) -> dict[str, Any] | None:
    """Return rows of the rule's columns, or the columns to repeat; None if none was found.

    Each part of the rule is broken by itself, since a change may weaken just one. It is broken
    narrowly, which a loosened test misses, and widely, which a test that skips outliers misses.
    """
    if rule.compares_rows:
        return {"repeat": list(rule.columns)}
    rows: list[Row] = []
    with open_sandbox() as connection:
        for part in islice(_parts(rule.predicate), _MOST_PARTS):
            named = {column.name.lower() for column in part.find_all(exp.Column)}
            columns = {name: types[name] for name in rule.columns if name.lower() in named}
            tries = [[*_near_its_bounds(part), *_ANY_TYPE]]
            if isinstance(part, exp.GT | exp.GTE | exp.LT | exp.LTE):
                tries.append(list(_FAR))
            for candidates in tries if columns else ():
                row = _breaking_row(connection, part, columns, candidates)
                if row and row not in rows:
                    rows.append(row)
    return {"rows": rows} if rows else None


def _parts(predicate: exp.Expr) -> Iterator[exp.Expr]:
    """Yield the conditions that must all hold."""
    predicate = predicate.unnest()
    if isinstance(predicate, exp.And):
        yield from _parts(predicate.left)
        yield from _parts(predicate.right)
    elif isinstance(predicate, exp.Between) and not predicate.args.get("symmetric"):
        yield exp.GTE(this=predicate.this.copy(), expression=predicate.args["low"].copy())
        yield exp.LTE(this=predicate.this.copy(), expression=predicate.args["high"].copy())
    else:
        yield predicate


def _breaking_row(
    connection: Connection,
    part: exp.Expr,
    columns: Mapping[str, str],
    candidates: Sequence[str | None],
) -> Row | None:
    casts = ", ".join(f"cast(? as {kind}) as {identifier(name)}" for name, kind in columns.items())
    sql = f"select not ({part.sql('duckdb', comments=False)}) from (select {casts})"
    for values in islice(product(dict.fromkeys(candidates), repeat=len(columns)), _MOST_TRIES):
        with suppress(duckdb.Error):  # The value is not of the column's type.
            if connection.execute(sql, list(values)).fetchall() == [(True,)]:
                return dict(zip(columns, values, strict=True))
    return None


def _near_its_bounds(part: exp.Expr) -> Iterator[str]:
    for literal in part.find_all(exp.Literal):
        if literal.is_number:
            bound = Decimal(literal.name) * (-1 if isinstance(literal.parent, exp.Neg) else 1)
            yield from (
                f"{bound + step:f}" for step in (0, Decimal("-0.01"), Decimal("0.01"), -1, 1)
            )
        else:
            with suppress(ValueError, OverflowError):
                day = date.fromisoformat(literal.name[:10])
                yield from (str(day + timedelta(days)) for days in (0, -1, 1))
