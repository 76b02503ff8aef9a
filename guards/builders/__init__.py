"""What makes files: fixtures, migration packages, containment files and dbt models.

Each builder takes a snapshot, and perhaps a verdict that is already made. It gives text or SQL,
which `agent_graph` writes. The same input gives the same bytes. A builder decides nothing: it
imports no judge, rule or proof, and what it made is checked by `guards.jobs`.
"""
