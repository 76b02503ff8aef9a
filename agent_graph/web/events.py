"""Event intake, the list of events, and the health check."""

from codecs import BOM_UTF8
from contextlib import AbstractContextManager, nullcontext
from typing import Annotated, Any, Final

from anyio import to_thread
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse
from sqlalchemy.exc import DBAPIError
from standardwebhooks import WebhookVerificationError

from agent_graph.adapters.webhook import signer
from agent_graph.audit.tables import EventState
from agent_graph.jobs.incident_events import event_in, json_object
from agent_graph.runtime.service import Warrant
from agent_graph.web.rendering import render
from agent_graph.web.sign_in import Approver, Reader
from agent_graph.web.site import Site, ThisSite
from guards.core.canonical import sha256
from guards.core.errors import InputError, UnavailableError, WarrantError

MAX_ID_CHARACTERS: Final = 256
_DATABASE_AWAY: Final = "the database does not answer, and nothing was stored: send it again"
_SIGNED_EVENT: Final = {
    "parameters": [
        {"name": f"webhook-{name}", "in": "header", "required": True, "schema": {"type": "string"}}
        for name in ("id", "timestamp", "signature")
    ],
    "requestBody": {
        "required": True,
        "content": {"application/json": {"schema": {"type": "object"}}},
    },
}
_REFUSALS: Final[dict[int | str, dict[str, Any]]] = {
    400: {"description": "The body is not an event."},
    401: {"description": "The signature is missing, wrong or over five minutes old."},
    409: {"description": "The same id came before with another body."},
    413: {"description": "The body is over the limit."},
    503: {"description": "Nothing was stored."},
}

router = APIRouter(tags=["events"])


def taking_events(warrant: Warrant, *, works: bool) -> AbstractContextManager[None]:
    """Check the secret and open the queue now, so that the first event finds both ready."""
    if warrant.settings.event_secret is None:
        return nullcontext()
    from agent_graph.event_queue.worker import working

    signer(warrant.settings.event_secret, "WARRANT_EVENT_SECRET")
    queue = warrant.event_queue()
    return working(queue) if works else nullcontext()


@router.post("/v1/events", status_code=202, responses=_REFUSALS, openapi_extra=_SIGNED_EVENT)
async def receive_event(request: Request) -> Response:
    """Store an incident event, signed as Standard Webhooks, and answer with its run."""
    site, body = request.app.state.site, await request.body()
    _check_signature(site, body, dict(request.headers))
    run = await to_thread.run_sync(_store, site, request.headers["webhook-id"], body)
    return JSONResponse({"run": run}, 202)


def _check_signature(site: Site, body: bytes, headers: dict[str, str]) -> None:
    if (secret := site.warrant.settings.event_secret) is None:
        raise UnavailableError("this server takes no events: start it with WARRANT_EVENT_SECRET")
    try:
        signer(secret, "WARRANT_EVENT_SECRET").verify(body, headers, json_parse=False)
    except WebhookVerificationError as error:
        remedy = "sign it now, as Standard Webhooks, with the server's secret"
        raise WarrantError(f"{str(error).lower()}: {remedy}", code="bad_signature") from None


def _store(site: Site, event_id: str, body: bytes) -> str:
    if len(event_id) > MAX_ID_CHARACTERS:
        raise InputError(f"`webhook-id` is over the limit of {MAX_ID_CHARACTERS} characters")
    queue, body_sha256 = site.warrant.event_queue(), sha256(body)
    try:
        try:
            event = event_in(json_object(body.removeprefix(BOM_UTF8), "the body"), "the body")
        except InputError:
            queue.repeat_of(event_id, body_sha256)  # A reused id is the fault to report first.
            raise
        return queue.accept(event_id, body_sha256, event)
    except DBAPIError:
        raise UnavailableError(_DATABASE_AWAY) from None


@router.get("/v1/events")
def list_events(
    _: Reader,
    site: ThisSite,
    state: EventState | None = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
    run: str | None = None,
) -> dict[str, Any]:
    """The latest events, each with its history. `state=dead` lists the dead letters.

    `run` gives only the event that was answered with it.
    """
    return site.warrant.event_queue().listing(limit, state, run)


@router.post("/v1/events/{run}/retry", status_code=202)
def retry_event(run: str, user: Approver, site: ThisSite) -> dict[str, str]:
    """Queue a dead letter again. It takes an approver, since the policy may then write."""
    return {"run": site.warrant.event_queue().retry(run, user.name)}


@router.get("/events", include_in_schema=False)
def events_page(
    request: Request,
    _: Reader,
    site: ThisSite,
    state: EventState | None = None,
    run: str | None = None,
) -> HTMLResponse:
    listing = site.warrant.event_queue().listing(100, state, run)
    takes_events = site.warrant.settings.event_secret is not None
    return render(
        request, "events.html", state=state, run=run, takes_events=takes_events, **listing
    )


@router.head("/healthz", include_in_schema=False)
@router.get("/healthz", responses={503: {"description": "The database does not answer."}})
def health(site: ThisSite) -> Response:
    """Needs no token, and so says nothing but whether the ledger can be read."""
    try:
        site.warrant.runs(1)
    except (DBAPIError, InputError):
        return JSONResponse({"status": "the database does not answer"}, 503)
    return JSONResponse({"status": "ok"})
