"""Running a package on generated rows, in DuckDB."""
