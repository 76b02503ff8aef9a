"""Settings: a flag wins, then the environment, then the nearest `warrant.toml`."""

import getpass
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Final, Literal, get_args
from urllib.parse import urlsplit

import yaml
from pydantic import BaseModel, ConfigDict, Field, SecretStr, field_validator

from agent_graph.adapters.inputs import parse_toml, read_text, respelt, validated
from agent_graph.config.redaction import secrets_in_command, secrets_in_url
from guards.core.errors import InputError
from guards.core.yaml_limits import bounded

PlannerChoice = Literal["auto", "ollama", "rules"]

DEFAULT_EMBEDDINGS: Final = "Xenova/all-MiniLM-L6-v2"
NAMED_CATALOGS: Final = ("demo", "local")
NO_TELEMETRY: Final = {
    "DATAHUB_TELEMETRY_ENABLED": "false",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "DO_NOT_TRACK": "1",
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
}
_SINCE_1970: Final = re.compile(r"\d{10}(\d{3})?(\.\d+)?")
_VARIABLES: Final = {
    "home": "WARRANT_HOME",
    "gms_url": "DATAHUB_GMS_URL",
    "gms_token": "DATAHUB_GMS_TOKEN",
    "mcp_command": "WARRANT_MCP_COMMAND",
    "mcp_url": "WARRANT_MCP_URL",
    "mcp_token": "WARRANT_MCP_TOKEN",
    "timeout": "WARRANT_TIMEOUT",
    "planner": "WARRANT_PLANNER",
    "ollama_host": "OLLAMA_HOST",
    "model": "WARRANT_MODEL",
    "model_timeout": "WARRANT_MODEL_TIMEOUT",
    "embeddings": "WARRANT_EMBEDDINGS",
    "policy": "WARRANT_POLICY",
    "now": "WARRANT_NOW",
    "user": "WARRANT_USER",
    "github_token": "GITHUB_TOKEN",
    "github_api_url": "GITHUB_API_URL",
    "trusted_keys": "WARRANT_TRUSTED_KEYS",
    "webhook_url": "WARRANT_WEBHOOK_URL",
    "webhook_secret": "WARRANT_WEBHOOK_SECRET",
    "slack_webhook": "WARRANT_SLACK_WEBHOOK",
    "site_url": "WARRANT_SITE_URL",
    "event_secret": "WARRANT_EVENT_SECRET",
    "database_url": "WARRANT_DATABASE_URL",
    "warehouse_url": "WARRANT_WAREHOUSE_URL",
    "scratch_url": "WARRANT_SCRATCH_URL",
}


