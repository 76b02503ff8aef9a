"""Clients for DataHub: the official MCP server, and GMS for what that server leaves out.

Takes URNs and gives a snapshot, in which a failed or short read is a gap. Takes an approved write
plan and applies it, in a way that is safe to repeat.
"""
