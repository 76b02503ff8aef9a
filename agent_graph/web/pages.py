"""The pages. They only read: their buttons call the JSON API."""

from typing import Any, get_args
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from agent_graph.audit.run_search import Outcome
from agent_graph.jobs import JOBS
from agent_graph.runtime.dialogue import EXAMPLES
from agent_graph.runtime.records import EVENT_SENDER, UnfinishedError
from agent_graph.runtime.request import MAX_GOAL_CHARACTERS
from agent_graph.views.report import Report
from agent_graph.views.run_page import run_page
from agent_graph.web.api import MAX_LISTED, Limit, Wanted
from agent_graph.web.chat import transcript
from agent_graph.web.choices import choices
from agent_graph.web.rendering import render
from agent_graph.web.sign_in import Reader
from agent_graph.web.user_runs import Runs
from guards.core.canonical import digest

router = APIRouter(include_in_schema=False)


@router.get("/")
def chat(request: Request, runs: Runs) -> Response:
    values = {"examples": EXAMPLES, "longest": MAX_GOAL_CHARACTERS, "kept": transcript(runs)}
    return render(request, "chat.html", **values)


@router.get("/runs")
def run_list(request: Request, runs: Runs, wanted: Wanted, limit: Limit = 100) -> Response:
    listed, chosen = runs.matching(wanted, limit), wanted.model_dump(exclude_defaults=True)
    more = urlencode(chosen | {"limit": MAX_LISTED}) if len(listed) == limit < MAX_LISTED else None
    return render(
        request,
        "runs.html",
        runs=listed,
        more=more,
        wanted=wanted,
        is_filtered=bool(chosen),
        jobs=sorted(JOBS),
        outcomes=get_args(Outcome),
    )


@router.get("/runs/{run}/version")
def run_version(run: str, runs: Runs) -> str:
    """An open page asks for this, to learn that it is out of date."""
    return _version(runs.show(run))


def _version(report: Report) -> str:
    return digest([report.outcome, report.approval, report.hold and report.hold.state])


@router.get("/runs/{run}")
def run(request: Request, run: str, runs: Runs) -> Response:
    try:
        page = run_page(runs.site.warrant, run)
    except UnfinishedError as error:
        if error.run.user == EVENT_SENDER:
            return RedirectResponse(f"/events?run={error.run.id}", 303)
        return render(request, "unfinished.html", run=error.run)
    report = page.report
    if report.run != run:  # So that reloading `last` after a decision shows the same run.
        return RedirectResponse(f"/runs/{report.run}", 303)
    return render(
        request,
        "served_run.html",
        layout="run.html",
        page=page,
        origin=report.origin,
        choices=choices(report, runs),
        version=_version(report),
        may_judge_again=runs.may_judge_again(report),
        has_downloads=runs.has_downloads(report),
        is_dead_letter=page.user == EVENT_SENDER
        and runs.site.warrant.event_queue().listing(1, "dead", run)["events"],
    )


@router.get("/openapi.json")
def description(request: Request, _: Reader) -> Any:
    return request.app.openapi()
