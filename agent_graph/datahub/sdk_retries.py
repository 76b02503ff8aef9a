"""Warrant's retries and remedies, for the SDK under the in-process MCP server."""

from typing import Any

from requests import Response
from requests.adapters import BaseAdapter

from agent_graph.datahub.transport import with_retries


class RetryingAdapter(BaseAdapter):
    """The SDK's own retries would wait for as long as any `Retry-After` asks."""

    def __init__(self, adapter: BaseAdapter) -> None:
        super().__init__()
        self._adapter = adapter

    def send(self, *arguments: Any, **options: Any) -> Response:
        return with_retries(self._adapter.send)(*arguments, **options)

    def close(self) -> None:
        self._adapter.close()
