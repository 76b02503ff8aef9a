from typing import Final

from guards.core.rules import Hits
from guards.core.snapshot import Asset
from guards.jobs.change.change import ResolvedChange

_REFUSING: Final = ("postgres", "redshift")


def retype_under_view(change: ResolvedChange) -> Hits:
    """These engines bind a view to the column's type, and refuse even to widen it."""
    if change.operation != "retype" or change.is_breaking or change.dialect not in _REFUSING:
        return
    if change.live and change.dialect == "postgres":
        return  # The database itself has said what it refuses.
    if any(member.platform == "dbt" and member.sql for member in change.members):
        return  # dbt builds the model and its views anew.
    platforms = {member.platform for member in change.members} - {"dbt"}
    for consumer in (*change.impact.consumers("exposed"), *change.impact.consumers("unknown")):
        members = change.case.snapshot.with_siblings(consumer.urn)
        if consumer.via == "direct" and any(_may_be_view(m, platforms) for m in members):
            message = f"the database refuses to retype {change.subject} under this view"
            yield consumer.urn, f"{consumer.name}: {message}"


def _may_be_view(asset: Asset, platforms: set[str]) -> bool:
    kinds = [each.lower() for each in asset.subtypes]
    if asset.platform == "dbt":
        return "view" in asset.properties.get("materialization", "")
    if asset.kind != "dataset" or asset.platform not in platforms:
        return False
    return any("view" in kind for kind in kinds) if kinds else bool(asset.sql)
