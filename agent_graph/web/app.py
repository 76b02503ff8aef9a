"""The application: its routes, and what stands in front of them."""

from collections.abc import Sequence
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from agent_graph.runtime.service import Warrant
from agent_graph.web import api, chat, events, holds, pages, sign_in
from agent_graph.web.errors import handle_errors
from agent_graph.web.middleware import RequestChecks
from agent_graph.web.site import Site
from agent_graph.web.users import User


def create_app(warrant: Warrant, operator: User, hosts: Sequence[str] = ()) -> FastAPI:
    """`hosts` are the names that it answers to besides loopback's.

    A route needs a token by taking a `sign_in.Reader` or a `sign_in.Approver`.
    """
    app = FastAPI(
        title="Warrant",
        version=version("datahub-warrant"),
        # The documentation pages load from a CDN, and the description is served behind the token.
        openapi_url=None,
        # A span would hold the link's token.
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.state.site = Site(warrant, operator)
    app.add_middleware(RequestChecks, hosts=hosts)
    handle_errors(app)
    for module in (events, sign_in, api, chat, holds, pages):
        app.include_router(module.router)
    app.mount("/static", StaticFiles(packages=[("agent_graph.web", "static")]))
    return app
