"""Bad values in a table: what must stop, and what may go on."""
