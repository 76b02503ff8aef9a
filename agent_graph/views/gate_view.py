"""The gate's report for a terminal: the verdict, then a few lines for each result."""

from typing import Final

from rich.console import Console
from rich.text import Text

from agent_graph.views.gate import blind_spots_of, lists_of, reasons_of, title_of, verdict_of
from agent_graph.views.report import Report
from agent_graph.views.terminal import COLOURS, print_trimmed
from agent_graph.views.text import indented, one_line
from guards.core.words import listed

_MOST_REASONS: Final = 6


def print_gate(report: Report, console: Console) -> None:
    console.print(_headline(report, report.message), soft_wrap=True)
    for result in report.results:
        console.print(Text(), _headline(result, title_of(result)), sep="\n", soft_wrap=True)
        reasons = reasons_of(result) if result.outcome != "pass" else []
        lines = [result.message, *(f"- {reason}" for reason in reasons[:_MOST_REASONS])]
        if len(reasons) > _MOST_REASONS:
            lines.append(f"- and {len(reasons) - _MOST_REASONS:,} more")
        lines += (f"{title}: {listed(names)}" for title, names in lists_of(result).items())
        if result.next_step and result.outcome != "pass":
            lines.append(f"Next: {result.next_step}")
        for line in lines:
            print_trimmed(indented(one_line(line)), console)
        if result.run:
            facts = (result.details.get("path"), f"all details: warrant show {result.run}")
            print_trimmed(indented(one_line(" · ".join(filter(None, facts)), "dim")), console)
    if unseen := blind_spots_of(report):
        console.print(Text(), one_line(unseen), sep="\n", soft_wrap=True)
    for note in report.notes:
        console.print(Text(), one_line(note, "yellow"), sep="\n", soft_wrap=True)


def _headline(report: Report, title: str) -> Text:
    verdict = verdict_of(report).upper(), f"bold {COLOURS[report.outcome]}"
    return Text.assemble(verdict, "  ", one_line(title, "bold"))
