"""Recorded calls to Ollama. A reply is used only if it is whole and valid."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Final, TypeVar
from urllib.parse import urlsplit

import httpx
from pydantic import ValidationError

from agent_graph.audit.recorder import Exchanges
from agent_graph.config.settings import Settings
from guards.core.errors import UnavailableError

ResultT = TypeVar("ResultT")

# Small enough for a laptop, and it never thinks aloud, which can leave a schema unanswered.
DEFAULT_MODEL: Final = "qwen3:4b-instruct"
CONTEXT_TOKENS: Final = 8192
REPLY_TOKENS: Final = 400
MAX_PROMPT_BYTES: Final = 12_000
"""Fits the context with the reply even at two bytes a token."""
ATTEMPTS: Final = 3
_SMALL_CONTEXTS: Final = (1024, 2048, 4096)
_PROBE_SECONDS: Final = 2
_PORT: Final = 11434


@dataclass(frozen=True, slots=True)
class OllamaStatus:
    ready: bool
    message: str
    remedy: str = ""


def ollama_status(settings: Settings) -> OllamaStatus:
    """Whether the model can be asked. It uses plain HTTP, since the client is slow to import."""
    model = settings.model or DEFAULT_MODEL
    try:
        url = _url(settings.ollama_host)
        reply = httpx.get(f"{url}/api/tags", timeout=_PROBE_SECONDS, **_http_options(url))
        installed = {entry["model"].lower() for entry in reply.raise_for_status().json()["models"]}
    except httpx.TransportError:
        remedy = "start it with `ollama serve`, or set OLLAMA_HOST"
        return OllamaStatus(False, "Ollama is not running", remedy)
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, LookupError, TypeError, AttributeError):
        return OllamaStatus(False, "OLLAMA_HOST does not answer as Ollama does", "check its value")
    if installed.isdisjoint({model.lower(), f"{model.lower()}:latest"}):
        remedy = f"run `ollama pull {model}`, or set WARRANT_MODEL to one that you have"
        return OllamaStatus(False, f"Ollama does not have the model `{model}`", remedy)
    return OllamaStatus(True, f"Ollama has the model `{model}`")


@dataclass(frozen=True)
class Ollama:
    exchanges: Exchanges
    settings: Settings
    """Read only inside an exchange, since a replay has other settings."""
    reply_tokens: int = REPLY_TOKENS

    def status(self) -> OllamaStatus:
        def probe() -> dict[str, Any]:
            return asdict(ollama_status(self.settings))

        return OllamaStatus(**self.exchanges.exchange("model", "status", probe))

    def ask(
        self,
        instructions: str,
        data: str,
        schema: Mapping[str, Any],
        validate: Callable[[str], ResultT],
    ) -> ResultT:
        """Return the first reply that `validate` raises no ValueError on, or UnavailableError."""
        if len(f"{instructions}{data}".encode()) > MAX_PROMPT_BYTES:
            raise UnavailableError("the prompt would not fit its context", code="model_failed")
        opening = [{"role": "system", "content": instructions}, {"role": "user", "content": data}]
        messages, think, fault = opening, None, ""
        for _ in range(ATTEMPTS):
            reply = self._chat(messages, schema, think)
            _check_nothing_was_cut(reply["prompt_tokens"])
            try:
                return validate(reply["content"])
            except ValueError as error:
                fault = "it did not fit the schema" if _is_malformed(error) else str(error)
            # Thinking can use up the whole reply, but turning it off can disable the schema.
            think = False if reply["thought"] and not reply["content"].strip() else None
            correction = f"Your reply was refused: {fault}. Reply again, with JSON only."
            messages = [*opening, {"role": "user", "content": correction}]
        raise UnavailableError(f"no valid reply in {ATTEMPTS} tries: {fault}", code="model_failed")

    def _chat(
        self, messages: Sequence[Mapping[str, str]], schema: Mapping[str, Any], think: bool | None
    ) -> dict[str, Any]:
        options = {
            "num_ctx": CONTEXT_TOKENS,
            "num_predict": self.reply_tokens,
            "temperature": 0,
            "seed": 0,
        }
        request = {"messages": messages, "format": schema, "options": options, "think": think}
        return self.exchanges.exchange("model", request, lambda: _send(self.settings, request))


def _send(settings: Settings, request: Mapping[str, Any]) -> dict[str, Any]:
    import ollama

    url, model = _url(settings.ollama_host), settings.model or DEFAULT_MODEL
    try:
        with ollama.Client(url, timeout=settings.model_timeout, **_http_options(url)) as client:
            reply = client.chat(model, **request)
    except ollama.ResponseError as error:
        detail = " ".join(str(error.error).split())[:200]
        message = f"Ollama answered HTTP {error.status_code}: {detail}"
        raise UnavailableError(message, code="model_failed") from None
    except (OSError, httpx.HTTPError, ValueError, TypeError) as error:
        message = f"Ollama gave no reply ({type(error).__name__})"
        raise UnavailableError(message, code="model_failed") from None
    return {
        "model": model,
        # A lone surrogate could not be written to the trace.
        "content": (reply.message.content or "").encode(errors="replace").decode(),
        "thought": bool(reply.message.thinking),
        "prompt_tokens": reply.prompt_eval_count,
    }


def _check_nothing_was_cut(tokens: int | None) -> None:
    """Ollama drops the start of a prompt that is too long, and still answers 200."""
    # A low count shows nothing, since some builds leave out the tokens that they had cached.
    fills_a_context = any(abs((tokens or 0) - size) <= 1 for size in _SMALL_CONTEXTS)
    if tokens and (fills_a_context or tokens > CONTEXT_TOKENS - REPLY_TOKENS):
        message = f"Ollama cut the prompt short, at {tokens:,} tokens"
        raise UnavailableError(message, code="model_failed")


def _is_malformed(error: ValueError) -> bool:
    # Pydantic's own message would quote the reply, and the reply would then reach the user.
    return isinstance(error, ValidationError)


def _url(host: str) -> str:
    """OLLAMA_HOST may leave out the scheme, the port, or the host itself."""
    if "://" in host:
        return host.rstrip("/")
    is_bare_ipv6 = host.count(":") > 1 and "[" not in host
    parts = urlsplit(f"//[{host}]" if is_bare_ipv6 else f"//{host}")
    address = parts.netloc if parts.hostname else f"127.0.0.1{parts.netloc}"
    return f"http://{address}{'' if parts.port else f':{_PORT}'}{parts.path}".rstrip("/")


def _http_options(url: str) -> dict[str, Any]:
    parts = urlsplit(url)
    local = parts.hostname in ("127.0.0.1", "localhost", "::1", "0.0.0.0", "::")
    # A proxy cannot reach loopback, and loading certificates is most of the cost of a probe.
    secure = parts.scheme == "https"
    return {"trust_env": not local, "verify": secure, "follow_redirects": False}
