import pytest
from rich.console import Console

from agent_graph.views.gate_view import print_gate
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


def lines_of(table, width, show=print_report):
    console = Console(width=width)
    with console.capture() as captured:
        show(Report(outcome="pass", tables=(table,)), console)
    return captured.get().splitlines()


@pytest.mark.parametrize("header", [(), ("column", "type", "meaning", "tags")])
@pytest.mark.parametrize("width", range(40, 121, 8))
def test_long_sentences_do_not_squeeze_a_name(width, header):
    row = (
        "days_until_the_loan_is_overdue",
        "INTEGER",
        "how long it may stay out " * 5,
        "a, b " * 20,
    )
    lines = lines_of(ReportTable("Columns", header, (row,)), width)
    assert set(" ".join(row).split()) <= set(" ".join(lines).split())
    assert max(map(len, lines)) <= width


@pytest.mark.parametrize("width", [60, 100, 200])
def test_each_changed_column_has_a_line_of_its_own(width):
    header = ("model", "rows", "key", "added", "removed", "changed values")
    notes = ["fees_owed_by_the_member 7.9% (79)", "latest_loan 7.7% (77)", "loans 1% (10)"]
    row = ("members", "1,000 → 1,000", "member_id", "0", "0", "; ".join(notes))
    lines = lines_of(ReportTable("Data diff", header, (row,)), width, print_gate)
    assert [line.rpartition("  ")[2] for line in lines[-3:]] == notes
