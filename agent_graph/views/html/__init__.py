"""Pages, for the web front and for a file. A page holds its style and script, allowed by hash."""

import base64
import hashlib
import re
from importlib.resources import files
from typing import Final

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from agent_graph.views import gate, phrases
from agent_graph.views.text import plain_text
from guards.core.case import each_once
from guards.core.words import counted, listed


def _static(*names: str) -> Markup:
    folder = files(__name__) / "static"
    return Markup("\n".join((folder / name).read_text(encoding="utf-8") for name in names))


def _by_hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _printable(value: object) -> object:
    """Escaping leaves the marks that reverse what follows, and so disguise a name."""
    if isinstance(value, Markup) or not isinstance(value, str) or value.isprintable():
        return value
    return plain_text(value.expandtabs(4)).plain


def _prose(text: str) -> Markup:
    """Messages put names and commands between backticks."""
    return Markup(re.sub("`([^`\n]+)`", r"<code>\1</code>", str(escape(_printable(text)))))


_STYLE: Final = _static("style.css", "run.css")
_SCRIPT: Final = _static("page.js", "run.js")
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
    finalize=_printable,
    trim_blocks=True,
    lstrip_blocks=True,
)
environment.globals.update(page_style=_STYLE, page_script=_SCRIPT, phrases=phrases, gate=gate)
environment.filters.update(
    urn=phrases.describe_urn,
    counted=counted,
    each_once=each_once,
    listed=listed,
    prose=_prose,
    number="{:,}".format,
    words=lambda name: name.replace("_", " "),
)
