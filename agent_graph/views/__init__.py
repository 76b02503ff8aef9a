"""The report of a run, and the ways it is shown."""