class ProjectFile(BaseModel):
    """`warrant.toml`. It comes with a checkout, so it names no program, server or trusted key."""

    model_config = ConfigDict(extra="forbid")

    catalog: str | list[str] = []
    planner: PlannerChoice | None = None
    model: str | None = None
    policy: str | None = None
    timeout: float | None = None


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    home: Path = Field(default_factory=lambda: Path.home() / ".warrant")
    catalog: tuple[str, ...] = ()
    """Sources for the embedded catalog. When there are any, no live catalog is used."""
    gms_url: str | None = Field(default=None, repr=False)
    gms_token: SecretStr | None = None
    mcp_command: str | None = Field(default=None, repr=False)
    mcp_url: str | None = Field(default=None, repr=False)
    mcp_token: SecretStr | None = None
    timeout: float = Field(default=60, gt=0, le=24 * 3600)
    """Seconds allowed for one call to DataHub."""
    planner: PlannerChoice = "auto"
    ollama_host: str = Field(default="http://127.0.0.1:11434", repr=False)
    model: str | None = None
    model_timeout: float = Field(default=180, gt=0, le=24 * 3600)
    """Seconds for one reply, and after which the model may look nothing more up."""
    embeddings: str = "off"
    """The sentence model of the `semantic` extra: its name on Hugging Face, a folder, or `off`."""
    policy: Path | None = None
    now: datetime | None = None
    github_token: SecretStr | None = None
    github_api_url: str = Field(default="https://api.github.com", repr=False)
    user: str = Field(default_factory=lambda: _login_name())
    trusted_keys: Path | None = None
    webhook_url: str | None = Field(default=None, repr=False)
    webhook_secret: SecretStr | None = None
    slack_webhook: SecretStr | None = None
    site_url: str | None = Field(default=None, repr=False)
    """Where people reach `warrant serve`, for the link in a message."""
    event_secret: SecretStr | None = None
    database_url: SecretStr | None = None
    """PostgreSQL. Without it, the ledger is SQLite in the home folder."""
    warehouse_url: SecretStr | None = None
    """The user's own PostgreSQL, which is only read."""
    scratch_url: SecretStr | None = None
    """A PostgreSQL server for throw-away databases. Without it, one is started."""

    @field_validator("home", "policy", "trusted_keys")
    @classmethod
    def _absolute(cls, path: Path | None) -> Path | None:
        return path and _located(path, Path.cwd())

    @field_validator("catalog")
    @classmethod
    def _absolute_sources(cls, sources: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(_source(source, Path.cwd()) for source in sources)

    @field_validator("gms_url", "mcp_url", "github_api_url", "webhook_url", "site_url")
    @classmethod
    def _web_address(cls, url: str | None) -> str | None:
        if url and url.partition("://")[0].lower() not in ("http", "https"):
            raise ValueError("the address must start with http:// or https://")
        try:
            _ = urlsplit(url or "").port
        except ValueError:  # Its message would quote a part of the password.
            raise ValueError("check the host and the port, and percent-encode a password") from None
        return url

    @field_validator("slack_webhook")
    @classmethod
    def _secret_web_address(cls, url: SecretStr | None) -> SecretStr | None:
        cls._web_address(url.get_secret_value() if url else None)
        return url

    @field_validator("database_url")
    @classmethod
    def _postgres_address(cls, url: SecretStr | None) -> SecretStr | None:
        scheme = url and url.get_secret_value().partition(":")[0].partition("+")[0].lower()
        if url and scheme not in ("postgres", "postgresql"):
            raise ValueError("give postgresql://USER@HOST/DATABASE, or leave it unset for SQLite")
        return url

    @field_validator("now", mode="before")
    @classmethod
    def _iso_8601(cls, now: object) -> object:
        """Left to pydantic, `20300115` would be seconds since 1970, when nothing had expired."""
        if not isinstance(now, str) or _SINCE_1970.fullmatch(now):
            return now
        try:
            return datetime.fromisoformat(now.upper())
        except ValueError:
            raise ValueError("give an ISO 8601 time, such as 2030-01-15T12:00:00Z") from None

    @field_validator("now")
    @classmethod
    def _in_utc(cls, now: datetime | None) -> datetime | None:
        return now and (now if now.tzinfo else now.replace(tzinfo=UTC)).astimezone(UTC)

    @property
    def database(self) -> str | None:
        return self.database_url.get_secret_value() if self.database_url else None

    def redact(self, text: str, *, shortest: int = 1) -> str:
        # The longest first, since one may lie inside another.
        for secret in sorted(set(self._secrets()), key=lambda each: (-len(each), each)):
            text = text.replace(secret, "[redacted]") if len(secret) >= shortest else text
        return text

    def _secrets(self) -> Iterator[str]:
        for name, value in self:
            text = value.get_secret_value() if isinstance(value, SecretStr) else value
            if isinstance(value, SecretStr) and text:
                yield text
            if text and name.endswith(("_url", "_host", "_webhook")):
                yield from secrets_in_url(text)
        if self.mcp_command:
            yield from secrets_in_command(self.mcp_command)


def load_settings(
    *, catalog: Sequence[str] = (), planner: str | None = None, policy: Path | None = None
) -> Settings:
    """Read the settings as the command line does; the arguments are its flags."""
    values = {"embeddings": DEFAULT_EMBEDDINGS} | _project_file(Path.cwd())
    environment = {
        name: os.environ[variable].strip()
        for name, variable in _VARIABLES.items()
        if os.environ.get(variable, "").strip()
    }
    if "gms_url" in environment:
        values.pop("catalog", None)
    flags = {
        "catalog": catalog or [s for s in os.getenv("WARRANT_CATALOG", "").split(os.pathsep) if s],
        "planner": planner,
        "policy": policy,
    }
    values |= environment | {name: value for name, value in flags.items() if value}
    if not values.get("catalog") and "gms_url" not in values:
        values = _datahubenv(Path.home() / ".datahubenv") | values
    try:
        return validated(Settings, respelt(values, Settings), "the settings")
    except InputError as error:
        message = str(error).replace("`the settings`, ", "")
        for name, variable in _VARIABLES.items():
            if name in environment and not flags.get(name):
                message = message.replace(f"`{name}`", f"`{variable}`")
        raise InputError(message) from None


def secret_variables() -> set[str]:
    """The variables of the settings that can hold a secret."""
    return {
        _VARIABLES[name]
        for name, field in Settings.model_fields.items()
        if not field.repr or SecretStr in get_args(field.annotation)
    }


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container may run under an id that has no name.
        return "unknown"


def _source(source: str, folder: Path) -> str:
    if source in NAMED_CATALOGS:
        return source
    if not source.strip():  # An unset shell variable must not mean the current folder.
        raise InputError("the catalog's name is empty: give `demo`, a metadata file or a folder")
    return str(_located(Path(source), folder))


def _located(path: Path, folder: Path) -> Path:
    try:
        return (folder / path.expanduser()).resolve()
    except (RuntimeError, ValueError):
        raise InputError(f"{str(path)!r} is not a usable path: check its spelling") from None


def _project_file(start: Path) -> dict[str, Any]:
    candidates = (folder / "warrant.toml" for folder in (start, *start.parents))
    path = next((path for path in candidates if path.is_file()), None)
    if path is None:
        return {}
    project = validated(ProjectFile, respelt(parse_toml(read_text(path), path), ProjectFile), path)
    values = project.model_dump(exclude_none=True)
    sources = [project.catalog] if isinstance(project.catalog, str) else project.catalog
    values["catalog"] = [_source(source, path.parent) for source in sources]
    if project.policy:
        values["policy"] = _located(Path(project.policy), path.parent)
    return values


def _datahubenv(path: Path) -> dict[str, Any]:
    if not path.is_file():
        return {}
    try:
        gms: Mapping[str, str] = yaml.safe_load(bounded(read_text(path)))["gms"]
        return {"gms_url": gms["server"], "gms_token": gms.get("token") or None}
    except (yaml.YAMLError, ValueError) as error:
        # The parser's own message would quote the line, which may hold the token.
        mark = getattr(error, "problem_mark", None)
        problem = f"is not valid YAML at line {mark.line + 1}" if mark else "is not valid YAML"
    except (KeyError, TypeError):
        problem = "names no `gms.server`"
    raise InputError(f"`{path}` {problem}: run `datahub init` again")
