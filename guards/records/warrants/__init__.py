"""Signed records: an in-toto Statement in a DSSE envelope, signed with Ed25519."""
