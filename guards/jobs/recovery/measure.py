"""Runs a repair in the sandbox, and compares its rows with the bad and the trusted ones by key."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import duckdb

from guards.core.errors import InputError
from guards.core.words import counted, listed
from guards.jobs.incident.rule import RowRule
from guards.jobs.recovery.repair import objection_to
from guards.probes.sandbox import Connection, identifier

_NUMBERS = ("INT", "DECIMAL", "DOUBLE", "FLOAT")
_FEWEST_IN_A_TOTAL = 3
"""A total of fewer rows would put a production value in the trace."""


@dataclass(frozen=True, slots=True)
class Scope:
    columns: Mapping[str, str]
    """The bad rows' columns, with their DuckDB types."""
    trusted: tuple[str, ...] | None
    """The trusted rows' columns, if there are such rows."""
    key: tuple[str, ...]
    suspects: tuple[str, ...]
    """The only columns that a repair may change."""
    rules: tuple[RowRule, ...]
    tolerance: float

    @property
    def allows_duplicates(self) -> bool:
        return any(rule.compares_rows for rule in self.rules)


@dataclass(frozen=True, slots=True)
class Total:
    column: str
    holds: bool
    repaired: str = ""
    trusted: str = ""


@dataclass(frozen=True, slots=True)
class Measures:
    """Counts of keys, except for the first three, which count rows."""

    objection: str = ""
    """Why the repair gave no rows to compare. The counts are then all zero."""
    still_failing: int = 0
    repeated: int = 0
    keys: int = 0
    failing: int = 0
    lost: int = 0
    invented: int = 0
    good_changed: int = 0
    others_changed: int = 0
    changed: int = 0
    uncovered: int = 0
    unjudged: int = 0
    """Neither a rule nor a trusted row says whether they are good."""
    mismatched: int = 0
    totals: tuple[Total, ...] = field(default=())


def prepare(connection: Connection, scope: Scope) -> None:
    """Raises InputError when the key does not identify rows, since nothing can then be compared."""
    tables = ["bad"] * (not scope.allows_duplicates) + ["trusted"] * (scope.trusted is not None)
    for table in tables:
        if repeats := _repeats(connection, table, scope):
            raise InputError(
                f"{counted(repeats, 'row')} of `{table}` repeat a key ({listed(scope.key)}): "
                "give a --key that tells rows apart"
            )


def measure(connection: Connection, scope: Scope, sql: str) -> Measures:
    try:
        if objection := objection_to(sql, connection) or _run(connection, scope, sql):
            return Measures(objection)
        return _compare(connection, scope)
    except duckdb.InterruptException:
        return Measures("did not finish within the time limit")
    except duckdb.OutOfMemoryException:
        return Measures("needs more memory than the limit")
    except (duckdb.BinderException, duckdb.CatalogException, duckdb.ParserException) as error:
        return Measures(f"does not run: {str(error).splitlines()[0]}")
    except duckdb.Error as error:  # Its message may quote a value.
        return Measures(f"fails on the rows ({type(error).__name__.removesuffix('Exception')})")


def _run(connection: Connection, scope: Scope, sql: str) -> str | None:
    query = connection.sql(sql)
    returned = sorted(name.lower() for name in query.columns)
    if returned != sorted(name.lower() for name in scope.columns):
        return f"must return the columns of `bad`, and returns {listed(query.columns, 6)}"
    casts = (
        f"cast({identifier(n)} as {kind}) as {identifier(n)}" for n, kind in scope.columns.items()
    )
    connection.execute("drop table if exists warrant_repaired")
    query.project(", ".join(casts)).create("warrant_repaired")
    return None


