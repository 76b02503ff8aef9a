"""Runs a workflow against a service. Only that service's own origin is ever called."""

import os
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Final
from urllib.parse import quote

import httpx
import jmespath
import orjson
from jmespath.exceptions import JMESPathError

from guards.core.errors import InputError
from guards.jobs.drift.compare import GATEWAY_FAILURES, Trips, needs_another_baseline
from guards.jobs.drift.trips import ServiceReply, Trip, redacted, secrets_in
from guards.jobs.drift.workflows import PLACEHOLDER, Call, Workflow, WorkflowStep, filled

MAX_STEPS: Final = 1000
MAX_BODY_BYTES: Final = 2**20
MAX_DEPTH: Final = 100
REQUEST_SECONDS: Final = 10
TRIP_SECONDS: Final = 120
_REDIRECTS: Final = 5
_ENCODINGS: Final = ("", "identity", "gzip", "deflate")
# A workflows file may come with a checkout, and must not be able to ask for these.
_WARRANTS_OWN: Final = ("WARRANT_", "DATAHUB_", "GITHUB_TOKEN")


class _OutageError(Exception):
    """The message completes "the service …"."""


class _DeadEndError(Exception):
    """The message completes "the client …"."""


def run_workflow(
    workflow: Workflow, baseline: str, changed: str, values: Mapping[str, Any]
) -> Trips:
    """The changed service runs between two baselines, so that a clock which ticks is seen to."""
    headers, secrets = _credentials(workflow)
    requests = [step.request.model_dump() for step in workflow.steps]
    secrets += secrets_in([workflow.headers, workflow.variables, requests])
    # A proxy would be a third origin.
    accepted = {"Accept-Encoding": "gzip"}
    with httpx.Client(timeout=REQUEST_SECONDS, trust_env=False, headers=accepted) as client:

        def trip(url: str) -> Trip:
            client.cookies.clear()
            run = _Run(client, url.rstrip("/"), workflow.headers | headers, dict(values))
            return redacted(run.follow(workflow), secrets)

        first = trip(baseline)
        trips = Trips((first,), trip(changed))
        while needs_another_baseline(workflow, trips):
            trips = Trips((*trips.baselines, trip(baseline)), trips.changed)
    return trips


def _credentials(workflow: Workflow) -> tuple[dict[str, str], list[str]]:
    if (auth := workflow.auth) is None:
        return {}, []
    if auth.env.upper().startswith(_WARRANTS_OWN):
        raise InputError(f"`{auth.env}` is Warrant's own: give the service a variable of its own")
    if not (secret := os.environ.get(auth.env, "").strip()):
        raise InputError(f"`{workflow.name}` takes its credential from {auth.env}: set it")
    usual = "Bearer " if auth.header.lower() == "authorization" else ""
    return {auth.header: (usual if auth.prefix is None else auth.prefix) + secret}, [secret]


