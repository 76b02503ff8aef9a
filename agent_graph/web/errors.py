"""A failure is one line with its remedy: a page for a person, a JSON report for a program."""

from typing import Final

import structlog
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from sqlalchemy.exc import OperationalError
from starlette.exceptions import HTTPException

from agent_graph.runtime.failures import as_warrant_error
from agent_graph.runtime.records import UnfinishedError
from agent_graph.views.report import REFUSED, error_report
from agent_graph.web.rendering import render
from agent_graph.web.site import Site
from guards.core.errors import InputError, UnavailableError, WarrantError

_STATUS: Final = {
    "no_token": 401,
    "bad_token": 401,
    "bad_signature": 401,
    "forbidden": 403,
    "cross_site": 403,
    "unknown_run": 404,
    "not_found": 404,
    "wrong_method": 405,
    "not_waiting": 409,
    "unfinished": 409,
    "event_conflict": 409,
    REFUSED: 409,
    "too_large": 413,
    "busy": 429,
    "internal": 500,
}
_HEADERS: Final = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "5"}}
_ROUTING: Final = {
    404: WarrantError("there is nothing at this address: start from `/`", code="not_found"),
    405: WarrantError("this address takes another method: see /openapi.json", code="wrong_method"),
}


def handle_errors(app: FastAPI) -> None:
    for kind in (WarrantError, HTTPException, RequestValidationError, OperationalError, Exception):
        app.add_exception_handler(kind, _answer)


def json_error(error: WarrantError, status: int | None = None) -> Response:
    status = status or _status_of(error)
    return JSONResponse(error_report(error).model_dump(mode="json"), status, _HEADERS.get(status))


def shown_error(error: Exception, site: Site) -> WarrantError:
    """The error without any secret. One that nobody foresaw is logged too."""
    if isinstance(error, UnfinishedError):
        message = f"run `{error.run.id}` has no report yet: look again later"
        return WarrantError(message, code="unfinished")
    known = as_warrant_error(error, site.warrant.settings.redact)
    if known.code == "internal":
        structlog.get_logger().error("request failed", error=str(known))
    return known


def _status_of(error: WarrantError) -> int:
    return _STATUS.get(error.code, 503 if isinstance(error, UnavailableError) else 400)


def _answer(request: Request, raised: Exception) -> Response:
    if isinstance(raised, HTTPException):
        status = raised.status_code
        code = "too_large" if status == 413 else InputError.code
        error = _ROUTING.get(status) or WarrantError(raised.detail, code=code)
    else:
        failure = _invalid(raised) if isinstance(raised, RequestValidationError) else raised
        error = shown_error(failure, request.app.state.site)
        status = _status_of(error)
    if request.method != "GET" or "text/html" not in request.headers.get("accept", ""):
        return json_error(error, status)
    page = render(request, "sign_in.html" if status == 401 else "error.html", error=error)
    page.status_code = status
    page.headers.update(_HEADERS.get(status, {}))
    return page


def _invalid(error: RequestValidationError) -> InputError:
    """Without the value, which FastAPI would quote and which may be a token."""
    first = error.errors()[0]
    place = ".".join(map(str, first["loc"]))[:100]
    return InputError(f"in `{place}`: {first['msg'].lower()}; see /openapi.json")
