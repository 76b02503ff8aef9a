"""Why a table is exposed or unknown, and through which of its inputs."""

from collections.abc import Sequence
from typing import Final

from guards.core.case import Basis, Via
from guards.core.snapshot import Asset
from guards.impact.reach import EXPOSED, UNKNOWN, Reach, Reaches

_RANK: Final[dict[Via, int]] = {"direct": 0, "derived": 1, "rows": 2}


class Causes:
    def __init__(self, reaches: Reaches, target: str, origin: Asset) -> None:
        self._reaches, self._target, self._origin = reaches, target, origin

    def carrier(self, source: str, inputs: Sequence[str]) -> str:
        """A job's edges skip the job, but the path must go through it."""
        key = self._reaches[source].table.urn
        return min((urn for urn in inputs if key in self._reaches[urn].behind), default=source)

    def declared(self, key: str, inputs: Sequence[str]) -> str:
        """Prefer the member of a table that lineage names as the input."""
        members = (urn for urn in inputs if self._reaches[urn].table.urn == key)
        return min(members, default=None) or self.carrier(key, inputs)

    def not_among(self, tables: set[str], inputs: Sequence[str]) -> list[str]:
        """Return the inputs that are not these tables, nor a job that reads only these."""
        others = []
        for urn in inputs:
            source = self._reaches[urn]
            if not (
                tables.issuperset(source.behind) if source.behind else source.table.urn in tables
            ):
                others.append(urn)
        return others

    def doubt(self, reach: Reach, inputs: Sequence[str], reason: str) -> None:
        """Anything may depend on the column, the set of rows included."""
        reach.rows = max(reach.rows, UNKNOWN)
        for urn in inputs:
            self.raise_to(reach, UNKNOWN, urn, "derived", reason)
        if not reach.level:
            reach.level, reach.via, reach.reason = UNKNOWN, "derived", reason

    def raise_to(
        self, reach: Reach, level: int, cause: str, via: Via, reason: str, basis: Basis = "lineage"
    ) -> None:
        """Keep the worst level, and for it the most direct cause, whatever the order of calls."""
        source = self._reaches[cause]
        if level < reach.level or source.table is reach.table:
            return
        if source.table is self._origin:
            via = "direct"
            path: tuple[str, ...] = (cause,) if cause == self._target else (self._target, cause)
        else:
            path = (*source.path, cause)
        if level == reach.level and reach.via:
            kept = (
                _RANK[reach.via],
                reach.basis != "sql",
                len(reach.path),
                reach.path,
                reach.reason,
            )
            if (_RANK[via], basis != "sql", len(path), path, reason) >= kept:
                return
        reach.level, reach.via, reach.path, reach.reason = level, via, path, reason
        reach.basis = basis if level == EXPOSED or basis == "sql" else None
