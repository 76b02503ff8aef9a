from guards.core.rules import Hits
from guards.jobs.change.change import ResolvedChange


def key_column(change: ResolvedChange) -> Hits:
    """Foreign keys are not lineage, so no walk finds the tables that refer to a key."""
    name = change.column.name.lower()
    declared = (key.lower() for member in change.members for key in member.primary_key)
    if change.is_breaking and (change.column.is_key or name in declared):
        message = (
            f"{change.column.name} is part of the primary key, which other tables may refer to"
        )
        yield change.table.urn, message
