"""`check --diff` on a real PostgreSQL, against counts that Python works out by itself."""

import random
from collections import Counter
from pathlib import Path

import pytest

from tests.support.dbt_repository import SOURCE, counts_of, edit, open_project
from tests.support.dbt_shop import commit_all
from tests.support.postgres import PASSWORD, databases, needs_postgres, run

pytestmark = [pytest.mark.slow, needs_postgres]

FILES = {
    "sales": f"select id, status, cents from {SOURCE} where true",
    "totals": "select status, sum(cents) as cents from {{ ref('sales') }} group by status",
    "models/tests.yml": "models: [{name: sales, columns: [{name: id, data_tests: [unique]}]}]",
}
STATUSES = ["paid", "void", "only-in-a-row", None]


def drawn(ids):
    draw = random.Random(1)
    return [(id, draw.choice(STATUSES), draw.choice([None, *range(0, 100, 7)])) for id in ids]


UNIQUE = drawn(range(300))
UNTIDY = drawn([*range(300), *range(0, 300, 4), *range(0, 300, 12), *[None] * 9])


@pytest.fixture(scope="module")
def create():
    with databases() as made:
        yield made


@pytest.fixture
def connect(create, tmp_path, monkeypatch):
    def connected(rows):
        values = ", ".join(map(repr, rows)).replace("None", "NULL")
        address = create(
            "CREATE SCHEMA app; CREATE TABLE app.orders (id int, status text, cents int);"
            f"INSERT INTO app.orders VALUES {values}; CREATE SEQUENCE app.numbers"
        )
        monkeypatch.setenv("WARRANT_WAREHOUSE_URL", address)
        open_project(tmp_path, monkeypatch, FILES, "postgres", address.split("/")[-1].split("?")[0])
        return address

    return connected


def expected(before, after, columns):
    """The first cell is the key, and a null is a value like any other."""
    old, new = ({row[0] for row in rows} for rows in (before, after))
    lost, gained = Counter(before) - Counter(after), Counter(after) - Counter(before)
    changed = Counter(
        name
        for key in {row[0] for row in lost} & {row[0] for row in gained}
        for place, name in enumerate(columns, 1)
        if len({row[place] for row in (*lost, *gained) if row[0] == key}) > 1
    )
    return {
        "rows_before": len(before),
        "rows_after": len(after),
        "added": len(new - old),
        "removed": len(old - new),
        "repeated_before": len(before) - len(old),
        "repeated_after": len(after) - len(new),
        "changed": dict(changed),
    }


def totals(rows):
    cents = {s: [c for _, status, c in rows if status == s and c is not None] for _, s, _ in rows}
    return [(status, sum(own) if own else None) for status, own in cents.items()]


@pytest.mark.parametrize("rows", [UNIQUE, UNTIDY], ids=["unique keys", "null and repeated keys"])
def test_the_counts_are_those_of_the_real_rows(connect, cli, rows):
    connect(rows)
    edit("sales", "id,", "case when id > 280 then id + 15 else id end as id,")
    edit("sales", "cents from", "nullif(cents, 14) as cents from")
    edit("sales", "true", "status is distinct from 'void'")
    after = [
        (id + 15 if id and id > 280 else id, status, None if cents == 14 else cents)
        for id, status, cents in rows
        if status != "void"
    ]
    done = cli("check", "--diff", "--json")
    found = counts_of(done.json)
    wanted = expected(rows, after, ["status", "cents"])
    assert all([wanted["added"], wanted["removed"], wanted["changed"]])
    assert found["sales"].items() >= wanted.items()
    assert found["totals"].items() >= expected(totals(rows), totals(after), ["cents"]).items()
    kept = done.stdout + Path(done.json["trace"]).read_text()
    assert (done.status, "only-in-a-row" in kept, PASSWORD in kept) == (3, False, False)


def test_no_difference_in_real_rows_settles_a_review(connect, cli):
    connect(UNIQUE)
    edit("sales", "true", "id >= 0")
    assert cli("check").status == 3
    done = cli("check", "--diff")
    assert (done.status, "no difference in 300 real rows" in done.stdout) == (0, True)


@pytest.mark.parametrize("value", ["nextval('app.numbers')", "cast(nullif(status, 'paid') as int)"])
def test_a_query_writes_nothing_and_its_error_quotes_no_row(connect, cli, value):
    address = connect([(1, "only-in-a-row", 1)])
    edit("sales", "cents from", f"{value} as cents from")
    done = cli("check", "--diff", "--json")
    assert counts_of(done.json)["sales"]["problem"]
    assert (done.status, "only-in-a-row" in done.stdout) == (3, False)
    assert run(address, "SELECT is_called FROM app.numbers") == [(False,)]


def test_unusual_types_are_compared_too(connect, cli):
    connect(UNIQUE)
    odd = "to_json(id) as j, cast(id as money) as m, cast(id as bit(9)) as b, array[id] as a"
    edit("sales", "cents from", f"cents, {odd} from")
    commit_all(Path())
    edit("sales", "to_json(id)", "to_json(-id)")
    sales = counts_of(cli("check", "--diff", "--json", "--base", "HEAD").json)["sales"]
    assert (sales["changed"], sales["unsteady"]) == ({"j": 299}, [])
