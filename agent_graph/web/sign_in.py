"""Who is asking: a Bearer token for a program, a cookie for a browser."""

from typing import Annotated

from fastapi import APIRouter, Body, Depends, Request, Response
from fastapi.responses import RedirectResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from agent_graph.web.site import Site, ThisSite
from agent_graph.web.users import User
from guards.core.errors import WarrantError

router = APIRouter(include_in_schema=False)
_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def _reader(request: Request, site: ThisSite, bearer: _Bearer) -> User:
    user = _known(site, bearer.credentials if bearer else request.cookies.get(_cookie(request)))
    # The middleware has refused a foreign origin. A cookie is sent unasked, so it needs one stated.
    if not bearer and request.method != "GET" and "origin" not in request.headers:
        message = "a cookie works only from Warrant's own pages: send `Authorization: Bearer TOKEN`"
        raise WarrantError(message, code="cross_site")
    request.state.user = user
    return user


Reader = Annotated[User, Depends(_reader)]


def require_approver(user: Reader) -> User:
    if not user.approver:
        message = f"`{user.name}` may read and ask, but not decide on writes: ask an approver"
        raise WarrantError(message, code="forbidden")
    return user


Approver = Annotated[User, Depends(require_approver)]


@router.get("/sign-in")
def follow_link(request: Request, site: ThisSite, token: str = "") -> Response:
    """The redirect takes the token out of the address bar."""
    return _with_cookie(RedirectResponse("/", 303), token, request, site)


@router.post("/session")
def sign_in(token: Annotated[str, Body(embed=True)], request: Request, site: ThisSite) -> Response:
    return _with_cookie(Response(status_code=204), token.strip(), request, site)


@router.delete("/session", status_code=204)
def sign_out(request: Request, response: Response) -> None:
    response.delete_cookie(_cookie(request))


def _with_cookie(response: Response, token: str, request: Request, site: Site) -> Response:
    _known(site, token)
    # Behind a proxy the scheme may be lost, but the browser names it in `Origin`.
    secure = request.headers.get("origin", str(request.url)).startswith("https:")
    # Not Strict: a link to a run, followed from another site, must open.
    response.set_cookie(_cookie(request), token, httponly=True, samesite="lax", secure=secure)
    return response


def _known(site: Site, token: str | None) -> User:
    if not token:
        message = "a token is needed: use the link that `warrant serve` printed, or your own token"
        raise WarrantError(message, code="no_token")
    if not (user := site.user_with(token)):
        message = "that token is not valid here: use the latest link, or ask for a new token"
        raise WarrantError(message, code="bad_token")
    return user


def _cookie(request: Request) -> str:
    """A browser shares cookies between the ports of a host, and each server has its own."""
    return f"warrant-{request.url.port or 'session'}"
