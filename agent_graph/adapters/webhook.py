"""Sends an approved plan to the team's orchestrator, and a message to its chat channel."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

import httpx
from pydantic import SecretStr
from standardwebhooks.webhooks import EmptyWebhookSecretError, Webhook

from agent_graph.audit.recorder import Exchanges
from agent_graph.config.settings import Settings
from guards.core.canonical import canonical_bytes, sha256
from guards.core.errors import InputError, UnavailableError


def webhook_url(exchanges: Exchanges, settings: Settings) -> str | None:
    """Return the address as a write plan may show it, or None if there is no orchestrator."""
    return exchanges.exchange("setting", "webhook", lambda: _shown_url(settings))


def send_webhook(
    exchanges: Exchanges, settings: Settings, url: str, message_id: str, body: Mapping[str, Any]
) -> None:
    """Raises unless the answer is exactly `{"id": …, "sha256": …}` for this message."""
    content = canonical_bytes(body)
    expected = {"id": message_id, "sha256": sha256(content)}

    def perform() -> None:
        if url != _shown_url(settings) or not settings.webhook_url:
            raise UnavailableError(f"the plan is for {url}: set WARRANT_WEBHOOK_URL to it")
        headers = _signed_headers(settings, message_id, content)
        try:
            reply = httpx.post(
                settings.webhook_url, content=content, headers=headers, timeout=settings.timeout
            )
            acknowledged = reply.is_success and reply.json() == expected
        except httpx.HTTPError as error:
            raise UnavailableError(f"cannot reach {url} ({type(error).__name__})") from None
        except ValueError:
            acknowledged = False
        if not acknowledged:
            raise UnavailableError(f"{url} answered {reply.status_code} without acknowledging it")

    exchanges.exchange("webhook", expected, perform)


def message_channel(exchanges: Exchanges, settings: Settings) -> dict[str, str] | None:
    """Return the channel's host and this server's address, or None if there is no channel."""

    def read() -> dict[str, str] | None:
        site = settings.redact(settings.site_url or "").rstrip("/")
        return {"host": host, "site": site} if (host := _channel_host(settings)) else None

    return exchanges.exchange("setting", "channel", read)


def post_message(
    exchanges: Exchanges, settings: Settings, host: str, body: Mapping[str, Any]
) -> None:
    def perform() -> None:
        if host != _channel_host(settings) or not settings.slack_webhook:
            raise UnavailableError(f"the plan is for {host}: set WARRANT_SLACK_WEBHOOK to it")
        url = settings.slack_webhook.get_secret_value()
        try:
            reply = httpx.post(url, json=body, timeout=settings.timeout)
        except httpx.HTTPError as error:
            raise UnavailableError(f"cannot reach {host} ({type(error).__name__})") from None
        if not reply.is_success:
            raise UnavailableError(f"{host} answered {reply.status_code}: check the webhook")

    exchanges.exchange("message", host, perform)


def _channel_host(settings: Settings) -> str | None:
    """The rest of an incoming webhook's address is its secret."""
    url = settings.slack_webhook
    return urlsplit(url.get_secret_value()).hostname if url else None


def signer(secret: SecretStr | None, variable: str) -> Webhook:
    try:
        return Webhook(secret.get_secret_value() if secret else "")
    except (ValueError, EmptyWebhookSecretError):
        raise UnavailableError(f"{variable} must be `whsec_` and base64") from None


def _shown_url(settings: Settings) -> str | None:
    if settings.webhook_url and not settings.webhook_secret:
        raise InputError("WARRANT_WEBHOOK_URL is set, so set WARRANT_WEBHOOK_SECRET too")
    return settings.webhook_url and settings.redact(settings.webhook_url)


def _signed_headers(settings: Settings, message_id: str, content: bytes) -> dict[str, str]:
    now = datetime.now(UTC)  # The real clock, since the receiver refuses an old signature.
    webhook = signer(settings.webhook_secret, "WARRANT_WEBHOOK_SECRET")
    signature = webhook.sign(message_id, now, content.decode())
    return {
        "content-type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": signature,
    }
