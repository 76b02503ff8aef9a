"""Pages, for the web front and for a file. A page holds its style and script, allowed by hash."""

import base64
import hashlib
from importlib.resources import files
from typing import Final

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from agent_graph.report.phrases import describe_urn
from guards.words import counted


def _static(*names: str) -> Markup:
    folder = files(__name__) / "static"
    return Markup("\n".join((folder / name).read_text(encoding="utf-8") for name in names))


def _by_hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


_STYLE: Final = _static("style.css")
_SCRIPT: Final = _static("page.js")
_CLOSED: Final = "default-src 'none'; base-uri 'none'; img-src data:"

FILE_POLICY: Final = (
    f"{_CLOSED}; style-src {_by_hash(_STYLE)}; script-src {_by_hash(_SCRIPT)}; form-action 'none'"
)
"""The Content-Security-Policy of an exported page, which may reach nothing."""
SERVED_POLICY: Final = (
    f"{_CLOSED}; style-src 'self' {_by_hash(_STYLE)}; script-src 'self' {_by_hash(_SCRIPT)}; "
    "connect-src 'self'; form-action 'self'; frame-ancestors 'none'"
)
"""The same for a server's header: its own files and routes are allowed too."""

environment: Final = Environment(
    loader=PackageLoader(__name__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
environment.globals.update(page_style=_STYLE, page_script=_SCRIPT)
environment.filters.update(
    urn=describe_urn, counted=counted, words=lambda name: name.replace("_", " ")
)
