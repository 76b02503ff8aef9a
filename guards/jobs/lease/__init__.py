"""Leases: the metadata that a file relied on, and whether it still holds.

Takes a file's SQL with a snapshot, or a signed lease with a later snapshot.
Gives the lease's terms, or a verdict on them. Where a file's use of columns cannot be followed,
it is taken to rely on all of them.
"""
