"""The gate's report for a terminal: the verdict, then a few lines for each result."""

from typing import Final

from rich.console import Console
from rich.text import Text

from agent_graph.views.gate import (
    blind_spots_of,
    lists_of,
    reasons_of,
    rebuilds_of,
    title_of,
    verdict_of,
    waivers_of,
)
from agent_graph.views.report import Report
from agent_graph.views.terminal import COLOURS, print_trimmed
from agent_graph.views.text import grid, indented, one_line
from guards.core.words import listed
from guards.jobs.check.data.evidence import BETWEEN_NOTES, CHANGED_VALUES

_MOST_REASONS: Final = 6


def print_gate(report: Report, console: Console) -> None:
    console.print(_headline(report, report.message), soft_wrap=True)
    for result in report.results:
        console.print(Text(), _headline(result, title_of(result)), sep="\n", soft_wrap=True)
        reasons = reasons_of(result) if result.outcome != "pass" else []
        lines = [result.message, *(f"- {reason}" for reason in reasons[:_MOST_REASONS])]
        if len(reasons) > _MOST_REASONS:
            lines.append(f"- and {len(reasons) - _MOST_REASONS:,} more")
        lines += (f"Waived: {waiver}" for waiver in waivers_of(result))
        lines += (f"{title}: {listed(names)}" for title, names in lists_of(result).items())
        if result.next_step and result.outcome != "pass":
            lines.append(f"Next: {result.next_step}")
        for line in lines:
            print_trimmed(indented(one_line(line)), console)
        if result.run and result.outcome != "pass":
            more = one_line(f"all details: warrant show {result.run}", "dim")
            print_trimmed(indented(more), console)
    _print_tables(report, console)
    if commands := [one_line(f"{why}: {command}") for why, command in rebuilds_of(report).items()]:
        console.print(Text(), *commands, sep="\n", soft_wrap=True)
    if unseen := blind_spots_of(report):
        console.print(Text(), one_line(unseen), sep="\n", soft_wrap=True)
    for note in report.notes:
        console.print(Text(), one_line(note, "yellow"), sep="\n", soft_wrap=True)


def print_history(report: Report, console: Console) -> None:
    console.print(one_line(report.message, "bold"), soft_wrap=True)
    _print_tables(report, console)


def _print_tables(report: Report, console: Console) -> None:
    for table in report.tables:
        header = [one_line(cell, "dim") for cell in table.header]
        rows = [list(map(_cell, table.header, row)) for row in table.rows]
        console.print(Text(), one_line(table.title, "bold"), sep="\n", soft_wrap=True)
        print_trimmed(grid(rows, kept_whole=2, header=header), console)


def _cell(heading: str, cell: str) -> Text:
    if heading == CHANGED_VALUES:
        return Text("\n").join(map(one_line, cell.split(BETWEEN_NOTES)))
    return one_line(cell, COLOURS.get(cell, ""))


def _headline(report: Report, title: str) -> Text:
    verdict = verdict_of(report).upper(), f"bold {COLOURS[report.outcome]}"
    return Text.assemble(verdict, "  ", one_line(title, "bold"))
