"""What a repair is seen to do to a handful of rows."""

from dataclasses import replace
from unittest.mock import Mock

import duckdb
import pytest

from agent_graph.executors.duckdb_executor import DuckDbExecutor, open_duckdb
from guards.core.errors import InputError
from guards.jobs.incident.rule import parse_rule
from guards.jobs.recovery.measure import Measures, Scope, Total, measure, prepare
from guards.jobs.recovery.regression import regression_case
from guards.jobs.recovery.repair import objection_to
from guards.sql.parsing import MAX_SQL_CHARACTERS

COLUMNS = {"id": "INTEGER", "amount": "INTEGER", "city": "VARCHAR"}
BAD = "(1, 5, 'a'), (2, -1, 'b'), (3, -2, 'c')"
TRUSTED = "(1, 5, 'a'), (2, 1, 'b'), (3, 2, 'c')"


def rule(text):
    return parse_rule(text, "duckdb", list(COLUMNS))


SCOPE = Scope(COLUMNS, tuple(COLUMNS), ("id",), ("amount",), (rule("amount >= 0"),), 0.5)
NO_RULE = replace(SCOPE, rules=())
REPEATS = replace(SCOPE, trusted=None, rules=(rule("amount >= 0"), rule("unique(id)")))


@pytest.fixture(scope="module")
def executor():
    with open_duckdb(600) as opened:
        yield opened


def load(executor, scope, bad=BAD, trusted=TRUSTED):
    columns = ", ".join(f"{name} {kind}" for name, kind in scope.columns.items())
    executor.execute("drop table if exists bad; drop table if exists trusted")
    for table, rows in {"bad": bad, "trusted": scope.trusted and trusted}.items():
        if rows:
            executor.execute(f"create table {table} ({columns}); insert into {table} values {rows}")
    prepare(executor, scope)


def returning(rows):
    return f"from (values {rows}) t(id, amount, city)"


def faults(found):
    names = "still_failing repeated lost invented good_changed others_changed uncovered mismatched"
    assert not found.objection
    return {name: count for name in [*names.split(), "unjudged"] if (count := getattr(found, name))}


@pytest.mark.parametrize(
    ("scope", "rows", "expected"),
    [
        (SCOPE, TRUSTED, {}),
        (SCOPE, BAD, {"still_failing": 2, "mismatched": 2}),
        (SCOPE, "(1, 5, 'a'), (2, 0, 'b'), (3, 2, 'c')", {"mismatched": 1}),
        (SCOPE, "(1, 5, 'a'), (2, 1, 'b')", {"lost": 1}),
        (SCOPE, f"{TRUSTED}, (4, 1, 'd')", {"invented": 1}),
        (SCOPE, f"{TRUSTED}, (3, 2, 'c')", {"repeated": 1}),
        (SCOPE, "(1, 6, 'a'), (2, 1, 'b'), (3, 2, 'c')", {"good_changed": 1}),
        (SCOPE, "(1, 5, 'a'), (2, 1, 'x'), (3, 2, 'c')", {"others_changed": 1}),
        (NO_RULE, TRUSTED, {}),
        (NO_RULE, BAD, {"still_failing": 2, "mismatched": 2}),
        (replace(SCOPE, trusted=None), TRUSTED, {"uncovered": 2}),
    ],
)
def test_each_way_to_fake_a_repair_is_counted(executor, scope, rows, expected):
    load(executor, scope)
    found = measure(executor, scope, returning(rows))
    assert (found.keys, found.failing, faults(found)) == (3, 2, expected)


@pytest.mark.parametrize(
    ("scope", "expected"),
    [(SCOPE, {"uncovered": 1}), (NO_RULE, {"good_changed": 1, "unjudged": 1})],
)
def test_a_row_with_no_trusted_one_is_not_taken_on_trust(executor, scope, expected):
    load(executor, scope, trusted="(1, 5, 'a'), (2, 1, 'b')")
    assert faults(measure(executor, scope, returning(TRUSTED))) == expected


@pytest.mark.parametrize(
    ("kind", "trusted", "repaired", "mismatched", "holds"),
    [
        ("DOUBLE", "1", "1.5", 0, [True]),
        ("DOUBLE", "1", "1.75", 1, [False]),
        ("DOUBLE", "0.75", "1.375", 1, [False]),
        ("DOUBLE", "1", "0.25", 1, [False]),
        ("DOUBLE", "0", "null", 1, [True]),
        ("BIGINT", "9007199254740992", "9007199254740993", 1, [True]),
        ("VARCHAR", "'1'", "'1.0'", 1, []),
        ("INTERVAL", "'1 day'", "'2 days'", 1, []),
        ("INTEGER[]", "'[1]'", "'[2]'", 1, []),
    ],
)
def test_only_a_number_may_be_off_and_only_by_the_tolerance(
    executor, kind, trusted, repaired, mismatched, holds
):
    scope = replace(SCOPE, columns=COLUMNS | {"amount": kind}, rules=(rule("amount is not null"),))
    load(executor, scope, "(1, null, 'a')", f"(1, {trusted}, 'a')")
    found = measure(executor, scope, returning(f"(1, {repaired}, 'a')"))
    assert (found.mismatched, [total.holds for total in found.totals]) == (mismatched, holds)


