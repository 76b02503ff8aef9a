"""A stop of the tour in a few lines. `warrant show` has the rest."""

from collections import Counter
from collections.abc import Iterator
from typing import Final

from rich.console import Console
from rich.text import Text

from agent_graph.demo.tour import Stop
from agent_graph.views.gate import reasons_of, title_of, verdict_of
from agent_graph.views.report import Report
from agent_graph.views.terminal import COLOURS, print_trimmed
from agent_graph.views.text import indented, one_line
from guards.core.words import counted, listed

_MOST_REASONS: Final = 2
_SHORT_LINE: Final = 88


def print_stop(stop: Stop, number: int, console: Console) -> None:
    if stop.title:
        console.print(Text(), one_line(f"{number}. {stop.title}", "bold"), sep="\n")
    # Never wrapped, so that it can be copied.
    console.print(Text(f"  $ {stop.command}", "cyan"), soft_wrap=True)
    lines = _lines(stop.report) if stop.report else [one_line(f"not run: {stop.not_run}", "yellow")]
    for line in lines:
        print_trimmed(indented(line, 4), console)


def _lines(report: Report) -> Iterator[Text]:
    if report.approval and report.approval.state == "approved" and not report.error:
        states = Counter(write.state for write in report.writes)
        totals = [f"{counted(count, 'write')} {state}" for state, count in states.items()]
        yield _headline("approved", "pass", listed(totals))
        return
    if report.origin == "replay":
        yield _headline(verdict_of(report), report.outcome, " ".join(report.notes))
        return
    yield _headline(verdict_of(report), report.outcome, report.message)
    for result in report.results:
        if result.outcome != "pass":
            yield one_line(f"- {title_of(result)}")
            yield from _reasons(result)
    if report.outcome != "pass":
        yield from _reasons(report)
    yield from _proofs(report)


def _reasons(report: Report) -> Iterator[Text]:
    direct = {entry.urn for entry in report.impact if entry.via == "direct"}
    nearest_first = sorted(report.findings, key=lambda finding: finding.subject not in direct)
    reasons = reasons_of(report.model_copy(update={"findings": nearest_first}))
    yield from (one_line(f"- {reason}") for reason in reasons[:_MOST_REASONS])
    if len(reasons) > _MOST_REASONS:
        yield one_line(f"- and {len(reasons) - _MOST_REASONS} more", "dim")


def _proofs(report: Report) -> Iterator[Text]:
    passed = [check.name for check in report.checks if check.state == "pass"]
    if passed and report.outcome == "pass" and len(", ".join(passed)) > _SHORT_LINE:
        yield one_line(f"{counted(len(passed), 'check')} passed", "dim")
    elif passed and (report.outcome == "pass" or report.artifacts):
        yield one_line(f"passed: {', '.join(passed)}", "dim")
    for check in report.checks:
        # A rejection's failed checks are its reasons.
        if check.state != "pass" and report.verdict != "rejected":
            state = check.state.replace("_", " ")
            yield one_line(f"{state}: {check.name} ({check.detail})", COLOURS[check.state])
    if report.artifacts and report.out != ".":
        yield one_line(f"{counted(len(report.artifacts), 'file')} in {report.out}", "dim")


def _headline(verdict: str, outcome: str, message: str) -> Text:
    return Text.assemble((verdict.upper(), f"bold {COLOURS[outcome]}"), "  ", one_line(message))
