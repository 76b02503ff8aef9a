from guards.core.rules import Hits
from guards.core.words import listed
from guards.jobs.change.change import ResolvedChange


def foreign_key(change: ResolvedChange) -> Hits:
    """A foreign key is not lineage, and a database may refuse even to widen what it refers to."""
    parents = {member.urn for member in change.members}
    for child in change.case.snapshot.assets.values():
        if child.presence != "live" or (change.is_of_table and child.urn in parents):
            continue
        for key in (key for key in child.foreign_keys if key.parent in parents):
            referred = [name.lower() for name in key.parent_columns]
            if change.is_of_table or change.column.name.lower() in referred:
                own = f"its foreign key on {listed(list(key.columns))}"
                yield child.urn, f"{child.title}: {own} refers to {change.subject}"
