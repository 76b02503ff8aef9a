"""The JSON API. Every answer but the list is the report that `--json` prints."""

from typing import Annotated, Any, Final, Literal

from fastapi import APIRouter, Depends, Query, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel, ConfigDict, Field
from starlette.background import BackgroundTask

from agent_graph.audit.run_search import Outcome, RunFilter
from agent_graph.runtime.request import MAX_GOAL_CHARACTERS, Request
from agent_graph.views.report import Report
from agent_graph.views.runs_view import ListedRun
from agent_graph.web.user_runs import Runs

MAX_LISTED: Final = 1000
_DECISION_STATUS: Final = {0: 200, 1: 409, 2: 503}
_DECISIONS: Final[dict[int | str, dict[str, Any]]] = {
    409: {"model": Report, "description": "Refused: nothing was written"},
    503: {"model": Report, "description": "Not every write holds: it is safe to repeat"},
}

Words = Annotated[str, Field(min_length=1, max_length=MAX_GOAL_CHARACTERS)]
Limit = Annotated[int, Query(ge=1, le=MAX_LISTED)]


def _wanted(
    search: Annotated[str, Query(max_length=200)] = "",
    job: Annotated[str, Query(max_length=200)] = "",
    table: Annotated[str, Query(max_length=2000)] = "",
    outcome: Outcome | Literal[""] = "",
    waiting: bool = False,
) -> RunFilter:
    return RunFilter(search=search, job=job, table=table, outcome=outcome, waiting=waiting)


Wanted = Annotated[RunFilter, Depends(_wanted)]

router = APIRouter(
    prefix="/v1/runs",
    tags=["runs"],
    responses={"4XX": {"model": Report, "description": "`error.code` says why"}},
)


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Goal(_Body):
    goal: Words


class Answer(_Body):
    answer: Words


class Approval(_Body):
    digest: str = Field(max_length=100, description="The `digest` of the write plan that was read.")


class RunWithUser(ListedRun):
    user: str


class RunList(BaseModel):
    format: int = 1
    runs: list[RunWithUser]


@router.post("", status_code=201)
def start_run(body: Goal, runs: Runs, response: Response) -> Report:
    """Plan and judge a goal. The answer comes when the run ends or asks a question."""
    report = runs.run(Request(goal=body.goal))
    response.headers["Location"] = f"{router.prefix}/{report.run}"
    return report


@router.get("")
def list_runs(runs: Runs, wanted: Wanted, limit: Limit = 20) -> RunList:
    """The latest first."""
    return RunList(runs=[RunWithUser.of(run) for run in runs.matching(wanted, limit)])


@router.get("/{run}")
def show_run(run: str, runs: Runs) -> Report:
    return runs.show(run)


@router.post("/{run}/answer")
def answer_question(run: str, body: Answer, runs: Runs) -> Report:
    """For the user who started the run, while its outcome is `clarify`."""
    return runs.resume(run, body.answer)


@router.post("/{run}/approve", responses=_DECISIONS)
def approve_writes(run: str, body: Approval, runs: Runs, response: Response) -> Report:
    """For an approver: apply the write plan, if its evidence still holds."""
    return _decided(runs.approve(run, body.digest), response)


@router.post("/{run}/reject", responses=_DECISIONS)
def reject_writes(run: str, runs: Runs, response: Response) -> Report:
    """For an approver: turn the write plan down for good."""
    return _decided(runs.reject(run), response)


@router.post("/{run}/undo", responses=_DECISIONS)
def undo_writes(run: str, runs: Runs, response: Response) -> Report:
    """For an approver: remove the run's marks, resolve its incidents and revoke its passport."""
    return _decided(runs.undo(run), response)


@router.post("/{run}/again", status_code=201)
def judge_again(run: str, runs: Runs, response: Response) -> Report:
    """Judge the run's request anew, on today's evidence, as a run of the caller's."""
    report = runs.again(run)
    response.headers["Location"] = f"{router.prefix}/{report.run}"
    return report


@router.get("/{run}/archive", response_class=FileResponse)
def download_archive(run: str, runs: Runs) -> FileResponse:
    """All the run's files in one ZIP. Unpacked, it passes `warrant verify`."""
    path, name = runs.archive(run), f"warrant-{runs.show(run).run}.zip"
    return FileResponse(path, filename=name, background=BackgroundTask(path.unlink))


@router.get("/{run}/artifacts/{name:path}", response_class=FileResponse)
def download_artifact(run: str, name: str, runs: Runs) -> FileResponse:
    """`name` is a `path` among the report's `artifacts`."""
    path = runs.artifact(run, name)
    return FileResponse(path, media_type="application/octet-stream", filename=path.name)


def _decided(report: Report, response: Response) -> Report:
    response.status_code = _DECISION_STATUS[report.decision_status]
    return report
