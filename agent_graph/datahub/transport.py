"""HTTP to DataHub's GMS, with bounded retries and errors that name the remedy."""

import math
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, Final, TypeVar
from urllib.parse import urlsplit

import httpx
import orjson
from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_attempt

from guards.core.errors import UnavailableError

ReplyT = TypeVar("ReplyT")

ASK_DOCTOR: Final = "run `warrant doctor`"
REFUSALS: Final = {
    401: "DataHub refused the token: set DATAHUB_GMS_TOKEN to a valid one",
    403: "DataHub denied access: give the token's user the privilege for this request",
}
_ATTEMPTS: Final = 3
_MAX_WAIT_SECONDS: Final = 10
_RETRIED_STATUSES: Final = frozenset({429, 500, 502, 503, 504})


class _PassingFailureError(UnavailableError):
    retry_after: float | None = None


class GmsTransport:
    def __init__(self, url: str, token: str | None, timeout: float, *, local: bool) -> None:
        self._client = httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {token}"} if token else {},
            timeout=timeout,
            trust_env=not local,  # A proxy cannot reach this process's own loopback port.
        )

    def close(self) -> None:
        self._client.close()

    def send(self, path: str, body: object = None, *, retry: bool = True) -> Any:
        """GET the path, or POST the body to it, and return the JSON reply."""
        response = _retrying(_ATTEMPTS if retry else 1)(self._request, path, body)
        if not response.is_success:
            is_misdirected = response.is_redirect or response.status_code == 404
            remedy = "check DATAHUB_GMS_URL" if is_misdirected else ASK_DOCTOR
            raise UnavailableError(f"{_answer(response)}: {remedy}", code="catalog_failed")
        try:
            return orjson.loads(response.content or b"null")
        except orjson.JSONDecodeError:
            raise UnavailableError(
                f"{self._address} did not answer with JSON: point DATAHUB_GMS_URL at GMS, "
                "not at the web page",
                code="catalog_failed",
            ) from None

    def _request(self, path: str, body: object) -> httpx.Response:
        try:
            if body is None:
                response = self._client.get(path)
            else:
                headers = {"Content-Type": "application/json"}
                response = self._client.post(path, content=orjson.dumps(body), headers=headers)
        except httpx.HTTPError as error:
            raise _PassingFailureError(
                f"cannot reach DataHub at {self._address} ({type(error).__name__}): "
                "check DATAHUB_GMS_URL and that the server is up",
                code="catalog_unreachable",
            ) from None
        _raise_for_outage(response)
        return response

    @property
    def _address(self) -> str:
        return str(self._client.base_url.copy_with(userinfo=b"", query=None)).rstrip("/")


def with_retries(request: Callable[..., ReplyT]) -> Callable[..., ReplyT]:
    """Give another client's requests the same retries and remedies."""

    def checked(*arguments: Any, **options: Any) -> ReplyT:
        response = request(*arguments, **options)
        _raise_for_outage(response)
        return response

    return _retrying(_ATTEMPTS).wraps(checked)


def _raise_for_outage(response: Any) -> None:
    status = response.status_code
    if status in REFUSALS:
        raise UnavailableError(REFUSALS[status], code="catalog_refused")
    if status not in _RETRIED_STATUSES:
        return
    seconds = _seconds_asked(response.headers.get("Retry-After", ""))
    when = f"in {math.ceil(seconds):,} s" if seconds else "later"
    message = f"{_answer(response)}: run again {when}"
    if seconds and seconds > _MAX_WAIT_SECONDS:  # Asking sooner would only prolong a rate limit.
        raise UnavailableError(message, code="catalog_failed")
    failure = _PassingFailureError(message, code="catalog_failed")
    failure.retry_after = seconds
    raise failure


def _answer(response: Any) -> str:
    detail = " ".join(response.text.split())[:160]
    path = urlsplit(str(response.url)).path.partition("/urn")[0]
    return f"DataHub answered HTTP {response.status_code} to {path}{detail and f' ({detail})'}"


def _seconds_asked(retry_after: str) -> float | None:
    """The header holds seconds or a date."""
    with suppress(ValueError, TypeError, OverflowError):
        if retry_after.isdecimal():
            return float(int(retry_after))
        return max((parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds(), 0)
    return None


def _retrying(attempts: int) -> Retrying:
    return Retrying(
        retry=retry_if_exception_type(_PassingFailureError),
        stop=stop_after_attempt(attempts),
        wait=_seconds_to_wait,
        reraise=True,
    )


def _seconds_to_wait(state: RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    asked = error.retry_after if isinstance(error, _PassingFailureError) else None
    return 0.2 * state.attempt_number if asked is None else asked
