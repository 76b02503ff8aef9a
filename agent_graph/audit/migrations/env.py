"""Alembic runs this file, with the connection that `upgrade` lends it."""

from alembic import context

context.configure(context.config.attributes["connection"])
context.run_migrations()
