"""Which table a name in SQL means."""

import pytest

from guards.core.snapshot import Owner
from guards.core.urns import dataset_urn
from guards.impact.tables import Tables, top_level_names
from tests.support.snapshots import asset, snapshot, urn

ORDERS, READER, NODE = urn("orders"), urn("reader"), urn("orders", "dbt")
ARCHIVED, FOREIGN = dataset_urn("snowflake", "archive.orders"), urn("orders", "postgres")
JOB = "urn:li:dataJob:(urn:li:dataFlow:(airflow,nightly,prod),load)"


def tables(*assets):
    return Tables(snapshot(*assets).assets)


@pytest.mark.parametrize(
    ("inputs", "name", "expected"),
    [
        ([ORDERS], "orders", ORDERS),
        ([JOB], "orders", ARCHIVED),
        ([ORDERS, ARCHIVED], "archive.orders", ARCHIVED),
        ([ORDERS, ARCHIVED], "orders", None),
        ([ORDERS, FOREIGN], "shop.orders", None),
        ([ORDERS], "other.orders", None),
        ([urn("never_ingested")], "shop.orders", ORDERS),
        ([urn("middle")], "orders", None),
        ([], "db.shop.orders", ORDERS),
        ([], "middle", None),
        ([], "reader", READER),
    ],
)
def test_a_name_means_an_input_first_and_is_never_guessed(inputs, name, expected):
    reader = asset(READER, inputs=inputs)
    others = [asset(JOB, inputs=[ARCHIVED, urn("gone")]), asset(urn("middle"), inputs=[ORDERS])]
    known = tables(reader, *map(asset, (ORDERS, ARCHIVED, FOREIGN)), *others)
    found = known.resolve(reader, name.split("."))
    assert (found and found.key) == expected


def test_a_name_that_fits_two_inputs_is_not_taken_for_the_reader_itself():
    reader = asset(ARCHIVED, inputs=[ORDERS, FOREIGN])
    assert tables(reader, asset(ORDERS), asset(FOREIGN)).resolve(reader, ["orders"]) is None


@pytest.mark.parametrize(
    ("presence", "members"),
    [
        ("live", (NODE, ORDERS)),
        ("unread", (NODE, ORDERS)),
        ("removed", (ORDERS,)),
        ("missing", (ORDERS,)),
    ],
)
def test_a_sibling_that_is_gone_is_no_part_of_the_table(presence, members):
    known = tables(asset(ORDERS, siblings=(NODE, urn("unseen"))), asset(NODE, presence=presence))
    assert known.members(ORDERS) == members


def test_a_table_has_the_evidence_of_all_its_siblings():
    ann = Owner("urn:li:corpuser:ann", "Ann")
    node = asset(NODE, "id", inputs=[ORDERS], sql="select 1", siblings=(ORDERS,))
    table = tables(node, asset(ORDERS, "ID extra", inputs=[FOREIGN], owners=(ann,))).of(ORDERS)
    assert [column.name for column in table.columns] == ["id", "extra"]
    assert (table.inputs, table.owners, table.sql) == ((FOREIGN,), (ann,), node.sql)


def test_a_dotted_name_is_a_column_of_its_own_unless_a_struct_holds_it():
    assert top_level_names(asset(ORDERS, "buyer buyer.email v1.2")) == ["buyer", "v1.2"]
