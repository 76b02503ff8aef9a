"""`warrant check --history`: what the gate would have said of the last commits."""

from pathlib import Path
from typing import Final

from agent_graph.adapters.git import Commit, Repository
from agent_graph.cli.front import Front
from agent_graph.cli.streams import PROGRESS
from agent_graph.runtime.request import Request
from agent_graph.views.gate import change_of
from agent_graph.views.report import Report
from agent_graph.views.several import totals
from guards.core.case import ReportTable
from guards.core.errors import InputError
from guards.core.words import counted
from guards.jobs.check.judge import CheckStep

_HEADER: Final = ("commit", "outcome", "subject", "why", "run")
_MOST_CHARACTERS: Final = 40
_OF_EVERY_COMMIT: Final = ("no_catalog", "unavailable")


def history_report(front: Front, step: CheckStep, count: int) -> Report:
    """Each commit is a run of its own. Whatever their verdicts are, the whole passes."""
    commits = Repository.at(Path(step.project_dir)).last_commits(count)
    if not commits:
        raise InputError("there is no earlier commit to compare with: run `git fetch --unshallow`")
    results = []
    with front.warrant() as warrant, PROGRESS.shown():
        for commit in commits:
            plan = step.model_copy(update={"base": f"{commit.id}^", "commit": commit.id})
            report = warrant.run(Request(plan=plan))
            if report.error and report.error["code"] in _OF_EVERY_COMMIT:
                return report
            about = {"commit": commit.id, "date": commit.date, "subject": commit.subject}
            results.append(report.model_copy(update={"details": report.details | about}))
    rows = tuple(map(_row, commits, results))
    failure = next((each.error for each in results if each.outcome == "error"), None)
    return Report(
        plan={"job": "check", "history": count},
        outcome="error" if failure else "pass",
        error=failure,
        message=f"{counted(len(results), 'commit')}: {totals(results)}.",
        tables=(ReportTable("What the gate would have said", _HEADER, rows),),
        results=tuple(results),
    )


def _row(commit: Commit, report: Report) -> tuple[str, ...]:
    subject = commit.subject
    if len(subject) > _MOST_CHARACTERS:
        subject = f"{subject[: _MOST_CHARACTERS - 1]}…"
    return commit.id[:7], report.outcome, subject, _why(report), report.run or ""


def _why(report: Report) -> str:
    if report.outcome == "pass":
        return ""
    first, *others = [e for e in report.results if e.outcome == report.outcome] or [report]
    what = first.message if first.error else change_of(first) or first.message
    return f"{what}, and {len(others):,} more" if others else what
