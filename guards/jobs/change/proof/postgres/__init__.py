"""Running a package's own scripts, untranslated, on a copy of the schema in PostgreSQL."""
