"""Leases: the metadata that a file relied on, and whether it still holds."""
