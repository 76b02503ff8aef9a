"""The SQL of a migration: its table scripts, and its edits to models and consumers."""
