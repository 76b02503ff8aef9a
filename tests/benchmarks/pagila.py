"""Five changes to Pagila with its data: forward and back under inserts, then failed on purpose.

WARRANT_TEST_PAGILA_URL names a loaded Pagila, which is copied for each change, and
WARRANT_TEST_PAGILA_CATALOG the file that DataHub's connector wrote for it.
"""

import os
import re
from contextlib import contextmanager
from tempfile import TemporaryDirectory

from sqlalchemy import make_url

from agent_graph.config.settings import Settings
from agent_graph.runtime.service import Warrant
from guards.jobs.change.proof.postgres.outline import differences
from tests.benchmarks.measure import Result
from tests.support.postgres import run
from tests.support.runs import change
from tests.support.scripts import (
    STATING_THE_CHANGE,
    broken_versions,
    outline,
    psql,
    squawk_warnings,
    stages,
    writing,
)

RENTAL = (
    "INSERT INTO rental (rental_date, inventory_id, customer_id, staff_id) "
    "VALUES (clock_timestamp(), 1, 1, 1) RETURNING rental_id"
)
# Each insert leaves out the name that changes, or gives a value that it keeps in every stage.
CHANGES = {
    ("customer", "create_date", "rename", "created_on"): (
        "INSERT INTO customer (store_id, first_name, last_name, address_id) "
        "VALUES (1, 'A', 'B', 1) RETURNING customer_id"
    ),
    ("film", "title", "rename", "name"): (
        "INSERT INTO film VALUES (DEFAULT, 'New', NULL, NULL, 1) RETURNING film_id"
    ),
    ("rental", "inventory_id", "retype", "bigint"): RENTAL,
    ("staff", "staff_id", "retype", "bigint"): (
        "INSERT INTO staff (first_name, last_name, address_id, store_id, username) "
        "VALUES ('A', 'B', 1, 1, 'c') RETURNING staff_id"
    ),
    ("address", "phone", "drop", None): (
        "INSERT INTO address (address, district, city_id) VALUES ('A', 'B', 1) RETURNING address_id"
    ),
}


def measure():
    address = os.environ.get("WARRANT_TEST_PAGILA_URL")
    if not address:
        print("pagila: skipped, since WARRANT_TEST_PAGILA_URL is not set")
        return
    catalog, scripts = (os.environ["WARRANT_TEST_PAGILA_CATALOG"],), []
    with (
        TemporaryDirectory() as home,
        Warrant(Settings(home=home, catalog=catalog, warehouse_url=address)) as warrant,
    ):
        for (table, column, *rest), insert in CHANGES.items():
            name, out = f"pagila: {table}.{column}", f"{home}/{column}"
            report = warrant.run(change(f"public.{table}", column, *rest, out=out))
            failed = [check.name for check in report.checks if check.state == "fail"]
            yield Result(f"{name}, failed checks", len(failed), 0, detail=str(failed))
            forward, back = stages(out)
            scripts += [*forward, *back]
            with copy_of(address) as copy:
                lost, inserts = under_inserts(copy, table, insert, forward, back)
            yield Result(f"{name}, losses", len(lost), 0, detail=f"{inserts} inserts {lost}")
            with copy_of(address) as copy:
                tried, stuck = after_failures(copy, forward, back)
            yield Result(f"{name}, stuck", len(stuck), 0, detail=f"of {tried} failures {stuck}")
    for name, texts in (
        ("", scripts),
        (", with no ignore comment", [re.sub(r"-- squawk-ignore.*\n", "", s) for s in scripts]),
    ):
        found = squawk_warnings(texts)
        others = [rule for rule in found if rule not in STATING_THE_CHANGE]
        detail = f"of {len(found)} {sorted(set(others))}"
        yield Result(
            f"pagila: Squawk's other warnings{name}",
            len(others),
            None if name else 0,
            False,
            detail,
        )


@contextmanager
def copy_of(address):
    url = make_url(address)
    server, copy = (
        url.set(database=n).render_as_string(False) for n in ("postgres", "warrant_copy")
    )
    run(server, f'CREATE DATABASE warrant_copy TEMPLATE "{url.database}"')
    try:
        yield copy
    finally:
        run(server, "DROP DATABASE warrant_copy WITH (FORCE)")


def under_inserts(address, table, insert, forward, back):
    def rows():
        return dict(run(address, f"SELECT {table}_id, to_jsonb(t) FROM {table} t"))

    before, old_rows = outline(address), rows()
    # Writers may leave a dropped column out only after the first stage, and until the last.
    is_drop = table == "address"
    errors = [psql(address, forward[0])] if is_drop else []
    scripts = [*forward[1:], *back[:-1]] if is_drop else [*forward, *back]
    with writing(address, insert) as keys, writing(address, RENTAL) as rentals:
        errors += [psql(address, script) for script in scripts]
    if is_drop:
        run(address, "UPDATE address SET phone = '' WHERE phone IS NULL")
        errors.append(psql(address, back[-1]))
    now = rows()
    lost = [*filter(None, errors), *differences(before, outline(address))]
    lost += [f"row {key}" for key, row in old_rows.items() if now.get(key) != row][:3]
    lost += [f"new row {key}" for key in keys if key not in now][:3]
    return lost, len(keys) + len(rentals)


def after_failures(address, forward, back):
    """The first stage is undone after each failure. Every script is also just run again."""
    before, tried, stuck = outline(address), 0, []
    for broken in broken_versions(forward[0]):
        tried += 1
        if not psql(address, broken) or psql(address, back[-1]) or outline(address) != before:
            stuck.append(broken[-80:])
    for script in [*forward, *back]:
        for broken in broken_versions(script):
            tried += 1
            if "division by zero" not in (error := psql(address, broken)):
                stuck.append(error)
        stuck += filter(None, [psql(address, script)])
    return tried, stuck + differences(before, outline(address))
