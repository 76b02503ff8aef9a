"""The written files: that the proof can fail, and that any schema passes it."""

import csv
import runpy
import subprocess
import sys
from dataclasses import replace
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from agent_graph.adapters.fixture_files import check_rebuild, check_rows, write_fixtures
from guards.core.snapshot import ForeignKey
from guards.jobs.fixtures.proof import controls, validator
from tests.guards.builders.fixtures.shop import asserted, specified, table, urn

LINES = table(
    "lines",
    "order_id INT; n INT; state VARCHAR(4)!; quantity INT!; price FLOAT!; total FLOAT!; email TEXT",
    key=["order_id", "n"],
    assertions=(
        asserted("state", "IN", value='["open", "shut"]'),
        asserted("quantity", "BETWEEN", minValue="1", maxValue="9"),
    ),
)
RETURNS = table(
    "returns",
    "id INT; order_id INT!; n INT!; opened_on DATE!; closed_on DATE!",
    refers=[("order_id n", "lines", "order_id n")],
)


@pytest.fixture
def built(tmp_path):
    folder = tmp_path / "it's [out]"
    folder.mkdir()
    specification = specified(RETURNS, LINES)
    write_fixtures(specification, folder)
    return specification, folder


def failures(specification, folder):
    return {c.name: c.detail for c in check_rows(specification, folder) if c.state != "pass"}


def read_rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def edit_first_row(path, **changes):
    rows = read_rows(path)
    rows[0] |= changes
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0], lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


@pytest.mark.parametrize(
    ("name", "changes", "said"),
    [
        ("lines", {"state": "lost"}, "state in (open, shut)"),
        ("lines", {"state": ""}, "state is not null"),
        ("lines", {"quantity": "10"}, "quantity <= 9"),
        ("lines", {"quantity": "1.5"}, "`lines.quantity` has 1 cell of the wrong type"),
        ("lines", {"total": "0.5"}, "total = quantity * price"),
        ("lines", {"email": "someone@gmail.com"}, "email matches"),
        ("returns", {"closed_on": "2001-01-01"}, "closed_on is not before opened_on"),
    ],
)
def test_a_changed_cell_fails_the_proof(built, name, changes, said):
    specification, folder = built
    edit_first_row(folder / f"{name}.csv", **changes)
    found = failures(specification, folder)
    assert said in found["CSV constraints"]
    assert "Parquet constraints" not in found
    assert check_rebuild(specification, folder).state == "fail"


def test_valid_parts_in_an_invalid_pair_are_an_orphan(built):
    specification, folder = built
    pairs = {(row["order_id"], row["n"]) for row in read_rows(folder / "lines.csv")}
    order, n = min((a, b) for a, _ in pairs for _, b in pairs if (a, b) not in pairs)
    edit_first_row(folder / "returns.csv", order_id=order, n=n)
    assert "refers to lines.(order_id, n)" in failures(specification, folder)["CSV constraints"]


@pytest.mark.parametrize(
    ("rows", "said"),
    [("* REPLACE (1 AS id)", "id is unique"), ("* REPLACE (id::TEXT AS id)", "wrong type")],
)
def test_a_changed_parquet_file_fails_the_proof(built, tmp_path, rows, said):
    specification, folder = built
    (folder / "returns.parquet").rename(tmp_path / "in.parquet")
    duckdb.execute(f"COPY (SELECT {rows} FROM '{tmp_path}/in.parquet') TO '{tmp_path}/out.parquet'")
    (tmp_path / "out.parquet").rename(folder / "returns.parquet")
    assert said in failures(specification, folder)["Parquet constraints"]


def test_every_kind_of_constraint_has_its_control(built):
    checks = {check.name: check for check in check_rows(*built)}
    assert {check.state for check in checks.values()} == {"pass"}
    assert checks["negative controls"].detail == (
        "each was caught: accepted values, composite reference, composite unique, formula, "
        "max length, maximum, minimum, not null, order, pattern, rows, type, unique"
    )


def test_a_validator_that_checks_key_parts_one_by_one_fails_its_control(built, monkeypatch):
    monkeypatch.setattr(
        validator, "_equal", lambda a, b: "own.n = other.n" if a.name == "n" else "true"
    )
    assert failures(*built) == {
        "negative controls": "a broken `composite reference` went unnoticed"
    }


def test_a_blind_validator_fails_even_with_no_foreign_key(tmp_path, monkeypatch):
    specification = specified(table("notes", "body TEXT!"))
    write_fixtures(specification, tmp_path)
    monkeypatch.setattr(controls, "violations", lambda *_: {})
    assert "`not null` went unnoticed" in failures(specification, tmp_path)["negative controls"]


