"""The logs of a server or a worker, on stderr: JSON lines, or plain ones on a terminal."""

import logging
import sys
from typing import Any

import structlog

from agent_graph.config.settings import Settings

_OURS = ("agent_graph", "uvicorn.error")


def configure_logs(settings: Settings) -> None:
    """Send every library's records the same way, so that each passes the redaction."""
    stamps: list[Any] = [structlog.stdlib.add_log_level, structlog.processors.TimeStamper("iso")]
    render = (
        structlog.dev.ConsoleRenderer(repr_native_str=True)
        if sys.stderr.isatty()
        else structlog.processors.JSONRenderer()
    )

    def redact(_: object, __: str, record: structlog.typing.EventDict) -> dict[str, Any]:
        return {k: settings.redact(v) if isinstance(v, str) else v for k, v in record.items()}

    formatter = structlog.stdlib.ProcessorFormatter
    steps: list[Any] = [
        formatter.remove_processors_meta,
        structlog.processors.format_exc_info,
        redact,
        render,
    ]
    handler = logging.StreamHandler()
    handler.setFormatter(formatter(foreign_pre_chain=stamps, processors=steps))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for name in _OURS:
        logger = logging.getLogger(name)
        logger.setLevel(logger.level or logging.INFO)
    structlog.configure(
        processors=[*stamps, formatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
    )
