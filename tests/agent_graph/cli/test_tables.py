import pytest
from rich.console import Console

from agent_graph.views.report import Report
from agent_graph.views.terminal import print_report
from guards.core.case import ReportTable

HEADER = ("table", "rule", "last replay", "assets behind it")
ROW = (
    "postgres:shop.orders",
    "order_total >= 0",
    "none recorded",
    "snowflake:warehouse.marts.fct_coupon_usage and snowflake:warehouse.staging.stg_orders",
)


@pytest.mark.parametrize(("width", "in_columns"), [(70, False), (80, False), (160, True)])
def test_a_table_breaks_no_name(width, in_columns):
    console = Console(width=width)
    report = Report(outcome="pass", tables=(ReportTable("Protected", HEADER, (ROW, ROW)),))
    with console.capture() as captured:
        print_report(report, console)
    words = captured.get().split()
    assert {words.count(word) for cell in ROW for word in cell.split()} == {2}
    assert words.count("table") == (1 if in_columns else 2)
