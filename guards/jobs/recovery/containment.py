"""What a recovery inherits from the run that contained the incident."""

from datetime import datetime

from pydantic import BaseModel, ConfigDict

from guards.jobs.incident.failure import Failure


class Containment(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    failures: tuple[Failure, ...]
    last_runs: dict[str, datetime] = {}
    """When each assertion on the table had last run, by its URN."""
    record: str | None = None
    """The id of its record. Like what follows, it is there only once it was approved."""
    tags: tuple[tuple[str, str], ...] = ()
    """Each tagged asset, with the tag's URN."""
    incidents: tuple[str, ...] = ()
    radius: dict[str, object] = {}
    """The assets that it found exposed and cleared."""