@pytest.mark.parametrize(
    ("bad", "total"),
    [
        (BAD, Total("amount", True)),
        (BAD.replace("5", "-5"), Total("amount", True, "8", "8")),
    ],
)
def test_a_total_is_shown_only_when_it_hides_each_value(executor, bad, total):
    load(executor, SCOPE, bad)
    assert measure(executor, SCOPE, "from trusted").totals == (total,)


@pytest.mark.parametrize(
    ("scope", "rows"),
    [(SCOPE, {"bad": f"{BAD}, (1, 5, 'a')"}), (SCOPE, {"trusted": f"{TRUSTED}, (1, 6, 'a')"})],
)
def test_a_key_that_does_not_tell_rows_apart_is_refused(executor, scope, rows):
    with pytest.raises(InputError, match=f"1 row of `{next(iter(rows))}` repeat a key"):
        load(executor, scope, **rows)


def test_dropping_an_exact_copy_needs_no_trusted_row(executor):
    load(executor, REPEATS, f"{TRUSTED}, (1, 5, 'a')")
    found = measure(executor, REPEATS, "select distinct * from bad")
    assert (found.failing, found.changed, faults(found)) == (1, 0, {})


@pytest.mark.parametrize(
    ("sql", "objection"),
    [
        ("select from", "does not parse"),
        pytest.param("from bad".ljust(MAX_SQL_CHARACTERS + 1), "characters long", id="too long"),
        pytest.param("from trusted\0 where false", "NUL character", id="NUL"),
        ("delete from bad", "must be one SELECT"),
        ("from bad; from trusted", "must be one SELECT"),
        ("from warrant_repaired", "may read only"),
        ("from duckdb_settings()", "may read only"),
        ("from bad using sample 2", "a sample"),
        ("select id, random() as amount, city from bad", "random"),
        ("select id, amount, current_date as city from bad", "current_date"),
        ("select now(), ago(interval 1 day), age(date '2020-01-01')", "ago, now and age"),
        ("select id, amount, city.age() as city from bad", "it uses age"),
        ("select id, amount from bad", "must return the columns"),
        ("select id, no_such as amount, city from bad", "does not run"),
        ("select id, city as amount, city from bad", "fails on the rows (Conversion)"),
    ],
)
def test_a_repair_that_gives_no_steady_rows_is_not_measured(executor, sql, objection):
    load(executor, SCOPE)
    found = measure(executor, SCOPE, sql)
    assert objection in found.objection
    assert found == Measures(found.objection)


def test_a_repair_may_use_ctes_and_steady_functions(executor):
    sql = "with t as (from bad, range(1)) select age(a, b), error('x'), b.current_date from t"
    assert objection_to(sql, executor) is None


@pytest.mark.parametrize(
    ("error", "limit"),
    [(duckdb.InterruptException, "time limit"), (duckdb.OutOfMemoryException, "more memory")],
)
def test_a_repair_that_passes_a_limit_is_refused(error, limit):
    executor = DuckDbExecutor(Mock(**{"execute.side_effect": error}))
    assert limit in measure(executor, SCOPE, "from bad").objection


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("amount >= 0", [{"amount": "-1"}, {"amount": "-99999"}]),
        ("amount > -5", [{"amount": "-5"}, {"amount": "-99999"}]),
        ("amount between 1 and 9", [{"amount": n} for n in ("0", "-99999", "10", "99999")]),
        ("amount between symmetric 9 and 1", [{"amount": "10"}]),
        ("(amount is not null and city <> '')", [{"amount": None}, {"city": ""}]),
        ("amount is not null and 1 = 0 and amount is not null", [{"amount": None}]),
        ("amount = amount", None),
    ],
)
def test_a_certificate_breaks_each_part_of_the_rule_narrowly_and_widely(text, rows):
    assert regression_case(rule(text), COLUMNS) == (rows and {"rows": rows})


def test_a_date_is_broken_by_a_day_and_by_far():
    rows = regression_case(rule("city >= '2020-01-01'"), {"city": "DATE"})["rows"]
    assert rows == [{"city": "2019-12-31"}, {"city": "1900-01-01"}]


def test_a_certificate_for_duplicates_names_the_columns_to_repeat():
    assert regression_case(rule("unique(id, city)"), COLUMNS) == {"repeat": ["city", "id"]}
