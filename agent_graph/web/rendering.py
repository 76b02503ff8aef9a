"""The web front's templates, on top of those that an exported page uses."""

from typing import Any, Final

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import ChoiceLoader, PackageLoader

from agent_graph.views.html import environment
from agent_graph.views.runs_view import title_of

NAVIGATION: Final = (("/", "Chat"), ("/runs", "Runs"), ("/holds", "Holds"), ("/events", "Events"))

assert environment.loader
templates: Final = environment.overlay(
    loader=ChoiceLoader([PackageLoader("agent_graph.web"), environment.loader])
)
templates.filters["run_title"] = title_of


def render(request: Request, template: str, **values: Any) -> HTMLResponse:
    """For a template that extends `served.html`. It gets `user`, if a route asked for one."""
    shared = {
        "origin": request.app.state.site.origin,
        "user": getattr(request.state, "user", None),
        "navigation": NAVIGATION,
        "path": request.url.path,
    }
    return HTMLResponse(templates.get_template(template).render(shared | values))
