"""A report on one screen: the verdict, why, what to edit, what is not known, and what next."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Final

from rich.console import Console, Group, RenderableType
from rich.text import Text

from agent_graph.views.impact_view import impact_sections
from agent_graph.views.phrases import (
    PLANNERS,
    Namer,
    approve_command,
    describe_hold,
    describe_plan,
    describe_urn,
    short_names,
)
from agent_graph.views.report import REFUSED, Report
from agent_graph.views.text import Section, grid, indented, one_line, plain_text, shortened
from agent_graph.views.writes_view import delivery_rows, writes_section
from guards.core.verdict import Finding
from guards.core.words import counted

COLOURS: Final = {
    "pass": "green",
    "review": "yellow",
    "block": "red",
    "clarify": "cyan",
    "error": "red",
    "fail": "red",
    "stale": "yellow",
    "not_run": "dim",
}
_ORIGINS: Final = {"live": "live DataHub", "local": "local catalog", "replay": "replay"}
_ROWS: Final = 12


def print_report(report: Report, console: Console, *, full: bool = False) -> None:
    """`full` lists every asset and row, where the usual view shortens long lists."""
    if report.results or ((report.plan or {}).get("job") == "check" and report.verdict):
        _print_results(report, console, full=full)
        return
    parts = [_headline(report), plain_text(report.message)]
    if report.outcome == "clarify":
        parts = [plain_text(report.message, "bold"), *_candidates(report)]
    elif report.error and not report.verdict:
        parts = [error_line(report.message)]
    if report.hold and report.hold.run:
        parts.append(Text.assemble(("Now: ", "bold"), one_line(describe_hold(report.hold))))
    if report.next_step:
        parts.append(Text.assemble(("Next: ", "bold"), plain_text(report.next_step)))
    for title, body in _sections(report, None if full else _ROWS):
        parts += [Text(), one_line(title, "bold"), body]
    if report.blind_spots:
        parts += [Text(), Text.assemble(("Not looked at: ", "bold"), one_line(report.blind_spots))]
    if report.approval and report.approval.state == "pending" and report.origin != "replay":
        command = approve_command(report.run, report.digest)
        parts.append(Text.assemble(("To record it: ", "bold"), command))
    if report.warrant:
        parts.append(Text.assemble(("Signed: ", "bold"), one_line(report.warrant)))
    if not report.error:
        parts += [Text(), *(one_line(note, "dim") for note in report.notes), *_footer(report)]
    for part in parts:
        if isinstance(part, Text):  # Piped, a sentence stays on one line, for grep.
            console.print(part, soft_wrap=not console.is_terminal)
        else:
            print_trimmed(part, console)


def _print_results(report: Report, console: Console, *, full: bool) -> None:
    if (report.plan or {}).get("job") == "check":
        from agent_graph.views.gate_view import print_gate  # It is built on this module.

        print_gate(report, console)
        return
    for number, result in enumerate(report.results, 1):
        console.print(one_line(f"Step {number} of {len(report.results)}", "dim"))
        print_report(result, console, full=full)
        console.print()
    console.print(one_line(report.message, f"bold {COLOURS[report.outcome]}"), soft_wrap=True)
    for note in report.notes:
        console.print(one_line(note, "dim"), soft_wrap=True)


def print_decision(report: Report, console: Console) -> None:
    """After an approval or an undo, only the writes are news."""
    news = {"run", "origin", "outcome", "plan", "message", "error", "approval", "warrant", "digest"}
    brief = Report.model_construct(**{name: getattr(report, name) for name in news})
    if report.error and report.error["code"] == REFUSED:
        console.print(error_line(report.message), soft_wrap=True)
        return
    state = report.approval.state if report.approval and not report.error else "incomplete"
    outcome = "error" if report.error else "pass"
    update = {"verdict": state, "outcome": outcome, "writes": report.writes}
    print_report(brief.model_copy(update=update), console)


def print_writes(report: Report, console: Console) -> None:
    """Exactly what an approval would write."""
    title, body = writes_section(report, None)
    console.print(_headline(report), one_line(title, "bold"), sep="\n", soft_wrap=True)
    print_trimmed(body, console)


def error_line(message: str) -> Text:
    return Text.assemble(("error: ", "bold red"), one_line(message))


def print_trimmed(part: RenderableType, console: Console) -> None:
    for segments in console.render_lines(part, pad=False):
        line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
        line.rstrip()
        console.print(line, soft_wrap=True)


def _headline(report: Report) -> RenderableType:
    verdict = (report.verdict or report.outcome).replace("_", " ").upper()
    subject = describe_plan(report.plan, _namer(report))
    return Text.assemble(
        (verdict, f"bold {COLOURS[report.outcome]}"),
        "" if report.score is None else f" (risk {report.score}/100)",
        "  " if subject else "",
        one_line(subject, "bold"),
    )


def _namer(report: Report) -> Namer:
    subjects = (report.plan or {}).get("datasets", ())
    return short_names([*subjects, *(entry.urn for entry in report.impact)])


def _candidates(report: Report) -> Iterator[RenderableType]:
    if candidates := (report.plan or {}).get("candidates"):
        rows = enumerate(candidates, 1)
        yield grid([Text(str(n), "cyan"), one_line(describe_urn(name))] for n, name in rows)


def _sections(report: Report, most: int | None) -> Iterator[Section]:
    if report.findings:
        yield "Why", grid(_finding_rows(report, most), kept_whole=3)
    following = report.details.get("following", ())
    yield from impact_sections(report.impact, most, _namer(report), following)
    for table in report.tables:
        header = [one_line(cell, "dim") for cell in table.header] if any(table.header) else []
        rows = [[one_line(cell) for cell in row] for row in table.rows]
        yield table.title, shortened(rows, most and most * 2, header)
    if report.gaps:
        rows = [[one_line(describe_urn(g.subject)), one_line(g.message)] for g in report.gaps]
        yield "Gaps in the evidence", shortened(rows, most)
    if report.checks:
        rows = [
            [
                Text(c.state.replace("_", " "), COLOURS[c.state]),
                one_line(c.name),
                one_line(c.detail, "dim"),
            ]
            for c in report.checks
        ]
        yield "Checks", grid(rows, kept_whole=1)
    if report.artifacts:
        rows = [[one_line(artifact.path)] for artifact in report.artifacts]
        yield f"{counted(len(rows), 'file')} in {report.out}", shortened(rows, most and most // 2)
    if report.delivery:
        yield "Delivered", delivery_rows(report.delivery)
    if report.writes:
        yield writes_section(report, most)
    if report.explanation:
        title = "In the model's words (this decides nothing)"
        yield title, indented(Group(plain_text(report.explanation, "italic")))


def _finding_rows(report: Report, most: int | None) -> Iterator[list[Text]]:
    listed_below = {entry.urn for entry in report.impact}
    for _, group in groupby(report.findings, lambda f: (f.rule, f.severity, f.waiver)):
        findings = list(group)
        first = findings[0]
        severity = "waived" if first.waiver else first.severity.replace("pass", "")
        lead = [
            Text(severity, COLOURS.get(severity, "dim")),
            Text(f"+{first.points}" if first.points else ""),
            one_line(first.rule),
        ]
        for message in _messages(findings, listed_below, most and 3):
            yield [*lead, one_line(message)]
            lead = [Text()] * 3


def _messages(findings: Sequence[Finding], listed_below: set[str], most: int | None) -> list[str]:
    if len(findings) > 1 and all(finding.subject in listed_below for finding in findings):
        messages = [f"{counted(len(findings), 'reader')}, listed below"]
    else:
        messages = [finding.message for finding in findings[:most]]
        if len(findings) > len(messages):
            messages.append(f"and {len(findings) - len(messages):,} more")
    return [*messages, *filter(None, [findings[0].waiver])]


def _footer(report: Report) -> Iterator[Text]:
    if report.run:
        facts = (f"run {report.run}", _ORIGINS[report.origin or "local"], PLANNERS[report.planner])
        details = f"all details: warrant show {report.run}" if report.origin != "replay" else ""
        yield one_line(" · ".join(filter(None, (*facts, details))), "dim")