def test_the_python_module_is_typed_and_its_factories_join(tmp_path):
    odd = {
        "class": "TEXT",
        "int": "INT",
        "date": "DATE!",
        '2 "x"': "UUID",
        "j": "JSON",
        "b": "BYTEA",
    }
    write_fixtures(specified(RETURNS, LINES, table("list", odd)), tmp_path)
    module = runpy.run_path(str(tmp_path / "fixture_rows.py"))
    made = module["make_returns"](3, closed_on=date(2030, 1, 1))
    assert (made.order_id, made.n) in {(line.order_id, line.n) for line in module["load_lines"]()}
    assert made.closed_on.year == 2030
    assert isinstance(module["load_list"]()[0].date, date)
    (tmp_path / "use.py").write_text("import fixture_rows\nfixture_rows.make_lines(quantity='2')\n")
    command = [sys.executable, "-m", "mypy", "--strict", "fixture_rows.py", "use.py"]
    found = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert [line.split(":")[0] for line in found.stdout.splitlines()[:-1]] == ["use.py"]


TABLE_NAMES = ["orders", "order_items", "customers", "countries", "categories", "con", "a b'\"c"]
MEANINGFUL = (
    "id ID select email phone zip city state country_id category_id product_name order_id line_no "
    "quantity price total order_total created_at ship_date end_date billing_month first_name "
    "gender status note url lat parent_id customer_id v0 v1 key amount own"
)
HOSTILE = ['a"b', "it's", "a,b", "a.b", "{{ x }}", "{0}", "--", "#", " ", "a\nb", "É", "é"]
NAMES = st.sampled_from(MEANINGFUL.split()) | st.sampled_from(HOSTILE) | st.text(max_size=6)
TYPES = st.sampled_from([
    "INT", "INT", "BIGINT", "TINYINT", "INT UNSIGNED", "DECIMAL(3,2)", "DECIMAL(12,2)", "FLOAT",
    "DOUBLE", "TEXT", "TEXT", "CHAR(1)", "VARCHAR(5)", "VARCHAR(24)", "BOOLEAN", "DATE", "DATETIME",
    "TIMESTAMP", "TIME", "UUID", "JSON", "BLOB", "BINARY(4)", "ENUM('a','it''s','')", "GEOMETRY",
    "ARRAY<DATE>", "MAP<TEXT, DOUBLE>", "STRUCT<email TEXT, n ARRAY<INT>, t TIMESTAMP>", "mystery",
])  # fmt: skip
RULES = st.sampled_from([
    ("NOT_NULL", {}), ("IN", {"value": '[1, 2, "x\\"y"]'}), ("GREATER_THAN", {"value": "0"}),
    ("BETWEEN", {"minValue": "-5", "maxValue": "40.5"}), ("NOT_EQUAL_TO", {"value": "3"}),
    ("LESS_THAN", {"value": "2020-02-02"}), ("REGEX_MATCH", {"value": "^[a-c]{2,}\\d$"}),
])  # fmt: skip


@st.composite
def schemas(draw):
    names = draw(st.lists(st.sampled_from(TABLE_NAMES), min_size=1, max_size=3, unique=True))
    columns = {name: draw(st.dictionaries(NAMES, TYPES, min_size=1, max_size=7)) for name in names}
    keys = {
        n: draw(st.lists(st.sampled_from([*columns[n]]), max_size=3, unique=True)) for n in names
    }
    tables = []
    for name in names:
        parent = draw(st.sampled_from(names))
        key = keys[parent] if draw(st.booleans()) else []
        own = [f"ref{number}" for number in range(len(key))]
        kinds = columns[name] | {a: columns[parent][b] for a, b in zip(own, key, strict=True)}
        rules = draw(st.lists(st.tuples(st.sampled_from([*kinds]), RULES), max_size=2))
        made = table(name, kinds, platform="mysql", key=keys[name] + own * draw(st.integers(0, 1)))
        tables.append(
            replace(
                made,
                foreign_keys=(ForeignKey(tuple(own), urn(parent, "mysql"), tuple(key)),)
                * bool(key),
                assertions=tuple(
                    replace(asserted("", operator, **given), columns=(column,))
                    for column, (operator, given) in rules
                ),
            )
        )
    rows = {name: {"rows": draw(st.sampled_from([1, 2, 7, 30, 150]))} for name in names}
    return tables, {"tables": rows}


# Each example writes files, so shrinking a failure would take minutes.
@pytest.mark.slow
@settings(max_examples=60, phases=[Phase.generate])
@given(schema=schemas(), seed=st.integers())
def test_any_schema_is_proved_or_refused(schema, seed):
    tables, chosen = schema
    specification = specified(*tables, settings=chosen, seed=seed)
    if specification.refusals:
        assert all("`" in finding.message for finding in specification.refusals)
        return
    with TemporaryDirectory() as scratch:
        folder = Path(scratch, "out")
        folder.mkdir()
        write_fixtures(specification, folder)
        assert failures(specification, folder) == {}
        module = runpy.run_path(str(folder / "fixture_rows.py"))
        for each in specification.tables.values():
            assert len(module[f"load_{each.name}"]()) == each.rows
