"""Where a probe runs.

Each module takes its engine's limits, and gives a `guards.probes.Executor`. It guarantees that
every failure of the engine comes out as a `QueryError` with its cause, and that SQL is cut off
at the time limit. `duckdb_executor` is in memory, and reaches only the folders that it is given.
"""
