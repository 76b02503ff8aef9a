"""What is held right now, why, by whom and since when."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from pydantic import TypeAdapter

from guards.core.canonical import digest
from guards.core.failure import Failure, describe_failure
from guards.core.snapshot import Gap
from guards.core.words import listed
from guards.records.warrants.record import Issued, Record
from guards.records.writeback.marks import HOLD, QUARANTINE, TAG_PREFIX

Tagging = tuple[str, str]
"""An asset, and the URN of a tag on it."""
_FAILURES = TypeAdapter(list[Failure])
_QUARANTINED = re.compile(r"([\d,]+) to quarantine")


@dataclass(frozen=True, slots=True)
class Hold:
    id: str
    """The name of its tag, without `Warrant-`."""
    why: str
    by: str
    since: datetime
    run: str
    failures: tuple[Failure, ...]
    incidents: tuple[str, ...]
    """The open ones."""
    records: tuple[str, ...]
    """Each approved judgement of the same failures. The first began the hold."""
    quarantined: tuple[str, ...]
    under_review: tuple[str, ...] = ()
    unmarked: tuple[str, ...] = ()
    """Quarantined assets that have lost a tag."""
    in_doubt: tuple[str, ...] = ()
    """Exposed assets that an older record does not tell from those that were only monitored."""
    is_whole: bool = True
    """False if it holds assets that neither its records nor its tags name."""
    verified_in: str | None = None
    """The run that proved a repair. Until the release, only the ledger knows of it."""

    @property
    def state(self) -> Literal["held", "repair_verified"]:
        return "repair_verified" if self.verified_in else "held"

    @property
    def tables(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(failure.dataset for failure in self.failures))

    @property
    def assets(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.tables, *self.quarantined, *self.under_review)))

    @property
    def taggings(self) -> set[Tagging]:
        tags = (TAG_PREFIX + self.id, TAG_PREFIX + QUARANTINE)
        return {(asset, tag) for asset in self.quarantined for tag in tags}

    @property
    def sentence(self) -> str:
        return f"held by {self.by} since {self.since:%Y-%m-%d %H:%M} UTC, because {self.why}"


@dataclass(frozen=True, slots=True)
class Holds:
    holds: tuple[Hold, ...] = ()
    gaps: tuple[Gap, ...] = ()
    """Why there may be more."""

    def on(self, urns: Collection[str]) -> "Holds":
        """Narrow to the holds on these assets. Give an asset together with its siblings."""
        wanted = set(urns)
        found = tuple(hold for hold in self.holds if not wanted.isdisjoint(hold.assets))
        doubts = (
            Gap(hold.tables[0], f"{hold.id} lost tags, and its record does not name all it holds")
            for hold in self.holds
            if hold not in found and not (hold.is_whole and wanted.isdisjoint(hold.in_doubt))
        )
        return Holds(found, (*self.gaps, *doubts))

    @property
    def answer(self) -> Literal["held", "unknown", "not_held"]:
        if self.holds:
            return "held"
        return "unknown" if self.gaps else "not_held"

    @property
    def unread(self) -> str | None:
        """Why nothing at all is known, if the catalog could not be read."""
        return next((gap.message for gap in self.gaps if not gap.subject), None)

    def ended_by(self, incidents: Collection[str]) -> list[Hold]:
        return [hold for hold in self.holds if set(hold.incidents) <= set(incidents)]

    def freed_by(self, incidents: Collection[str], own: Iterable[Tagging]) -> list[Tagging]:
        """Return the tags that must come off before these incidents are resolved.

        Another run may have spread the same hold further, and another hold may need the same tag.
        """
        ended = self.ended_by(incidents)
        needed = {each for hold in self.holds if hold not in ended for each in hold.taggings}
        return sorted({*own, *(each for hold in ended for each in hold.taggings)} - needed)


@dataclass(frozen=True, slots=True)
class Contained:
    """An approved containment, as its document has it."""

    issued: Issued
    text: str

    @property
    def details(self) -> dict[str, Any]:
        return self.issued.record.details

    @property
    def failures(self) -> tuple[Failure, ...]:
        return tuple(recorded_failures(self.issued.record))

    @property
    def quarantined(self) -> set[str]:
        """Those that the record names. The first release's names none."""
        if "monitored" not in self.details:
            return set()
        return set(self.details["exposed"]["first"]) - set(self.details["monitored"])

    @property
    def count(self) -> int:
        """Of the quarantined assets. The first release gave it only in words."""
        if "quarantined" in self.details:
            return int(self.details["quarantined"])
        said = _QUARANTINED.search(self.text)
        return int(said[1].replace(",", "")) if said else 0


def recorded_failures(record: Record) -> list[Failure]:
    """Of a containment or a certificate."""
    return _FAILURES.validate_python(record.details["failures"])


def hold_id(failures: Iterable[Failure]) -> str:
    return HOLD + digest(sorted([failure.dataset, failure.key] for failure in failures))[:8]


def hold_of(
    records: Sequence[Contained], open_incidents: Collection[str], tagged: Collection[str]
) -> Hold:
    """`records` are about the same failures, and `tagged` holds assets that bear their tag."""
    records = sorted(records, key=lambda each: (each.issued.issued_at, each.issued.record.id))
    first = records[0].issued
    quarantined = set(tagged).union(*(each.quarantined for each in records))
    short = [each.details["exposed"] for each in records if each.count > len(quarantined)]
    reviews = [each.details["review"] for each in records if "review" in each.details]
    incidents = {urn for each in records for urn in each.issued.record.own_incidents}
    return Hold(
        id=hold_id(records[0].failures),
        why=listed([describe_failure(failure) for failure in records[0].failures]),
        by=first.approval.by if first.approval else "",
        since=first.issued_at,
        run=first.run,
        failures=records[0].failures,
        incidents=tuple(sorted(incidents.intersection(open_incidents))),
        records=tuple(each.issued.record.id for each in records),
        quarantined=tuple(sorted(quarantined)),
        under_review=_named(reviews, quarantined),
        in_doubt=_named(short, quarantined),
        is_whole=all(each["count"] == len(each["first"]) for each in (*short, *reviews)),
    )


def _named(lists: Iterable[dict[str, Any]], without: set[str]) -> tuple[str, ...]:
    return tuple(sorted({urn for each in lists for urn in each["first"]} - without))
