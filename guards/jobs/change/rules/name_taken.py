from guards.core.field_paths import matching_names
from guards.core.rules import Hits
from guards.jobs.change.change import ResolvedChange


def name_taken(change: ResolvedChange) -> Hits:
    if change.is_of_table or change.is_made or change.operation not in ("rename", "add"):
        return
    old = change.stated.column or ""
    new = change.to if change.operation == "rename" else old
    parent = old.rpartition(".")[0]
    wanted = {new.lower(), f"{parent}.{new}".lower()}
    if parent and "." not in new:  # A nested field is renamed within its struct.
        wanted.remove(new.lower())
    # Most warehouses ignore case, but a column may change the case of its own name.
    own = matching_names(old, change.names) if change.operation == "rename" else []
    for name in change.names:
        if name.lower() in wanted and (name not in own or name == new):
            yield change.table.urn, f"the table already has a column {name}"
            return
