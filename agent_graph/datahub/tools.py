"""The MCP tools that Warrant may call, and the recorded way to call them."""

import re
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Final

from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential

from agent_graph.audit.recorder import Exchanges
from agent_graph.datahub.lookahead import Begin, Lookahead
from guards.core.errors import UnavailableError

REQUIRED_TOOLS: Final = frozenset(
    {"search", "get_entities", "list_schema_fields", "get_lineage", "get_dataset_queries"}
)
# The server hides the document tools while a catalog has no documents.
DOCUMENT_TOOLS: Final = frozenset({"search_documents", "grep_documents"})
READ_TOOLS: Final = REQUIRED_TOOLS | DOCUMENT_TOOLS | {"get_lineage_paths_between"}
WRITE_TOOLS: Final = frozenset(
    {
        "add_tags",
        "remove_tags",
        "add_owners",
        "remove_owners",
        "update_description",
        "add_structured_properties",
        "remove_structured_properties",
    }
)
ALLOWED_TOOLS: Final = READ_TOOLS | WRITE_TOOLS

MAX_SEARCH_CHARACTERS: Final = 500
"""DataHub refuses a longer search."""
_ATTEMPTS: Final = 2


@dataclass(frozen=True)
class Tools:
    """Failures are UnavailableErrors; the code `mcp_tool_missing` means the tool is not offered."""

    exchanges: Exchanges
    call: Callable[[str, Mapping[str, Any]], Any]
    begin: Begin | None = None

    def lookahead(self) -> "Lookahead[Tools]":
        return Lookahead(Tools, self.exchanges, self.call, self.begin)

    def read(self, name: str, /, **arguments: Any) -> Any:
        if name not in READ_TOOLS:
            raise ValueError(f"`{name}` is not a read-only tool")
        retrying = Retrying(
            retry=retry_if_exception(_is_passing),
            stop=stop_after_attempt(_ATTEMPTS),
            wait=wait_exponential(multiplier=0.2),
            reraise=True,
        )
        request = {"tool": name, "arguments": arguments}
        return self.exchanges.exchange("mcp", request, lambda: retrying(self.call, name, arguments))

    def write(self, name: str, /, **arguments: Any) -> Any:
        """Call once. The writer reads back to learn whether a failed call took effect."""
        if name not in WRITE_TOOLS:
            raise ValueError(f"`{name}` is not an allowed write")
        request = {"tool": name, "arguments": arguments}
        return self.exchanges.exchange("mcp", request, lambda: self.call(name, arguments))


def plain_search(text: str) -> str:
    """Keep only words, which are no search syntax, and only as many as DataHub takes."""
    words = " ".join(re.findall(r"\w+", text))
    return textwrap.wrap(words, MAX_SEARCH_CHARACTERS)[0] if words else ""


def _is_passing(error: BaseException) -> bool:
    return isinstance(error, UnavailableError) and error.code in ("mcp_failed", "mcp_closed")
