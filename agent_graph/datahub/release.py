"""Which release a server is, and so what it can do."""

from dataclasses import dataclass
from typing import Any, Final

from datahub.utilities.server_config_util import RestServiceConfig

_OLDEST_READ: Final = (0, 15)
"""Before it, DataHub lacks fields that the MCP server's search asks for."""
_FIRST_WITH_DOCUMENTS: Final = (1, 4)
_FIRST_CLOUD_WITH_DOCUMENTS: Final = (0, 3, 16)


@dataclass(frozen=True, slots=True)
class Release:
    name: str
    can_be_read: bool
    upgrade_to: str
    """The first release with documents, which hold the signed records; empty if it has them."""


def release_of(config: Any) -> Release | None:
    """Read the reply to `/config`. A server that was built from source may name no release."""
    server = RestServiceConfig(raw_config=config if isinstance(config, dict) else {})
    try:
        number = server.parsed_version or ()
    except ValueError:
        return None
    if not any(number):
        return None
    is_cloud = server.is_datahub_cloud
    needed = _FIRST_CLOUD_WITH_DOCUMENTS if is_cloud else _FIRST_WITH_DOCUMENTS
    return Release(
        name=f"DataHub {'Cloud ' if is_cloud else ''}{server.service_version}",
        can_be_read=is_cloud or number >= _OLDEST_READ,
        upgrade_to=".".join(map(str, needed)) if number < needed else "",
    )
