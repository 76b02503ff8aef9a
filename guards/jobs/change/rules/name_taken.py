from guards.core.rules import Hits
from guards.jobs.change.change import ResolvedChange


def name_taken(change: ResolvedChange) -> Hits:
    if change.operation != "rename":
        return
    old = change.column.name
    parent = old.rpartition(".")[0]
    wanted = {change.to.lower(), f"{parent}.{change.to}".lower() if parent else ""}
    if parent and "." not in change.to:  # A nested field is renamed within its struct.
        wanted.remove(change.to.lower())
    for member in change.members:
        renamed = member.column(old)
        for column in member.columns:
            # Most warehouses ignore case, but a column may change the case of its own name.
            if column.name.lower() in wanted and (column is not renamed or change.to == old):
                yield change.table.urn, f"the table already has a column {column.name}"
                return
