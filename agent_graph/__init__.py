"""Everything that does I/O: the graph, its clients, its storage and its fronts.

The names here are Warrant's Python interface. Each is imported on first use, so that
`warrant --help` loads none of the stack.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agent_graph.config.settings import load_settings
    from agent_graph.runtime.request import Request
    from agent_graph.runtime.service import Warrant
    from agent_graph.views.report import Report
    from guards.core.errors import WarrantError
    from guards.core.plan import Plan

__all__ = ["Plan", "Report", "Request", "Warrant", "WarrantError", "load_settings"]

_MODULES = {
    "Plan": "guards.core.plan",
    "Report": "agent_graph.views.report",
    "Request": "agent_graph.runtime.request",
    "Warrant": "agent_graph.runtime.service",
    "WarrantError": "guards.core.errors",
    "load_settings": "agent_graph.config.settings",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module `{__name__}` has no attribute `{name}`")
    return getattr(import_module(_MODULES[name]), name)
