"""An action for DataHub's Actions framework, which forwards failures to `warrant serve`.

It runs in that framework's process, so it imports nothing of Warrant's but the guards.
"""

import json
from datetime import UTC, datetime
from typing import Any

import httpx
from datahub_actions.action.action import Action
from datahub_actions.event.event_envelope import EventEnvelope
from datahub_actions.pipeline.pipeline_context import PipelineContext
from pydantic import BaseModel, ConfigDict, Field, HttpUrl, SecretStr
from standardwebhooks import Webhook

from guards.core.canonical import canonical_bytes, sha256
from guards.core.errors import UnavailableError
from guards.jobs.incident.datahub_events import new_failure


class ActionSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    url: HttpUrl
    """Of `warrant serve`."""
    secret: SecretStr
    """That server's WARRANT_EVENT_SECRET."""
    timeout: float = Field(default=30, gt=0)


class ForwardFailures(Action):  # type: ignore[misc]
    def __init__(self, settings: ActionSettings) -> None:
        self._signer = Webhook(settings.secret.get_secret_value())
        self._client = httpx.Client(base_url=str(settings.url), timeout=settings.timeout)

    @classmethod
    def create(cls, config_dict: dict[str, Any], ctx: PipelineContext) -> "ForwardFailures":
        return cls(ActionSettings.model_validate(config_dict or {}))

    def act(self, event: EventEnvelope) -> None:
        """Raises unless the server has stored the event, so that the pipeline tries again."""
        failure = new_failure(json.loads(event.event.as_json()))
        if failure is None:
            return
        body = canonical_bytes(failure.model_dump(mode="json", exclude_defaults=True))
        event_id, now = f"datahub-{sha256(body)[:32]}", datetime.now(UTC)
        headers = {
            "content-type": "application/json",
            "webhook-id": event_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(event_id, now, body.decode()),
        }
        reply = self._client.post("/v1/events", content=body, headers=headers)
        if reply.status_code != 202:
            raise UnavailableError(f"Warrant answered {reply.status_code}: {reply.text[:500]}")

    def close(self) -> None:
        self._client.close()