@dataclass
class _Run:
    client: httpx.Client
    base: str
    headers: dict[str, str]
    values: dict[str, Any]

    def __post_init__(self) -> None:
        self._deadline = time.monotonic() + TRIP_SECONDS
        spellings = (re.escape(self.base), re.escape(self.base.replace("/", r"\/")))
        self._origin = re.compile(rf"(?:{'|'.join(spellings)})(?![\w.:-])".encode())

    def follow(self, workflow: Workflow) -> Trip:
        steps = {step.name: step for step in workflow.steps}
        answers: list[ServiceReply] = []
        step: WorkflowStep | None = workflow.steps[0]
        try:
            while step:
                if len(answers) == MAX_STEPS:
                    raise _DeadEndError(f"was still going round after {MAX_STEPS:,} steps")
                status, body = self._poll(step)
                failed = tuple(each for each in step.required if not _holds(each, body))
                answers.append(ServiceReply(step.name, status, body, failed))
                self.values |= {name: _search(path, body) for name, path in step.extract.items()}
                taken = (
                    steps[branch.goto]
                    for branch in step.next
                    if branch.code in (None, status)
                    and (not branch.when or _holds(branch.when, body))
                )
                step = next(taken, None)
        except _OutageError as error:
            return Trip(tuple(answers), outage=f"{error} at {step.name if step else ''}")
        except _DeadEndError as error:
            return Trip(tuple(answers), dead_end=str(error))
        return Trip(tuple(answers))

    def _poll(self, step: WorkflowStep) -> tuple[int, Any]:
        """Only the last answer counts, since how long it takes is not the business path."""
        status, body = self._retry(step)
        for _ in range(step.poll.times - 1 if step.poll else 0):
            if not step.poll or _holds(step.poll.until, body):
                break
            time.sleep(step.poll.every)
            status, body = self._retry(step)
        return status, body

    def _retry(self, step: WorkflowStep) -> tuple[int, Any]:
        for attempt in range(1, step.retries + 1):
            try:
                status, body = self._send(step.request)
                if status not in GATEWAY_FAILURES:
                    return status, body
            except _OutageError:
                pass
            time.sleep(0.1 * attempt)
        return self._send(step.request)

    def _send(self, call: Call) -> tuple[int, Any]:
        request = self._request(call)
        try:
            for _ in range(_REDIRECTS + 1):
                response = self.client.send(request, stream=True)
                content = self._content(response)
                onward = response.next_request
                if onward is None:
                    return response.status_code, _parsed(self._without_origin(content))
                if (onward.url.scheme, onward.url.netloc) != (
                    request.url.scheme,
                    request.url.netloc,
                ):
                    return (
                        response.status_code,
                        "a redirect to another origin, which is not followed",
                    )
                request = onward
        except httpx.TimeoutException:
            raise _OutageError("timed out") from None
        except httpx.HTTPError as error:
            raise _OutageError(f"gave no answer ({type(error).__name__})") from None
        raise _OutageError("redirects without end")

    def _without_origin(self, content: bytes) -> bytes:
        """A link to the service itself differs between any two services, and is no drift."""
        return self._origin.sub(b"", content)

    def _request(self, call: Call) -> httpx.Request:
        for name in PLACEHOLDER.findall(call.path):
            if self.values.get(name) in (None, "", ".", ".."):
                raise _DeadEndError(f"has no `{name}` to put in {call.path}")
        path = PLACEHOLDER.sub(lambda found: quote(str(self.values[found[1]]), safe=""), call.path)
        headers = filled(self.headers | call.headers, self.values)
        try:
            return self.client.build_request(
                call.method,
                self.base + path,
                params=filled(call.query, self.values) or None,
                headers={name: str(value) for name, value in headers.items()},
                json=filled(call.body, self.values),
            )
        except (httpx.InvalidURL, ValueError):
            raise _DeadEndError(f"cannot make a request for {call.path} from its values") from None

    def _content(self, response: httpx.Response) -> bytes:
        content = b""
        try:
            # Each piece is unpacked whole, and only one round of gzip bounds what that takes.
            if response.headers.get("content-encoding", "").lower() not in _ENCODINGS:
                raise _OutageError("packed its body with something other than gzip")
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > MAX_BODY_BYTES:
                    raise _OutageError("sent a body over 1 MiB")
                if time.monotonic() > self._deadline:
                    break
        finally:
            response.close()
        if time.monotonic() > self._deadline:
            raise _OutageError(f"took over {TRIP_SECONDS} seconds")
        return content


def _parsed(content: bytes) -> Any:
    try:
        body = orjson.loads(content)
    except orjson.JSONDecodeError:
        return content.decode(errors="replace")
    level = [body] if content.count(b"[") + content.count(b"{") > MAX_DEPTH else []
    for _ in range(MAX_DEPTH):
        holders = (
            v.values() if isinstance(v, dict) else v for v in level if isinstance(v, dict | list)
        )
        if not (level := [item for items in holders for item in items]):
            return body
    raise _OutageError(f"sent JSON nested over {MAX_DEPTH} deep")


def _search(expression: str, body: Any) -> Any:
    try:
        return jmespath.search(expression, body)
    except (JMESPathError, TypeError):  # A function was given a value of another type.
        return None


def _holds(expression: str, body: Any) -> bool:
    found = _search(expression, body)
    return found is not False and found not in (None, "", [], {})
