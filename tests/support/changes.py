"""Short ways to state a change."""

from guards.core.changes import Change


def made(dataset, operation, column=None, to=None, path="1.sql"):
    return Change(operation=operation, dataset=dataset, column=column, to=to or None, path=path)
