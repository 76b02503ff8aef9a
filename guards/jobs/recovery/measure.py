"""Runs a repair in the sandbox, and compares its rows with the bad and the trusted ones by key."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from guards.core.errors import InputError
from guards.core.words import counted, listed
from guards.jobs.incident.rule import RowRule
from guards.jobs.recovery.repair import objection_to
from guards.probes import (
    Executor,
    Probe,
    QueryError,
    count_rows,
    count_where,
    diff_rows,
    measured,
)
from guards.probes.sandbox import identifier, literal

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
    totals: tuple[Total, ...] = ()


def prepare(executor: Executor, scope: Scope) -> None:
    """Raises InputError when the key does not identify rows, since nothing can then be compared."""
    tables = [] if scope.allows_duplicates else ["bad"]
    if scope.trusted is not None:
        tables.append("trusted")
    key = ", ".join(map(identifier, scope.key))
    for table in tables:
        keys = count_rows(executor, f"(select distinct {key} from {table})")
        if repeats := count_rows(executor, table) - keys:
            raise InputError(
                f"{counted(repeats, 'row')} of `{table}` repeat a key ({listed(scope.key)}): "
                "give a --key that tells rows apart"
            )


def measure(executor: Executor, scope: Scope, sql: str) -> Measures:
    try:
        if objection := objection_to(sql, executor) or _run(executor, scope, sql):
            return Measures(objection)
        return _compare(executor, scope)
    except QueryError as error:
        objections = {
            "time": "did not finish within the time limit",
            "memory": "needs more memory than the limit",
            "statement": f"does not run: {error}",
            "unsupported": f"does not run: {error}",
        }
        # Any other message may quote a value.
        return Measures(objections.get(error.cause, f"fails on the rows ({error.kind})"))


def _run(executor: Executor, scope: Scope, sql: str) -> str | None:
    query = f"query({literal(sql)})"  # However the file ends, this is one relation.
    returned = [column.name for column in executor.describe(query)]
    if sorted(map(str.lower, returned)) != sorted(map(str.lower, scope.columns)):
        return f"must return the columns of `bad`, and returns {listed(returned, 6)}"
    casts = ", ".join(
        f"cast({identifier(n)} as {kind}) as {identifier(n)}" for n, kind in scope.columns.items()
    )
    executor.execute(f"create or replace table warrant_repaired as select {casts} from {query}")
    return None


def _compare(executor: Executor, scope: Scope) -> Measures:
    compared = [name for name in scope.suspects if name in (scope.trusted or ())]
    numbers = [name for name in compared if _is_number(scope.columns[name])]
    others = [name for name in scope.columns if name not in (*scope.key, *scope.suspects)]
    has_trusted = "t.warrant_row is not null"
    is_bad = (
        "b.warrant_bad" if scope.rules else f"{has_trusted} and not ({_near('b', compared, scope)})"
    )
    values = "".join(
        f", any_value(r.{identifier(name)}) as r{n}, any_value(t.{identifier(name)}) as t{n}"
        for n, name in enumerate(numbers)
    )
    repaired = "(select *, 1 as warrant_row from warrant_repaired)"
    vouching = "trusted" if scope.trusted is not None else "(from bad limit 0)"
    trusted = f"(select *, 1 as warrant_row from {vouching})"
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
        left join {trusted} t on {_same("b", "t", scope.key)}
        group by {", ".join(f"b.{identifier(name)}" for name in scope.key)}"""
    conditions = {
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
        "summed": "bad and covered",
    }
    keyed = f"({by_key}) as by_key"
    probes = {name: Probe(keyed, count_where(each)) for name, each in conditions.items()}
    for n in range(len(numbers)):
        own, theirs = f"coalesce(r{n}, 0)", f"coalesce(t{n}, 0)"
        # The difference is summed by itself, since two large totals of floats lose it.
        sums = {f"r{n}": own, f"t{n}": theirs, f"gap{n}": f"{own}::double - {theirs}::double"}
        for name, each in sums.items():
            probes[name] = Probe(keyed, f"sum({each}) filter (bad and covered)")
    probes["breaking"] = Probe(f"(select {_breaks(scope)} as bad from warrant_repaired) where bad")
    found = measured(executor, probes)
    totals = []
    for n, name in enumerate(numbers):
        total = Total(name, holds=abs(found[f"gap{n}"] or 0) <= scope.tolerance)
        if found["summed"] >= _FEWEST_IN_A_TOTAL:
            total = replace(total, repaired=f"{found[f'r{n}']:,}", trusted=f"{found[f't{n}']:,}")
        totals.append(total)
    repeated = invented = 0
    # Only rows beyond one for each kept key can be either, and a real repair has none.
    if count_rows(executor, "warrant_repaired") > found["keys"] - found["lost"]:
        surplus = diff_rows(executor, "bad", "warrant_repaired", (), scope.key)
        repeated, invented = surplus.repeated_after, surplus.keys_added
    return Measures(
        still_failing=found["breaking" if scope.rules else "mismatched"],
        repeated=repeated,
        invented=invented,
        totals=tuple(totals),
        **{name: found[name] for name in conditions if name != "summed"},
    )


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
