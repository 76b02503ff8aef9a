"""What is held, as JSON and as a page."""

from typing import Annotated, Any, Final

from fastapi import APIRouter, Query, Request, Response

from agent_graph.views.holds_view import HoldList, headline
from agent_graph.web.rendering import render
from agent_graph.web.sign_in import Reader
from agent_graph.web.site import ThisSite

Dataset = Annotated[str | None, Query(max_length=2000, description="A name or a URN.")]
_UNKNOWN: Final[dict[int | str, dict[str, Any]]] = {
    503: {"model": HoldList, "description": "It cannot be told: `gaps` says why"}
}

router = APIRouter(tags=["holds"])


@router.get("/v1/holds", responses=_UNKNOWN)
def list_holds(_: Reader, site: ThisSite, response: Response, dataset: Dataset = None) -> HoldList:
    """The holds in force, or those on one asset. Only the `answer` `not_held` lets a job run."""
    found = site.warrant.holds(dataset)
    response.status_code = 503 if found.answer == "unknown" else 200
    return HoldList.of(found, dataset)


@router.get("/holds", include_in_schema=False)
def holds_page(request: Request, _: Reader, site: ThisSite, dataset: Dataset = None) -> Response:
    asked = (dataset or "").strip() or None
    found = site.warrant.holds(asked)
    title = headline(found, asked)
    return render(request, "holds.html", found=found, dataset=asked or "", headline=title)
