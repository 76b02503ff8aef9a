"""What a recovery inherits from the run that contained the incident."""

from datetime import datetime

from pydantic import BaseModel, ConfigDict

from guards.core.failure import Failure
from guards.records.holds.hold import Holds


class Containment(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    failures: tuple[Failure, ...]
    last_runs: dict[str, datetime] = {}
    """When each assertion on the table had last run, by its URN."""
    record: str | None = None
    """The id of the record that began the hold, once one was approved."""
    records: tuple[str, ...] = ()
    """Of every approved judgement of the same failures."""
    tags: tuple[tuple[str, str], ...] = ()
    """Each tagged asset, with the tag's URN."""
    incidents: tuple[str, ...] = ()
    radius: dict[str, object] = {}
    """The assets that it found exposed and cleared."""

    def as_held(self, holds: Holds) -> "Containment":
        """The catalog knows the whole hold, which other runs may have begun, widened or ended."""
        ended = holds.ended_by(self.incidents)
        records = tuple(record for hold in ended for record in hold.records)
        still_open = {urn for hold in holds.holds for urn in hold.incidents}
        update = {
            "record": self.record or next(iter(records), None),
            "records": records,
            "tags": tuple(holds.freed_by(self.incidents, self.tags)),
            "incidents": tuple(urn for urn in self.incidents if urn in still_open),
        }
        return self.model_copy(update=update)
