"""Which dbt nodes may still run. Below the failure, whatever is not named is held."""

from collections.abc import Iterable, Sequence
from typing import Any, Final

from guards.core.case import AssetImpact
from guards.core.failure import Failure
from guards.core.snapshot import Snapshot
from guards.jobs.incident.actions import MAY_RUN

SELECTOR: Final = "warrant_may_run"


def held_nodes(snapshot: Snapshot, entries: Sequence[AssetImpact]) -> list[str]:
    return _dbt_ids(snapshot, (entry.urn for entry in entries if entry.action not in MAY_RUN))


def selector(
    snapshot: Snapshot, failures: Sequence[Failure], entries: Sequence[AssetImpact]
) -> dict[str, Any] | None:
    """A model that the catalog has not seen is held too, if it descends from one that it has."""
    failed = [member.urn for f in failures for member in snapshot.with_siblings(f.dataset)]
    below = _dbt_ids(snapshot, (*failed, *(entry.urn for entry in entries)))
    if not below:
        return None
    allowed = _dbt_ids(
        snapshot, (e.urn for e in entries if e.action in MAY_RUN and e.urn not in failed)
    )
    elsewhere = [
        {"method": "fqn", "value": "*"},
        {"exclude": [_method(node) | {"children": True} for node in below]},
    ]
    # `cautious` leaves out a test that also reads a held model.
    named = [_method(node) | {"indirect_selection": "cautious"} for node in allowed]
    definition = {"union": [{"union": elsewhere}, *named]}
    description = "What may run while the incident is open."
    return {"selectors": [{"name": SELECTOR, "description": description, "definition": definition}]}


def _dbt_ids(snapshot: Snapshot, urns: Iterable[str]) -> list[str]:
    ids = {snapshot.assets[urn].properties.get("dbt_unique_id", "") for urn in urns}
    # dbt renders this file as Jinja, and no real id holds anything but names and dots.
    return sorted(
        i for i in ids if i.count(".") >= 2 and i.replace(".", "").replace("_", "").isalnum()
    )


def _method(unique_id: str) -> dict[str, Any]:
    kind, package, name = unique_id.split(".", 2)
    if kind == "source":
        return {"method": "source", "value": f"{package}.{name}"}
    return {"method": "exposure" if kind == "exposure" else "fqn", "value": name}
