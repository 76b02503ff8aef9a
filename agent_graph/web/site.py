"""What the routes of one server share."""

import threading
from dataclasses import dataclass, field
from typing import Annotated, Final

from fastapi import Depends, Request

from agent_graph.runtime.service import Warrant
from agent_graph.web.users import User, Users
from guards.core.errors import WarrantError

MAX_RUNS_AT_ONCE: Final = 4


class Slots:
    """Bounds the runs and decisions in progress. One too many is refused, not queued."""

    def __init__(self) -> None:
        self._free = threading.BoundedSemaphore(MAX_RUNS_AT_ONCE)

    def __enter__(self) -> None:
        if not self._free.acquire(blocking=False):
            message = f"the server has {MAX_RUNS_AT_ONCE} runs in progress: try again in a moment"
            raise WarrantError(message, code="busy")

    def __exit__(self, *_: object) -> None:
        self._free.release()


@dataclass(frozen=True)
class Site:
    warrant: Warrant
    operator: User
    """Whoever started the server. Their token lasts as long as the process."""
    slots: Slots = field(default_factory=Slots)

    @property
    def origin(self) -> str:
        return "local" if self.warrant.settings.catalog else "live"

    def user_with(self, token: str) -> User | None:
        if self.operator.holds(token):
            return self.operator
        named = Users(self.warrant.settings.home).listed()
        return next((user for user in named if user.holds(token)), None)


async def site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


ThisSite = Annotated[Site, Depends(site_of)]
