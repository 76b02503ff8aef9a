"""The gate's report for GitHub: annotations, and the Markdown of the summary and the comment."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Final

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
from agent_graph.views.text import one_line
from guards.core.markdown import as_code, as_link, in_markdown
from guards.core.words import counted, listed

MAX_COMMENT_BYTES: Final = 65_536
"""GitHub counts characters, and no way of counting those gives more than the bytes."""
MAX_SUMMARY_BYTES: Final = 1_000_000
_LEVELS: Final = {"pass": "notice", "review": "warning"}
_MOST_CHARACTERS: Final = 500
_IN_DATA: Final = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY: Final = _IN_DATA | str.maketrans({":": "%3A", ",": "%2C"})


def annotations(report: Report) -> Iterator[str]:
    for result in report.results or (report,):
        if result.outcome != "pass":
            title = f"Warrant, {verdict_of(result)}: {title_of(result)}"
            line = str(result.details.get("line") or "")
            given = {"file": result.details.get("path"), "line": line, "title": _short(title)}
            properties = ",".join(f"{k}={v.translate(_IN_PROPERTY)}" for k, v in given.items() if v)
            lines = map(_short, [result.message, *reasons_of(result)[:10], result.next_step])
            text = "\n".join(filter(None, lines)).translate(_IN_DATA)
            yield f"::{_LEVELS.get(result.outcome, 'error')} {properties}::{text}"


def markdown(report: Report, limit: int, run_url: str = "") -> str:
    """Lists are shortened before any result is left out, and the totals always stay."""
    lead = f"### Warrant: {verdict_of(report)}\n\n{_text(report.message)}\n"
    if unseen := blind_spots_of(report):
        lead += f"\n{_text(unseen)}\n"
    link = f"\n{as_link('The full report', run_url)}\n" if run_url else ""
    results = [each for each in report.results if report.outcome != "pass" or waivers_of(each)]
    ending = _ending(report, limit // 4)
    if report.outcome == "pass" and not results:
        return lead + ending
    room = limit - len(f"{lead}{ending}{link}".encode()) - 100
    for most in (1000, 100, 20, 5, 0):
        sections = [_section(result, most).encode() for result in results]
        if sum(map(len, sections)) <= room:
            break
    shown: list[str] = []
    for section in sections:
        if (room := room - len(section)) < 0:
            shown.append(f"\n{counted(len(sections) - len(shown), 'more result')} did not fit.\n")
            break
        shown.append(section.decode())
    return "".join([lead, *shown, ending, link])


def _ending(report: Report, limit: int) -> str:
    """The data diff and the commands to run, in as many whole lines as fit."""
    lines: list[str] = []
    for table in report.tables:
        rows = [table.header, ["---"] * len(table.header), *(map(_cell, r) for r in table.rows)]
        lines += ["", f"**{_text(table.title)}**", "", *(f"| {' | '.join(r)} |" for r in rows)]
    for purpose, command in rebuilds_of(report).items():
        lines += ["", f"{purpose}: {as_code(one_line(command).plain)}"]
    lines += (line for note in report.notes for line in ("", _text(note)))
    sizes = accumulate(len(line.encode()) + 1 for line in lines)
    kept = [line for line, size in zip(lines, sizes, strict=True) if size < limit]
    kept += ["", "The rest did not fit."] if len(kept) < len(lines) else []
    return "".join(f"{line}\n" for line in kept)


def _cell(text: str) -> str:
    """A bar ends a cell even inside code."""
    return _text(text.replace("|", "¦"))


def _section(result: Report, most: int) -> str:
    title = f"\n**{verdict_of(result).capitalize()}:** {_text(title_of(result))}\n"
    title += "".join(f"\nWaived: {_text(waiver)}\n" for waiver in waivers_of(result))
    if result.outcome == "pass":
        return title
    reasons = reasons_of(result)
    lines = [_text(result.message), "", *(f"- {_text(reason)}" for reason in reasons[:most])]
    if len(reasons) > most:
        lines.append(f"- {counted(len(reasons) - most, 'finding')} not shown, of {len(reasons):,}")
    for heading, names in lists_of(result).items():
        lines.append(f"- {heading}: {_text(listed(names, 10))}")
    if result.next_step:
        lines += ["", f"Next: {_text(result.next_step)}"]
    return f"{title}\n" + "\n".join(lines).rstrip() + "\n"


def _short(text: str) -> str:
    line = one_line(text).plain
    return line if len(line) <= _MOST_CHARACTERS else f"{line[: _MOST_CHARACTERS - 1]}…"


def _text(text: str) -> str:
    """GitHub links a bare address even when its marks are escaped, but never inside code."""
    line = _short(text)
    return as_code(line) if "://" in line or "www." in line else in_markdown(line)
