"""The one way to run a check: a probe, given to an executor.

Takes a `Probe` (rows, a measure of them, and what it should be) and an `Executor` to run it on.
Gives what was measured, the probes that did not hold, or a `Check`.

    failing(executor, {"ids": Probe("orders", count_where("id IS NULL"))})    # {"ids": 2}
    diff_rows(executor, "orders", "repaired", ["total"], key=["id"]).changed  # {"total": 7}

Only measures come back, never rows. A probe that cannot run raises `QueryError`, which
`check_of` shows as `not_run`, so it is never taken for one that held. The SQL that is made here
is standard, and nothing here but `sandbox` knows an engine.
"""

from guards.probes.executor import Executor, QueryError
from guards.probes.probe import Probe, check_of, count_rows, count_where, failing, measured
from guards.probes.row_diff import RowDiff, diff_by_unique_key, diff_rows

__all__ = [
    "Executor",
    "Probe",
    "QueryError",
    "RowDiff",
    "check_of",
    "count_rows",
    "count_where",
    "diff_by_unique_key",
    "diff_rows",
    "failing",
    "measured",
]
