"""One lease beside the catalog as it is now: what the rules are given."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from guards.core.case import Case
from guards.core.snapshot import Asset
from guards.jobs.lease.terms import KIND, Held, LeaseIndex, Terms
from guards.jobs.lease.usage import Use
from guards.records.warrants.envelope import InvalidWarrantError
from guards.records.warrants.readable import open_readable
from guards.records.warrants.record import Issued


@dataclass(frozen=True, slots=True)
class Leased:
    """A logical table, then and now."""

    urn: str
    name: str
    members: Sequence[Asset]
    was: Held
    now: Held

    @property
    def removed(self) -> list[Asset]:
        return [member for member in self.members if member.presence in ("removed", "missing")]


@dataclass(frozen=True, slots=True)
class Lease:
    case: Case
    file: str
    sha256: str | None
    """Of the file now; None if it is gone."""
    issued: Issued | None = None
    damage: str = ""
    datasets: Sequence[Leased] = ()

    @property
    def live(self) -> Iterator[Leased]:
        """A removed dataset is reported as that, and not again for all that went with it."""
        return (dataset for dataset in self.datasets if not dataset.removed)

    @property
    def fully_read(self) -> Iterator[Leased]:
        """What a failed read leaves out must not be taken for something that was removed."""
        return iter(()) if self.case.snapshot.gaps else self.live


def open_lease(text: str) -> tuple[Issued, Terms]:
    """Raises InvalidWarrantError."""
    issued = open_readable(text)
    try:
        terms = Terms.model_validate(issued.record.details)
    except ValueError:
        terms = None
    if not (terms and terms.datasets and issued.record.kind == KIND and issued.record.artifacts):
        raise InvalidWarrantError("is not a lease that this release can read")
    return issued, terms


def lease_of(case: Case, catalog: LeaseIndex, file: str, text: str, sha256: str | None) -> Lease:
    try:
        issued, terms = open_lease(text)
    except InvalidWarrantError as error:
        return Lease(case, file, sha256, damage=str(error))
    datasets = []
    for urn, was in sorted(terms.datasets.items()):
        members = catalog.members(urn, *was.siblings)
        now = catalog.hold(members, Use(None if was.star else tuple(was.columns), was.star))
        datasets.append(Leased(urn, members[0].title, members, was, now))
    return Lease(case, file, sha256, issued, datasets=datasets)
