"""Holds: what Warrant's incidents and records say is held, and the states that a hold goes through.

A hold lasts exactly as long as one of its incidents is open. Tags only make it visible, since an
ingestion may overwrite them.
"""
