"""The web front's templates, on top of those that an exported page uses."""

from typing import Any, Final

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import ChoiceLoader, PackageLoader

from agent_graph.views.html import environment

NAVIGATION: Final = (("/", "Chat"), ("/runs", "Runs"), ("/events", "Events"))

assert environment.loader
templates: Final = environment.overlay(
    loader=ChoiceLoader([PackageLoader("agent_graph.web"), environment.loader])
)


def render(request: Request, template: str, **values: Any) -> HTMLResponse:
    """For a template that extends `served.html`. It gets `user`, if a route asked for one."""
    shared = {
        "origin": request.app.state.site.origin,
        "user": getattr(request.state, "user", None),
        "navigation": NAVIGATION,
        "path": request.url.path,
    }
    return HTMLResponse(templates.get_template(template).render(shared | values))
