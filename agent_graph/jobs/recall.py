"""Why was that, who must be told, what next, and what can Warrant do?"""

from pathlib import Path
from typing import Any, Final

from agent_graph.adapters.inputs import read_text
from agent_graph.adapters.output import inside
from agent_graph.jobs import offline_planner
from agent_graph.jobs.job import Job
from agent_graph.planner.intents import Intent
from agent_graph.runtime.context import Context
from agent_graph.runtime.recollection import last_result, runs_of
from agent_graph.runtime.request import Request
from agent_graph.views.phrases import describe_plan
from agent_graph.views.report import Report
from guards.core.canonical import plain
from guards.core.case import Case, Evidence, Judgement
from guards.core.policy import Policy
from guards.core.snapshot import Snapshot
from guards.jobs.recall.answers import ABOUT_A_RESULT, LABELS, Earlier, RecallStep, recall

_MOST_FILES: Final = 8


class RecallJob(Job[RecallStep]):
    step = RecallStep
    labels = LABELS

    def observe(
        self, step: RecallStep, request: Request, policy: Policy, context: Context
    ) -> Evidence:
        facts: dict[str, Any] = {}
        if step.about in ABOUT_A_RESULT:
            facts["earlier"] = plain(_earlier(step, request, context))
        elif step.about == "help":
            able = (each for each in offline_planner().intents if each.step and each.description)
            facts["abilities"] = [[each.description, each.examples[0]] for each in able]
        elif step.about != "answer":
            facts["runs"] = runs_of(context)
        return Evidence(Snapshot({}), facts)

    def judge(self, case: Case) -> Judgement:
        return recall(case)


def _earlier(step: RecallStep, request: Request, context: Context) -> Earlier:
    report = last_result(request, context)
    return Earlier(
        run=report.run or "",
        title=describe_plan(report.plan),
        verdict=(report.verdict or report.outcome).replace("_", " "),
        message=report.message,
        next_step=report.next_step,
        findings=report.findings,
        impact=report.impact,
        sources=report.sources,
        approval=report.approval.state if report.approval else "",
        files=_sql_of(report, context) if step.about == "files" else {},
    )


def _sql_of(report: Report, context: Context) -> dict[str, str]:
    """The stages of a migration, which are the files in its numbered folders."""
    paths = [each.path for each in report.artifacts if each.path.endswith(".sql")]
    paths = [path for path in paths if path[0].isdigit()] or paths

    def read() -> dict[str, str]:
        folder = context.workdir / Path(report.out or "")
        return {path: read_text(inside(folder, path)) for path in paths[:_MOST_FILES]}

    return context.exchanges.exchange("files", paths, read)


def _intent(about: str, description: str, **more: Any) -> Intent:
    step = {"job": "recall", "about": about}
    return Intent(about, description, step, "none", only_reads=True, **more)


def _of_a_result(about: str, description: str, **more: Any) -> Intent:
    return _intent(about, description, is_about_a_result=True, **more)


_SAYS_IT_TOO: Final = ("change", "incident", "investigation")
INTENTS: Final = (
    _of_a_result("why", "say why the last result came out so", restates=_SAYS_IT_TOO),
    _of_a_result("owners", "say who must be told", restates=("change", "incident")),
    _of_a_result("dashboards", "list only the dashboards that it reaches", restates=("change",)),
    _of_a_result("next", "say what to do next", restates=_SAYS_IT_TOO),
    _of_a_result("message", "draft a message to the owners"),
    _of_a_result("files", "show the safe way to make it, with its SQL"),
    _intent("waiting", "list what waits for approval"),
    _intent("approval", "", restates=("change", "annotation")),
    _intent("help", "say what I can do"),
)
JOB = RecallJob()
