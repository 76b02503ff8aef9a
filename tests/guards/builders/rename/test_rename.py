"""A rename's edits, with DuckDB as the judge of what each reader then gives."""

import duckdb
import pytest

from guards.builders.rename import plan_rename
from guards.dbt.files import ProjectFiles
from guards.dbt.shapes import parents_first
from tests.support.dbt_breaks import BREAKS, FILES

ORDERS = "{{ ref('orders') }}"
OWNER = """with made as (
    select id, id % 2 as kind, id * 10 as total -- in cents
    from range(5) t(id)
)
select * from made"""
OTHER = "select 20 as total, 1 as id, 7 as gross"


def planned(files, model, old, new, *, carries=False):
    project = ProjectFiles(files)
    table = next(each for each in project.project.values() if each.name == model)
    return plan_rename(project, table, (old, new), "duckdb", carries=carries)


def files_of(**models):
    given = {"orders": OWNER, "other": OTHER} | models
    texts = {f"models/{name}.sql": sql for name, sql in given.items()}
    return texts | {"dbt_project.yml": "name: shop"}


def built(files):
    """Return each model's values by column."""
    project, found = ProjectFiles(files).project, {}
    with duckdb.connect() as connection:
        for model in map(project.get, parents_first(project, project)):
            connection.execute(f"create schema {model.relation.partition('.')[0]}")
            connection.execute(f"create table {model.relation} as {model.sql}")
            rows = connection.sql(f"from {model.relation} order by all")
            values = zip(*rows.fetchall(), strict=True)
            found[model.name] = dict(zip(rows.columns, values, strict=True))
    return found


READERS = [
    "select id, total from @",
    "select id, o.TOTAL + 1 as more from @ o where total > 10",
    "with o as (select * from @) select kind, sum(total) as total from o group by kind",
    "with o as (select total from @) select total * 2 as twice from o",
    "select id, rank() over (order by total desc) as place from @",
    "select o.id, total from @ o join {{ ref('other') }} x using (total)",
    "select o.total, gross from @ o join {{ ref('other') }} x on x.id = o.id",
    "select x.total from @ o join {{ ref('other') }} x on x.id = o.id",
    "select total from @ union all select total from {{ ref('other') }}",
    "select id from @ o where exists (select 1 from @ p where p.total > o.total)",
    "select id, 'total' as word from @ order by total desc limit 2",
    "select total / 100 as total, total as cents from @",
    "select * from @",
    "with o as (select * from @) select o.*, total + 1 as more from o",
    "select * exclude (total) from @",
]


@pytest.mark.parametrize("sql", READERS)
def test_a_reader_gives_what_it_gave_and_keeps_its_stars(sql):
    files = files_of(reader=sql.replace("@", ORDERS))
    plan = planned(files, "orders", "total", "gross")
    after = files | plan.finished
    assert built(after)["reader"].items() >= built(files)["reader"].items()
    assert after["models/orders.sql"] == OWNER.replace("as total", "as gross")
    for sign in ("*", "select"):
        assert after["models/reader.sql"].count(sign) == sql.count(sign)
    assert (plan.by_hand, "models/other.sql" in plan.finished) == ({}, False)


@pytest.mark.parametrize("sql", READERS)
def test_a_carried_name_reaches_the_models_behind_with_the_same_values(sql):
    files = files_of(reader=sql.replace("@", ORDERS), last="select * from {{ ref('reader') }}")
    plan = planned(files, "orders", "total", "net", carries=True)
    before, after = built(files)["last"], built(files | plan.finished)["last"]
    assert list(after.values()) == list(before.values())
    assert ("net" in after) == ("last" in [model.name for model in plan.renamed])


@pytest.mark.parametrize(
    "planted", [b for b in BREAKS if b.model != "rates"], ids=lambda b: b.column
)
def test_whatever_names_the_column_is_edited_or_listed(planted):
    plan = planned(FILES, planted.model, planted.column, "renamed")
    after = ProjectFiles(FILES | plan.finished).project[f"model.shop.{planted.model}"]
    left = [reader.name for reader in after.readers if planted.column in reader.columns]
    by_hand = ["snapshots/sightings.yml"] if planted.model == "people" else []
    assert (left, list(plan.by_hand)) == ([], by_hand)
    if planted.model == "people":  # A snapshot's history is stored under the old name.
        assert f"renamed as {planted.column}" in plan.finished["snapshots/history.sql"]
    else:
        assert any("renamed" in reader.columns for reader in after.readers)


def test_a_reader_that_only_dbt_can_follow_is_left_to_a_person():
    files = files_of(reader="{{ everything_in(ref('orders')) }}")
    assert list(planned(files, "orders", "total", "gross").by_hand) == ["models/reader.sql"]
