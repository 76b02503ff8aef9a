"""Keeps one comment on a pull request up to date."""

from itertools import count
from typing import Any, Final

from pydantic import SecretStr

from agent_graph.adapters.github import HEADERS, send
from guards.core.canonical import digest
from guards.core.errors import UnavailableError

_PAGE: Final = 100


def marker_for(project: str) -> str:
    """Each project of a repository has a comment of its own."""
    return f"<!-- warrant-check {digest(project)[:12]} -->\n"


def put_comment(repository_url: str, number: int, marker: str, text: str, token: SecretStr) -> None:
    comments = f"{repository_url}/issues/{number}/comments"
    body = marker + text
    ours = _find(comments, marker, token)
    if ours is None:
        send(token, method="POST", url=comments, headers=HEADERS, json={"body": body})
    elif ours["body"] != body:
        url = f"{repository_url}/issues/comments/{ours['id']}"
        send(token, method="PATCH", url=url, headers=HEADERS, json={"body": body})


def _find(url: str, marker: str, token: SecretStr) -> dict[str, Any] | None:
    for page in count(1):
        query = {"per_page": _PAGE, "page": page}
        listed = send(token, method="GET", url=url, headers=HEADERS, params=query)
        if not isinstance(listed, list):
            raise UnavailableError("GitHub's reply is not a list of comments: check GITHUB_API_URL")
        # A reply that quotes the comment has the marker too, but not at its start.
        found = next((c for c in listed if (c.get("body") or "").startswith(marker.strip())), None)
        if found or len(listed) < _PAGE:
            break
    return found
