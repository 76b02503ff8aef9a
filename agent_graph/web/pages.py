"""The pages. They only read: their buttons call the JSON API."""

from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from agent_graph.runtime.dialogue import EXAMPLES
from agent_graph.runtime.engine import EVENT_SENDER, UnfinishedError
from agent_graph.runtime.request import MAX_GOAL_CHARACTERS
from agent_graph.views.run_page import run_page
from agent_graph.web.api import MAX_LISTED, Limit
from agent_graph.web.chat import transcript
from agent_graph.web.choices import choices
from agent_graph.web.rendering import render
from agent_graph.web.sign_in import Reader
from agent_graph.web.user_runs import Runs

router = APIRouter(include_in_schema=False)


@router.get("/")
def chat(request: Request, runs: Runs) -> Response:
    values = {"examples": EXAMPLES, "longest": MAX_GOAL_CHARACTERS, "kept": transcript(runs)}
    return render(request, "chat.html", **values)


@router.get("/runs")
def run_list(request: Request, runs: Runs, limit: Limit = 100) -> Response:
    listed = runs.site.warrant.runs(limit)
    more = MAX_LISTED if len(listed) == limit < MAX_LISTED else None
    return render(request, "runs.html", runs=listed, more=more)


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
        has_downloads=runs.has_downloads(report),
    )


@router.get("/openapi.json")
def description(request: Request, _: Reader) -> Any:
    return request.app.openapi()
