"""Replays a past incident through a pull request's own SQL and tests."""
