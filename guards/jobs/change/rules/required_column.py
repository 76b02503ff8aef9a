from guards.core.rules import Hits
from guards.jobs.change.change import ResolvedChange


def required_column(change: ResolvedChange) -> Hits:
    """The catalog holds no rows, so only a constraint or a passing test shows there is no null."""
    if change.operation != "require":
        return
    name = change.column.name
    is_declared = bool(change.dialect) and not change.stored_column.nullable
    is_tested = any(
        each.operator == "NOT_NULL"
        and each.result == "SUCCESS"
        and name.lower() in map(str.lower, each.columns)
        for member in change.members
        for each in member.assertions
    )
    if change.count and change.count.found is not None:
        if not change.count.found:
            yield change.table.urn, f"no row lacks {name}, but a writer may still leave it out"
    elif change.is_new or not (is_declared or is_tested):
        yield change.table.urn, f"nothing shows that every row, and every writer, gives {name}"
