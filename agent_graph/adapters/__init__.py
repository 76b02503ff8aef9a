"""What runs outside the process or touches the user's files: DuckDB files, dbt, Git."""
