"""Runs and evidence. A new ledger starts at the latest format, so this is only a starting point."""

revision = "1"
down_revision = None
