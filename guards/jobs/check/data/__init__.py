"""What does the pull request do to the data?

Takes the two sides of a project and an engine. `scratch` builds them in DuckDB, and `warehouse`
writes each as one query on the user's database. `measure` gives counts for each changed model and
those behind it, and `evidence` says what those show. No row or value comes back.
"""
