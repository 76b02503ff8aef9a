from guards.core.rules import Hits
from guards.jobs.change.change import ResolvedChange


def key_column(change: ResolvedChange) -> Hits:
    """A catalog may lack the foreign keys of other tables, and applications have their own."""
    declared = {key.lower() for member in change.members for key in member.primary_key}
    for column in change.columns if change.is_breaking else ():
        if column.is_key or column.name.lower() in declared:
            message = f"{column.name} is part of the primary key, which other tables may refer to"
            yield change.table.urn, message