def _compare(connection: Connection, scope: Scope) -> Measures:
    compared = [name for name in scope.suspects if name in (scope.trusted or ())]
    numbers = [name for name in compared if _is_number(scope.columns[name])]
    others = [name for name in scope.columns if name not in (*scope.key, *scope.suspects)]
    trusted = "trusted" if scope.trusted is not None else "(from bad limit 0)"
    has_trusted = "t.warrant_row is not null"
    is_bad = (
        "b.warrant_bad" if scope.rules else f"{has_trusted} and not ({_near('b', compared, scope)})"
    )
    values = "".join(
        f", any_value(r.{identifier(name)}) as r{n}, any_value(t.{identifier(name)}) as t{n}"
        for n, name in enumerate(numbers)
    )
    repaired = "(select *, 1 as warrant_row from warrant_repaired)"
    by_key = f"""
        select bool_or({is_bad}) as bad, bool_or(r.warrant_row is not null) as present,
            bool_or({_same("b", "r", scope.columns)}) as kept,
            bool_and({_same("b", "r", scope.columns)}) as unchanged,
            bool_or({_same("b", "r", others)}) as others_kept,
            bool_and({_same("b", "r", others)}) as others_agree,
            bool_or({has_trusted}) as covered,
            bool_and({has_trusted} and {_near("r", compared, scope)}) as matches {values}
        from (select *, {_breaks(scope)} as warrant_bad from bad) b
        left join {repaired} r on {_same("b", "r", scope.key)}
        left join (select *, 1 as warrant_row from {trusted}) t on {_same("b", "t", scope.key)}
        group by {", ".join(f"b.{identifier(name)}" for name in scope.key)}"""
    counts = {
        "keys": "true",
        "failing": "bad",
        "lost": "not present",
        "good_changed": "present and not bad and not kept and not matches",
        "others_changed": "present and not others_kept",
        "changed": "present and not unchanged",
        # Dropping an exact copy changes no value, so needs no trusted row. Choosing between copies
        # that differ needs one that has the columns in which they do.
        "uncovered": "bad and not (present and unchanged) "
        "and (not covered or (others_kept and not others_agree))",
        "unjudged": "false" if scope.rules else "not covered",
        "mismatched": "bad and covered and present and not matches",
    }
    selected = [f"count(*) filter ({condition})" for condition in counts.values()]
    for n in range(len(numbers)):
        # The difference is summed by itself, since two large totals of floats lose it.
        parts = (f"coalesce(r{n}, 0)", f"coalesce(t{n}, 0)")
        sums = (*parts, f"{parts[0]}::double - {parts[1]}::double")
        selected += (f"sum({each}) filter (bad and covered)" for each in sums)
    selected.append("count(*) filter (bad and covered)")
    [(*found, summed)] = connection.execute(
        f"select {', '.join(selected)} from ({by_key})"
    ).fetchall()
    by_name = dict(zip(counts, found, strict=False))
    totals = [found[start : start + 3] for start in range(len(counts), len(found), 3)]
    repeated = _repeats(connection, "warrant_repaired", scope)
    [(rows, still_failing)] = connection.execute(
        "select count(*), count(*) filter (bad) "
        f"from (select {_breaks(scope)} as bad from warrant_repaired)"
    ).fetchall()
    return Measures(
        still_failing=still_failing if scope.rules else by_name["mismatched"],
        repeated=repeated,
        invented=rows - repeated - (by_name["keys"] - by_name["lost"]),
        totals=tuple(
            Total(
                name,
                abs(difference or 0) <= scope.tolerance,
                *((f"{total:,}", f"{expected:,}") if summed >= _FEWEST_IN_A_TOTAL else ()),
            )
            for name, (total, expected, difference) in zip(numbers, totals, strict=True)
        ),
        **by_name,
    )


def _repeats(connection: Connection, table: str, scope: Scope) -> int:
    key = ", ".join(map(identifier, scope.key))
    distinct = f"select count(*) from (select distinct {key} from {table})"
    [(repeats,)] = connection.execute(f"select count(*) - ({distinct}) from {table}").fetchall()
    return int(repeats)


def _breaks(scope: Scope) -> str:
    return " or ".join(f"coalesce(not ({r.sql('duckdb')}), false)" for r in scope.rules) or "false"


def _same(left: str, right: str, names: Iterable[str]) -> str:
    tests = (
        f"{left}.{name} is not distinct from {right}.{name}" for name in map(identifier, names)
    )
    return " and ".join(tests) or "true"


def _near(side: str, names: Iterable[str], scope: Scope) -> str:
    """Equal to the trusted value or, for a number, within the tolerance of it."""
    tests = []
    for name in names:
        test, quoted = _same(side, "t", [name]), identifier(name)
        if _is_number(scope.columns[name]):
            # As doubles, two long whole numbers can be equal and not be the same.
            exact = "hugeint" if "INT" in scope.columns[name] else "double"
            gap = f"abs({side}.{quoted}::{exact} - t.{quoted}::{exact})"
            test = f"({test} or coalesce({gap} <= {scope.tolerance!r}, false))"
        tests.append(test)
    return " and ".join(tests) or "true"


def _is_number(kind: str) -> bool:
    return (
        any(word in kind for word in _NUMBERS)
        and not kind.endswith("]")
        and not kind.startswith(("STRUCT", "MAP", "INTERVAL"))
    )
