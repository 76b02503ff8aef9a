"""Opens one draft pull request through GitHub's REST API, however often it is asked to."""

import re
from dataclasses import dataclass
from typing import Any, Final
from urllib.parse import urlsplit

import httpx
from pydantic import SecretStr

from guards.core.errors import InputError, UnavailableError

TIMEOUT_SECONDS: Final = 30
HEADERS: Final = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
_OWNER_AND_NAME: Final = re.compile(
    r"(.*)[:/](\w[\w.-]*)/(?!\.+/?$)([\w.-]+?)(?:\.git)?/?", re.ASCII
)
_MOVED: Final = "the repository has moved, so point the remote `origin` at its new address"
_REMEDIES: Final = {
    301: _MOVED,
    307: _MOVED,
    401: "check GITHUB_TOKEN",
    403: "give GITHUB_TOKEN write access to pull requests, or wait if it is rate-limited",
    404: "check that GITHUB_TOKEN can see the repository",
}


@dataclass(frozen=True, slots=True)
class DraftPullRequest:
    api_url: str
    owner: str
    repository: str
    title: str
    body: str
    head: str
    base: str

    @property
    def url(self) -> str:
        return f"{self.api_url.rstrip('/')}/repos/{self.owner}/{self.repository}/pulls"

    def as_request(self) -> dict[str, Any]:
        """All that is sent, but the token."""
        fields = {"title": self.title, "body": self.body, "head": self.head, "base": self.base}
        return {
            "method": "POST",
            "url": self.url,
            "headers": dict(HEADERS),
            "json": fields | {"draft": True},
        }


def repository_of(remote_url: str | None, api_url: str) -> tuple[str, str]:
    """Return the owner and the name in an HTTPS or SSH address."""
    found = _OWNER_AND_NAME.fullmatch(remote_url or "")
    is_public = urlsplit(api_url).hostname == "api.github.com"
    if not found or (is_public and "github" not in found[1].rpartition("@")[2].lower()):
        raise InputError(
            "the remote `origin` is not a GitHub repository: add it, or set GITHUB_API_URL"
        )
    return found[2], found[3]


def find_pull_request(pull: DraftPullRequest, token: SecretStr) -> dict[str, Any] | None:
    """A closed one counts too: someone has already said no to these very files."""
    query = {"head": f"{pull.owner}:{pull.head}", "state": "all"}
    listed = send(token, method="GET", url=pull.url, headers=HEADERS, params=query)
    try:
        ours = [_summary(each) for each in listed if each["head"]["ref"] == pull.head]
    except (KeyError, TypeError):
        raise UnavailableError("GitHub's reply is not a list of pull requests") from None
    return min(ours, key=lambda each: each["state"] != "open", default=None)


def open_pull_request(pull: DraftPullRequest, token: SecretStr) -> dict[str, Any]:
    try:
        return _summary(send(token, **pull.as_request()))
    except (InputError, UnavailableError):
        # The reply may have been lost, or another run may have been quicker.
        if found := find_pull_request(pull, token):
            return found
        raise


def _summary(reply: Any) -> dict[str, Any]:
    if not (isinstance(reply, dict) and isinstance(reply.get("html_url"), str)):
        raise UnavailableError("GitHub's reply is not a pull request: check GITHUB_API_URL")
    return {"url": reply["html_url"], "state": str(reply.get("state", "open"))}


def send(token: SecretStr, *, headers: dict[str, str], **request: Any) -> Any:
    signed = headers | {"Authorization": f"Bearer {token.get_secret_value()}"}
    try:
        response = httpx.request(**request, headers=signed, timeout=TIMEOUT_SECONDS)
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise UnavailableError(
            f"GitHub did not answer ({type(error).__name__}): run again"
        ) from None
    try:
        reply = response.json()
    except ValueError:
        reply = None
    if response.is_success:
        return reply
    status = response.status_code
    message = f"GitHub answered {status} ({_complaint(reply)})"
    if status >= 500 or status == 429:
        raise UnavailableError(f"{message}: run again later")
    raise InputError(
        f"{message}: {_REMEDIES.get(status, 'open it from the bundle')}", code="github"
    )


def _complaint(reply: Any) -> str:
    errors = reply.get("errors") if isinstance(reply, dict) else None
    holders = [reply, *(errors if isinstance(errors, list) else ())]
    said = (each.get("message") or each.get("field") for each in holders if isinstance(each, dict))
    return " ".join("; ".join(map(str, filter(None, said))).split())[:200] or "no reason given"
