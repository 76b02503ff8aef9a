"""Repair rows as warehouses, BI tools and psql export them."""

from pathlib import Path

import pytest

from agent_graph.adapters.row_files import load_rows
from guards.core.errors import InputError
from guards.probes.sandbox import open_unlocked

TYPES = {
    "order_id": "INTEGER",
    "amount": "DECIMAL(12,2)",
    "seen": "TIMESTAMP",
    "sent": "TIMESTAMP WITH TIME ZONE",
    "day": "DATE",
    "hour": "TIME",
}


def rows(text):
    Path("bad.csv").write_text(text, encoding="utf-8")
    with open_unlocked(memory_mib=100) as connection:
        load_rows(connection, "bad", Path("bad.csv"), "bad.csv", TYPES)
        return connection.sql("select columns(*)::varchar from bad").fetchall()


@pytest.mark.parametrize(
    ("column", "typed", "value"),
    [
        ("seen", "2024-03-04 10:11:12.000 -0800", "2024-03-04 18:11:12"),
        ("seen", "2024-03-04T10:11:12+05:30", "2024-03-04 04:41:12"),
        ("seen", "2024-03-04 10:11:12-08", "2024-03-04 18:11:12"),
        ("seen", "2024-03-04 10:11:12 Europe/Paris", "2024-03-04 09:11:12"),
        ("seen", "2024-03-04 10:11:12 UTC", "2024-03-04 10:11:12"),
        ("seen", "2024-03-04T10:11:12Z", "2024-03-04 10:11:12"),
        ("sent", "2024-03-04 10:11:12.000 -0800", "2024-03-04 18:11:12+00"),
        ("amount", "$1,242.50", "1242.50"),
        ("amount", "-$1,242.50", "-1242.50"),
        ("amount", "($12.50)", "-12.50"),
        ("amount", "1.242,50 €", "1242.50"),
    ],
)
def test_a_value_keeps_its_meaning(column, typed, value):
    assert rows(f'order_id,{column}\n1,"{typed}"\n') == [("1", value)]


@pytest.mark.parametrize(
    ("column", "typed", "cause"),
    [
        ("day", ["2024-03-04 23:11:12-08"], "time zone"),
        ("hour", ["23:11:12-08"], "time zone"),
        ("seen", ["2024-03-04 10:11:12-08", "2024-03-04 10:11:12"], "time zone"),
        ("amount", ["$1.50", "€1.50"], "mixes currencies"),
    ],
)
def test_what_would_change_a_meaning_is_refused(column, typed, cause):
    with pytest.raises(InputError, match=f"`{column}`.* {cause}"):
        rows("\n".join([column, *typed]))


@pytest.mark.parametrize(
    "typed",
    [
        "Order Id,Amount\n1,2.50\n",
        "order_id|amount\n1|2.50\n(1 row)\n",
        " order_id | amount \n----------+--------\n        1 |   2.50\n(1 row)\n\n",
    ],
    ids=["spaced header", "psql -A", "psql"],
)
def test_a_tool_s_decoration_changes_nothing(typed):
    assert rows(typed) == [("1", "2.50")]
